import { constants } from "node:os";
import { PassThrough, type Readable } from "node:stream";
import { finished } from "node:stream/promises";
import type { ClientChannel } from "ssh2";
import { messageOf } from "../support/errors.js";
import { unlessAborted } from "./retry.js";
import { OutcomeUnknownError, SshError } from "./ssh-errors.js";
import type { SshLink } from "./ssh-link.js";

export interface SshCommand<T> {
  line: string;
  stdin?: string;
  readOutput: (stdout: Readable) => Promise<T>;
}

export interface SshExit<T> {
  code: number;
  output: T;
  stderr: string;
}

/** The start of a command, for messages. */
export function summarize(line: string): string {
  const flat = line.trim().replace(/\s+/g, " ");
  return `\`${flat.length > 80 ? `${flat.slice(0, 79)}…` : flat}\``;
}

/** Runs a command once. An SshError means that it was never started. */
export async function execute<T>(link: SshLink, command: SshCommand<T>, signal: AbortSignal): Promise<SshExit<T>> {
  const release = await link.takeSession();
  try {
    signal.throwIfAborted();
    link.lost.throwIfAborted();
    const outcome = await unlessAborted(signal, runSession(link, command, signal));
    // sshd frees a session a moment after it closes, and refuses a new one that arrives in the same breath.
    void link.roundTrip().then(release, release);
    return outcome;
  } catch (error) {
    // An abandoned command holds its session on the server for as long as it runs.
    link.retire();
    release();
    throw error;
  }
}

async function runSession<T>(link: SshLink, command: SshCommand<T>, signal: AbortSignal): Promise<SshExit<T>> {
  const { hop, name, label } = link.peer;
  const unknown = (why: unknown): OutcomeUnknownError =>
    new OutcomeUnknownError(`${summarize(command.line)} on ${name} was cut off and may have run: ${messageOf(why)}`);

  const channel = await link.exec(command.line).catch((error: Error & { reason?: unknown }) => {
    if (typeof error.reason !== "number") throw unknown(error);
    throw new SshError(hop, "unreachable", `${label} refused a session: ${error.message}`);
  });
  const stderr: Buffer[] = [];
  channel.stderr.on("data", (chunk: Buffer) => stderr.push(chunk));
  // ssh2 leaves a channel open for ever if the path under its connection goes silent.
  const stdout = new PassThrough().on("error", () => undefined);
  const cut = (): void => void stdout.destroy(unknown(link.lost.reason));
  const abandon = (): void => void stdout.destroy(signal.reason as Error);
  const closed = Promise.all([exitCode(channel), finished(channel.stderr, { writable: false })]);
  channel.pipe(stdout, { end: false });
  channel.end(command.stdin);
  link.lost.addEventListener("abort", cut);
  signal.addEventListener("abort", abandon);
  if (link.lost.aborted) cut();
  if (signal.aborted) abandon();

  let code = 0;
  closed.then(
    ([status]) => {
      if (status === undefined) return void stdout.destroy(unknown(link.lost.reason ?? "no exit status came"));
      code = status;
      link.lost.removeEventListener("abort", cut);
      stdout.end();
    },
    (error: unknown) => stdout.destroy(unknown(error)),
  );
  try {
    const output = await command.readOutput(stdout);
    return { code, output, stderr: Buffer.concat(stderr).toString() };
  } finally {
    link.lost.removeEventListener("abort", cut);
    signal.removeEventListener("abort", abandon);
  }
}

/** As a shell reports it: 128 plus the number of a fatal signal. */
function exitCode(channel: ClientChannel): Promise<number | undefined> {
  return new Promise((resolve, reject) => {
    channel.on("error", reject).on("close", (code?: number | null, signal?: NodeJS.Signals) => {
      resolve(code ?? (signal ? 128 + (constants.signals[signal] ?? 0) : undefined));
    });
  });
}
