import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Result, Step } from "../../lib/report/result.js";
import { descendantsOf } from "../../test/support/processes.js";
import { runCommand, type CommandOptions, type Finished } from "./command.js";
import { inGigabytes, inSeconds } from "./figures.js";
import { watchMemory } from "./process-watch.js";

const ON_SURVIVOR = ["--approver", "on-survivor"];

const KINDS = {
  passing: { flags: ON_SURVIVOR, verdict: "pass", exit: 0, cause: undefined },
  "stale-cache": {
    flags: [...ON_SURVIVOR, "--lab-bug", "stale-cache"],
    verdict: "fail",
    exit: 1,
    cause: "stale-cache",
  },
  kubeadm: { flags: ["--lab-flavor", "kubeadm"], verdict: "pass", exit: 0, cause: undefined },
} as const;

export type DrillKind = keyof typeof KINDS;

export interface Drill {
  kind: DrillKind;
  outcome: "right" | "wrong" | "unknown";
  /** The exit code, the verdict, its causes and any error. */
  summary: string;
  /** From spawning the command until it printed the verdict; NaN if it did not get that far. */
  toVerdictMs: number;
  wallMs: number;
  peakBytes: number;
  steps: Step[];
  /** Holds the artifacts, the output and `privateTmp`. The caller removes or keeps it. */
  folder: string;
  privateTmp: string;
}

/** One whole drill on a fresh lab. Where it has an approver, that is on the survivor. */
export async function runDrill(kind: DrillKind, { interrupt, onSpawn }: Omit<CommandOptions, "env">): Promise<Drill> {
  interrupt?.throwIfAborted();
  const folder = mkdtempSync(join(tmpdir(), "quorum-drill-bench-"));
  const [artifacts, privateTmp] = [join(folder, "artifacts"), join(folder, "tmp")];
  mkdirSync(privateTmp);
  const args = ["run", "--target", "lab", "--artifacts", artifacts, ...KINDS[kind].flags];

  let root: number | undefined;
  let peakBytes = 0;
  const memory = watchMemory(() => (root ? [root, ...descendantsOf(root)] : []));
  const finished = await runCommand(args, {
    interrupt,
    env: { TMPDIR: privateTmp },
    onSpawn(pid) {
      root = pid;
      onSpawn?.(pid);
    },
  }).finally(() => (peakBytes = memory.stop()));
  if (interrupt?.aborted) rmSync(folder, { recursive: true });
  interrupt?.throwIfAborted();
  writeFileSync(join(folder, "output.log"), finished.output);

  const file = join(artifacts, "result.json");
  const result = existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as Result) : undefined;
  const steps = result?.runs[0]?.steps ?? [];
  const { toVerdictMs, wallMs } = finished;
  return { kind, ...judge(kind, finished, result), toVerdictMs, wallMs, peakBytes, steps, folder, privateTmp };
}

function judge(kind: DrillKind, { exit }: Finished, result: Result | undefined): Pick<Drill, "outcome" | "summary"> {
  const expected = KINDS[kind];
  const run = result?.runs[0];
  const verdict = result?.verdict ?? "unknown";
  const causes = run?.findings.map(({ cause }) => cause) ?? [];
  const error = result ? (run?.error ?? result.error)?.message : "no result.json";
  const summary = [`exit ${exit}`, verdict, ...causes, error].filter(Boolean).join(", ");
  if (verdict === "unknown") return { outcome: "unknown", summary };
  const hasItsCause = expected.cause ? causes.includes(expected.cause) : causes.length === 0;
  return {
    outcome: verdict === expected.verdict && exit === expected.exit && hasItsCause ? "right" : "wrong",
    summary,
  };
}

export function describeDrill({ kind, outcome, summary, toVerdictMs, wallMs, peakBytes }: Drill): string {
  const toVerdict = Number.isNaN(toVerdictMs) ? "no verdict" : `${inSeconds(toVerdictMs)} to the verdict`;
  const judged = outcome === "right" ? summary : `${outcome.toUpperCase()}: ${summary}`;
  return `${kind.padEnd(11)}  ${toVerdict}, ${inSeconds(wallMs)} in all, ${inGigabytes(peakBytes)}  (${judged})`;
}

/** Prints its line, and keeps the folder only of one that went wrong. */
export async function timeDrill(kind: DrillKind, interrupt: AbortSignal): Promise<Drill> {
  const drill = await runDrill(kind, { interrupt });
  console.log(`  ${describeDrill(drill)}`);
  if (drill.outcome === "right") rmSync(drill.folder, { recursive: true });
  else console.log(`    kept ${drill.folder}`);
  return drill;
}
