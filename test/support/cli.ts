import { expect } from "chai";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";
import type { Result, RunResult } from "../../lib/report/result.js";
import { packagePath } from "../../lib/support/package-root.js";
import { until } from "./loopback.js";

export const BIN = packagePath("bin", "quorum-drill.js");
export type Env = Record<string, string | undefined>;

const scratch = mkdtempSync(join(tmpdir(), "quorum-drill-test-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
export const newFolder = () => mkdtempSync(join(scratch, "run-"));

export function start(command: string[], env: Env = {}, cwd = scratch) {
  const child = spawn(command[0]!, command.slice(1), {
    cwd,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const output = { stdout: "", stderr: "", all: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].on("data", (chunk) => {
      output[stream] += chunk;
      output.all += chunk;
    });
  }
  const ended = once(child, "close").then(([code]) => ({ code: code as number | null, ...output }));
  const when = (what: string, holds: () => boolean | Promise<boolean>, timeoutMs?: number) =>
    until(
      what,
      async () => {
        if (await holds()) return true;
        if (child.exitCode !== null) throw new Error(`it ended before ${what}:\n${output.all}`);
        return false;
      },
      timeoutMs,
    );
  return { child, output, ended, when };
}

/** The variables of a runner whose clock is this far ahead. */
export const clockAhead = (ms: number): Env => ({
  NODE_OPTIONS: `--import ${pathToFileURL(packagePath("test", "support", "skewed-clock.js")).href}`,
  TEST_CLOCK_AHEAD_MS: String(ms),
});

export const quorumDrill = (args: string[], env?: Env) => start([process.execPath, BIN, ...args], env).ended;

/** Starts `run --json` in a new folder. */
export function startDrill(flags: string | string[], env: Env = {}) {
  const folder = newFolder();
  const words = typeof flags === "string" ? flags.split(" ").filter(Boolean) : flags;
  const running = start([process.execPath, BIN, "run", ...words, "--json", "--artifacts", folder], env);
  const journalFile = join(folder, "runs/1/journal.json");
  const journal = () => (existsSync(journalFile) ? JSON.parse(readFileSync(journalFile, "utf8")) : undefined);
  return {
    ...running,
    folder,
    journal,
    /** Resolves once the journal has this operation in one of these states. */
    reaches: (op: string, ...states: string[]) =>
      running.when(`the operation ${op}`, () =>
        Boolean(
          journal()?.entries.some((entry) => entry.op === op && (states.length === 0 || states.includes(entry.state))),
        ),
      ),
    async finishes(exitCode: number) {
      const { code, stdout, all } = await running.ended;
      expect(code, all).to.equal(exitCode);
      const result: Result = JSON.parse(stdout);
      expect(JSON.parse(readFileSync(join(folder, "result.json"), "utf8"))).to.deep.equal(result);
      expectNoSecrets(folder, all);
      return { result, run: result.runs[0]!, folder, text: all, journal: journal() };
    },
  };
}

export const drill = (exitCode: number, flags: string | string[], env?: Env) =>
  startDrill(flags, env).finishes(exitCode);
export const opsOf = (journal) => journal.entries.map(({ op }) => op);
export const causesOf = ({ findings }: Pick<RunResult, "findings">) => findings.map(({ cause }) => cause);

/** `diagnose` must judge each run's last snapshot as the run did. */
export async function expectSameDiagnosis({ result, folder }: { result: Result; folder: string }) {
  for (const run of result.runs) {
    const { stdout } = await quorumDrill(["diagnose", join(folder, run.snapshots.after!), "--json"]);
    const diagnosis = JSON.parse(stdout);
    expect([diagnosis.verdict, causesOf(diagnosis)], stdout).to.deep.equal([run.verdict, causesOf(run)]);
  }
}

const SECRETS = {
  "a private key": /PRIVATE KEY/,
  "a private key in base64": /UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW/,
  "a kubeconfig": /client-key-data/,
  "a service account token": /eyJhbGciOi[\w-]+\.[\w-]+\./,
  "a bearer token": /Bearer [\w.-]{16}/,
  "etcd's data": /\/registry\/serviceaccounts\//,
};

export function expectNoSecrets(folder: string, output = "") {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const texts = files.map(({ parentPath, name }) => {
    expect(name).not.to.match(/\.db$|^static_kuberesources|kubeconfig|^id_/);
    const bytes = readFileSync(join(parentPath, name));
    return [name, (name.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString("latin1")] as const;
  });
  for (const [name, text] of [["the output", output] as const, ...texts]) {
    for (const [secret, pattern] of Object.entries(SECRETS)) {
      expect(pattern.test(text), `${name} holds ${secret}`).to.equal(false);
    }
  }
}
