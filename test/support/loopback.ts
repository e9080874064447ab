import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { notYet, waitFor } from "../../lib/support/wait.js";

/** A folder that is removed after the `describe` block that calls this. */
export function suiteFolder(): (...names: string[]) => string {
  let folder: string | undefined;
  after(() => folder && rmSync(folder, { recursive: true, force: true }));
  return (...names) => join((folder ??= mkdtempSync(join(tmpdir(), "quorum-drill-test-"))), ...names);
}

export async function listen(server: Server, address: "127.0.0.1" | "::1" = "127.0.0.1"): Promise<number> {
  await once(server.listen(0, address), "listening");
  return (server.address() as AddressInfo).port;
}

export async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  return port;
}

export async function until(what: string, holds: () => boolean | Promise<boolean>, timeoutMs = 120_000): Promise<void> {
  await waitFor({ what, timeoutMs, intervalMs: 20 }, async () => (await holds()) || notYet("not yet"));
}

export interface Daemon {
  log(): string;
  stop(): Promise<void>;
}

/** Starts a program and waits until it listens on a loopback port or a socket file. */
export async function startDaemon(
  [program = "", ...args]: string[],
  address: number | string,
  env = process.env,
): Promise<Daemon> {
  const child = spawn(program, args, { env, stdio: ["ignore", "pipe", "pipe"] });
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (log += chunk));
  const closed = new Promise((resolve) => child.on("close", resolve).on("error", (error) => (log += error.message)));
  const stop = async (): Promise<void> => {
    child.kill("SIGKILL");
    await closed;
  };
  await until(`${program} to listen`, async () => {
    if (child.exitCode !== null) throw new Error(`${program} ended:\n${log.slice(-2000)}`);
    const socket = typeof address === "number" ? connect(address, "127.0.0.1") : connect(address);
    return once(socket, "connect")
      .then(Boolean, () => false)
      .finally(() => socket.destroy());
  }).catch((error: unknown) => stop().then(() => Promise.reject(error)));
  return { log: () => log, stop };
}
