import { join, relative } from "node:path";
import type { Timeline } from "../checks/types.js";
import { DEADLINES } from "../config/deadlines.js";
import { takesFlag } from "../config/scenario.js";
import type { RunResult } from "../report/result.js";
import { describeEarlyVerdict } from "../report/wording.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import { formatDuration } from "../support/duration.js";
import { NoVerdictError, RefusedError } from "../support/errors.js";
import type { Assignment } from "./assignment.js";
import type { Cluster } from "./cluster.js";
import type { Body, Drill } from "./drill.js";
import { Evidence } from "./evidence.js";
import type { Facts } from "./facts.js";
import type { Journal } from "./journal.js";
import { JOURNAL_FILE, mirrorFile, recoverCommand } from "./journal-files.js";
import { lifecyclesOf, witnessOf, type Healing } from "./lifecycle.js";
import { Monitor } from "./monitor.js";
import { startJournal, takeLock } from "./open.js";
import { emptyRun, failureOf } from "./outcome.js";
import { runPreflight, type SuiteNeeds } from "./preflight.js";
import { describeState, putBack } from "./put-back.js";
import type { Recorder } from "./recorder.js";
import { Verdict } from "./verdict.js";
import { versionsOf } from "./versions.js";

/** Leads one run through its stages: preflight, the suite's body, putting the cluster back, and the result. */
export class Session {
  private readonly startedAt = new Date();
  private readonly aborter = new AbortController();
  private readonly monitor: Monitor;
  private readonly verdict = new Verdict();
  private readonly healing: Healing = { tried: [] };
  private journal: Journal | undefined;
  private drill: Drill | undefined;
  private hasBodyEnded = false;
  private running: Promise<void> | undefined;
  private clusterState: string | undefined;

  constructor(
    readonly assignment: Assignment,
    readonly recorder: Recorder,
    timelineOf: (snapshot: Snapshot) => Timeline,
  ) {
    this.monitor = new Monitor(timelineOf);
    const { timeoutMs } = assignment.config;
    if (timeoutMs === undefined) return;
    setTimeout(
      () => this.abort(new NoVerdictError(`--timeout ${formatDuration(timeoutMs)} ran out`)),
      timeoutMs,
    ).unref();
  }

  get signal(): AbortSignal {
    return this.aborter.signal;
  }

  get started(): boolean {
    return this.running !== undefined;
  }

  private get lack(): NoVerdictError | undefined {
    const { requireExposure, suite } = this.assignment.config;
    return this.verdict.lack(this.started, requireExposure && takesFlag(suite, "strict-watches"));
  }

  /** Cancels every wait and call. */
  abort(reason: unknown): void {
    if (this.signal.aborted) return;
    this.fail(reason);
    this.aborter.abort(reason);
  }

  fail(error: unknown): void {
    if (this.signal.aborted && error === this.signal.reason) return;
    // After the first change nothing is a refusal any more, since that promises an unchanged cluster.
    const late = error instanceof RefusedError && this.drill;
    this.verdict.failures.push(
      failureOf(late ? new NoVerdictError(error.message, error.remedy) : error, this.recorder.stepOf(error)),
    );
  }

  failUnlessExplained(error: unknown): void {
    if (this.verdict.status === "pass") this.fail(error);
  }

  /** Runs a suite's body and puts the cluster back. Rejects with what the body threw. */
  run<Found>(
    env: NodeJS.ProcessEnv,
    onConnected: (facts: Facts) => void,
    needs: SuiteNeeds<Found>,
    body: Body<Found>,
  ): Promise<void> {
    if (this.running) {
      return Promise.reject(new NoVerdictError("one Mocha process runs one drill", "Name one suite file."));
    }
    return (this.running = (async () => {
      try {
        await body(
          await this.recorder.step("check that the cluster is healthy", () => this.open(env, onConnected, needs)),
        );
      } catch (error) {
        if (!this.verdict.isRepeatedBy(error)) this.fail(error);
        throw error;
      } finally {
        this.hasBodyEnded = true;
        if (this.drill) await this.close({ ...this.drill.cluster, hasEnded: undefined });
      }
    })());
  }

