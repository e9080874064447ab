import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf, NoVerdictError } from "../support/errors.js";
import type { Cluster, PlannedCommand } from "./cluster.js";
import type { Body } from "./drill.js";
import { Evidence } from "./evidence.js";
import { Monitor } from "./monitor.js";
import { startJournal, takeLock } from "./open.js";
import type { Preflight, Survey } from "./preflight.js";
import { Recorder } from "./recorder.js";
import { release, undoChanges } from "./undo.js";

/** Stands for the run's ID, which a dry run does not have. */
const DRY_RUN_ID = "RUN";

/**
 * Runs a suite's body for `--dry-run`, and returns every change that a passing drill would make. The body can read the
 * API. No write is sent and no host is reached, even by a call that is not journalled.
 */
export async function rehearse<Found>(
  body: Body<Found>,
  preflight: Preflight,
  survey: Survey<Found>,
): Promise<PlannedCommand[]> {
  const { access, config } = preflight;
  const commands: PlannedCommand[] = [];
  const unjournalled = (on: string, command: string): void => void commands.push({ op: "unjournalled", on, command });
  const cluster: Cluster = {
    ...access,
    kube: access.kube.with({ insteadOfWrite: (call) => unjournalled("API", call) }),
    ssh: access.ssh.with({ insteadOfRun: ({ name }, command) => unjournalled(name, command) }),
    journal: startJournal({ runId: DRY_RUN_ID, suite: config.suite }, preflight, survey, []),
    dryRun: { commands, assumed: new Map() },
  };
  const recorder = new Recorder(() => undefined);
  const folder = await mkdtemp(join(tmpdir(), "quorum-drill-dry-run-"));
  try {
    await takeLock(cluster);
    await body({
      found: survey.found,
      config,
      plan: cluster.journal.data.plan,
      cluster,
      step: recorder.step,
      note: recorder.note,
      monitor: new Monitor(() => ({ intervals: [], revisions: [] })),
      evidence: new Evidence(cluster, folder, undefined),
      verify: (judgement) => ({ ...judgement, verdict: "pass" }),
      requireTimeLeft: () => undefined,
    });
    await undoChanges(cluster);
    await release(cluster);
    return commands;
  } catch (error) {
    access.signal.throwIfAborted();
    throw new NoVerdictError(
      `the dry run stopped in "${recorder.stepOf(error) ?? config.suite}", so its list would be incomplete: ${messageOf(error)}`,
      "Nothing was changed. In a suite of your own, put what needs a real change into unlessDry.",
    );
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