  private async open<Found>(
    env: NodeJS.ProcessEnv,
    onConnected: (facts: Facts) => void,
    needs: SuiteNeeds<Found>,
  ): Promise<Drill<Found>> {
    const { config, folder } = this.assignment;
    const { step, note, report } = this.recorder;
    const connection = { env, deadlines: DEADLINES[config.deadlines], signal: this.signal, report };
    const { preflight, survey } = await runPreflight(needs, {
      ...connection,
      config,
      plan: this.assignment.plan,
      needsConsent: true,
      onConnected,
    });

    this.recorder.warnings.push(...(survey.warnings ?? []));
    const mirror = config.target === "cluster" ? mirrorFile(env) : undefined;
    const copies = [join(folder, JOURNAL_FILE), ...(mirror ? [mirror] : [])];
    const journal = (this.journal = startJournal(this.assignment, preflight, survey, copies));
    const cluster: Cluster = { ...preflight.access, journal, hasEnded: () => this.hasBodyEnded };
    await takeLock(cluster);

    this.monitor.watch(cluster);
    note(survey.note);
    const drill: Drill<Found> = {
      found: survey.found,
      config,
      plan: journal.data.plan,
      cluster,
      step,
      note,
      monitor: this.monitor,
      evidence: new Evidence(cluster, folder, witnessOf(journal)),
      verify: (judgement, exposure) => {
        this.verdict.verify(judgement, exposure);
        const verdict = this.verdict.status === "pass" && this.lack ? "unknown" : this.verdict.status;
        const { revisions } = drill.evidence.observed;
        this.recorder.emit({
          type: "verdict",
          text: describeEarlyVerdict({
            ...emptyRun(this.assignment, this.startedAt),
            ...judgement,
            verdict,
            exposure,
            revisions,
          }),
        });
        return judgement;
      },
      requireTimeLeft: (ms) => {
        const leftMs = this.startedAt.getTime() + (config.timeoutMs ?? Infinity) - Date.now();
        if (leftMs >= ms) return;
        throw new NoVerdictError(
          `only ${formatDuration(leftMs)} of --timeout is left, and what follows the kill needs ${formatDuration(ms)}`,
          "Nothing was killed. Give a longer --timeout.",
        );
      },
    };
    this.drill = drill;
    for (const lifecycle of lifecyclesOf(journal)) lifecycle.begin?.(drill);
    return drill;
  }

  private async close(cluster: Cluster): Promise<void> {
    await putBack(cluster, this.recorder, {
      judgement: this.verdict.judgement,
      onFailure: this.assignment.config.onFailure,
      healing: this.healing,
      // Healing may restart a subject, and no later snapshot would show it.
      beforeHealing: () => this.monitor.leaveSubjects(),
    }).catch((error: unknown) => this.fail(error));
    this.clusterState = await describeState(cluster).catch(() => undefined);
  }

  /** Waits for the run to wind down, and says how it went. */
  async result(): Promise<RunResult> {
    await this.running?.catch(() => undefined);
    this.monitor.stop();
    const { folder, topFolder } = this.assignment;
    const { judgement, exposure, failures } = this.verdict;
    const { lack } = this;
    if (lack) this.fail(lack);

    const { evidence, plan = this.assignment.plan } = this.drill ?? {};
    const finished = this.journal?.data.finished ?? true;
    const [first, ...later] = failures;
    const snapshots = Object.keys(evidence?.snapshots ?? {}).map(
      (stage) => [stage, relative(topFolder, join(folder, stage))] as const,
    );
    return {
      ...emptyRun(this.assignment, this.startedAt),
      ...judgement,
      verdict: this.verdict.status,
      warnings: [
        ...this.recorder.warnings,
        ...(judgement?.warnings ?? []),
        ...later.map(({ message, step }) => `${step ?? "afterwards"}: ${message}`),
      ],
      plan,
      steps: this.recorder.steps,
      versions: this.journal && versionsOf(this.journal.data.facts, evidence?.snapshots.before),
      revisions: evidence?.observed.revisions,
      exposure,
      snapshots: Object.fromEntries(snapshots),
      timeline: this.monitor.timelineWith(evidence?.snapshots.after, this.healing.remedy !== undefined),
      healing: this.healing.tried.length > 0 ? { healed: finished, ...this.healing } : undefined,
      clusterState: this.clusterState,
      recover: finished ? undefined : recoverCommand(topFolder),
      error: first,
    };
  }
}
