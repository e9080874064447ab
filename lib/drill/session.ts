import { join, relative } from "node:path";
import { PermissionError } from "../access/kube.js";
import { mastersRejoined } from "../checks/rejoin.js";
import { etcdHasThreeMembers, replacementsJoined } from "../checks/restore-checks.js";
import type { Judgement } from "../checks/types.js";
import { withSignal, type Cluster } from "../cluster/cluster.js";
import type { Facts } from "../cluster/facts.js";
import type { Healing } from "../cluster/heal.js";
import { Journal, UnwritableJournalError } from "../cluster/journal.js";
import { kill } from "../cluster/kill.js";
import { lock } from "../cluster/lock.js";
import { perform } from "../cluster/operation.js";
import { describeLeftovers } from "../cluster/undo.js";
import type { Config } from "../config/config.js";
import { DEADLINES } from "../config/deadlines.js";
import type { Plan } from "../config/plan.js";
import type { Exposure, Failure, RunResult } from "../report/result.js";
import { formatDuration, seconds } from "../support/duration.js";
import { NoVerdictError, RefusedError } from "../support/errors.js";
import { identify } from "../support/process-identity.js";
import { withDeadline } from "../support/wait.js";
import type { Assignment } from "./assignment.js";
import { Evidence } from "./evidence.js";
import { JOURNAL_FILE, mirrorFile, recoverCommand } from "./journal-files.js";
import { Monitor } from "./monitor.js";
import { leftCachesStale } from "./outage-recovery.js";
import { emptyRun, failureOf } from "./outcome.js";
import { planAfter, runPreflight, type Needs } from "./preflight.js";
import type { Recorder } from "./recorder.js";
import { describeState, needsHealing, recoverCluster, undoQuickly } from "./recovery.js";
import { versionsOf } from "./versions.js";

/** What an interrupted run may spend on undoing. Prow kills it 15 s after the signal. */
const UNDO_AFTER_SIGNAL_MS = seconds(5);

/** What a suite gets, once the cluster has passed preflight and is locked. */
export interface Drill<Found = unknown> {
  /** What preflight found for the suite's needs. */
  found: Found;
  config: Config;
  plan: Plan;
  cluster: Cluster;
  evidence: Evidence;
  monitor: Monitor;
  /** Runs one step of the runbook, which is timed and shown. */
  step: Recorder["step"];
  note: Recorder["note"];
  /** Records the verdict. Only this can make a run pass or fail; any error is "no verdict". */
  verify: (judgement: Judgement, exposure?: Exposure) => Judgement;
  /** Stops the drill if `--timeout` would end it within this time. */
  requireTimeLeft: (ms: number) => void;
}

export type Body<Found> = (drill: Drill<Found>) => Promise<void>;

/** One run, from preflight to a cluster that is put back. */
export class Session {
  private readonly startedAt = new Date();
  private readonly aborter = new AbortController();
  private readonly monitor = new Monitor();
  private readonly failures: Failure[] = [];
  private readonly healing: Healing = { tried: [] };
  private journal: Journal | undefined;
  private drill: Drill | undefined;
  private verdict: { judgement: Judgement; exposure?: Exposure } | undefined;
  private running: Promise<void> | undefined;
  private clusterState: string | undefined;

  constructor(
    readonly assignment: Assignment,
    readonly recorder: Recorder,
  ) {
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
    this.failures.push(
      failureOf(late ? new NoVerdictError(error.message, error.remedy) : error, this.recorder.stepOf(error)),
    );
  }

  failUnlessExplained(error: unknown): void {
    if (this.failures.length === 0 && this.verdict?.judgement.verdict === "pass") this.fail(error);
  }

  /** Runs a suite's body and puts the cluster back. Rejects with what the body threw. */
  run<Found>(
    env: NodeJS.ProcessEnv,
    onConnected: (facts: Facts) => void,
    needs: Needs<Found>,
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
        const isTheVerdict =
          this.verdict && this.verdict.judgement.verdict !== "pass" && (error as Error).name === "AssertionError";
        if (!isTheVerdict) this.fail(error);
        throw error;
      } finally {
        await this.putBack().catch((error: unknown) => this.fail(error));
        await this.lookAround().catch(() => undefined);
      }
    })());
  }

  private async open<Found>(
    env: NodeJS.ProcessEnv,
    onConnected: (facts: Facts) => void,
    needs: Needs<Found>,
  ): Promise<Drill<Found>> {
    const { config, runId, folder, suite } = this.assignment;
    const { step, note, report } = this.recorder;
    const connection = { env, deadlines: DEADLINES[config.deadlines], signal: this.signal, report };
    const { preflight, survey } = await runPreflight(needs, {
      ...connection,
      config,
      plan: this.assignment.plan,
      needsConsent: true,
      onConnected,
    });

    const { access, facts, unsettledBefore } = preflight;
    const { found, hosts, outage } = survey;
    const plan = planAfter(survey, this.assignment.plan);
    this.recorder.warnings.push(...(survey.warnings ?? []));
    const mirror = config.target === "cluster" ? mirrorFile(env) : undefined;
    const copies = [join(folder, JOURNAL_FILE), ...(mirror ? [mirror] : [])];
    const header = {
      formatVersion: 1,
      runId,
      suite,
      target: config.target,
      owner: identify(process.pid),
      deadlines: config.deadlines,
    } as const;
    const seen = { facts, unsettledBefore, hostKeys: access.ssh.hostKeys(), hosts, ...outage };
    const journal = new Journal({ ...header, ...seen, plan, copies, entries: [], finished: false });
    const cluster: Cluster = { ...access, journal };
    this.journal = journal;
    await perform(cluster, lock, { runId }).catch((error: unknown) => {
      // Only with these is it certain that the lock was not taken.
      const isUntaken =
        error instanceof RefusedError || error instanceof PermissionError || error instanceof UnwritableJournalError;
      if (!isUntaken) throw error;
      journal.update({ finished: true });
      throw new RefusedError(error.message, error.remedy);
    });

    this.monitor.watch(cluster);
    for (const { name } of outage?.victims ?? []) this.monitor.enter("master", name, "Ready", "Info");
    note(survey.note);
    const drill: Drill<Found> = {
      found,
      config,
      plan,
      cluster,
      step,
      note,
      monitor: this.monitor,
      evidence: new Evidence(cluster, suite, folder),
      verify: (judgement, exposure) => {
        if (this.verdict) throw new NoVerdictError("the suite called verify twice", "Join its checks with withChecks.");
        const statuses = judgement.checks.map(({ status }) => status);
        if (judgement.verdict === "pass" && (!statuses.includes("pass") || statuses.includes("fail"))) {
          throw new NoVerdictError(
            "the suite gave a pass that its checks do not bear out",
            "Build it with withChecks.",
          );
        }
        return (this.verdict = { judgement, exposure }).judgement;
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
    return (this.drill = drill);
  }

  private async putBack(): Promise<void> {
    if (!this.drill) return;
    const { cluster, config } = this.drill;
    cluster.journal.makeDoWithOneCopy();
    const intact = !needsHealing(cluster);
    const passed = this.verdict?.judgement.verdict === "pass";
    if (this.signal.aborted) {
      if (!intact) return;
      const deadline = { what: "the drill's changes to be undone", timeoutMs: UNDO_AFTER_SIGNAL_MS };
      return this.recorder.step("undo the drill's changes", () =>
        withDeadline(deadline, (signal) => undoQuickly(withSignal(cluster, signal))),
      );
    }
    if (config.onFailure === "keep" && !passed) return;
    // A quorum restore that killed nothing, or passed these checks, has just seen the cluster healthy.
    const hasPassed = ({ id }: { id: string }): boolean =>
      this.verdict?.judgement.checks.some((check) => check.id === id && check.status === "pass") ?? false;
    const isSeenWhole = hasPassed(etcdHasThreeMembers) && [replacementsJoined, mastersRejoined].some(hasPassed);
    const isWhole = cluster.journal.hasOutage && ((passed && isSeenWhole && !leftCachesStale(cluster)) || intact);
    if (isWhole) return this.recorder.step("undo the drill's changes", () => undoQuickly(cluster));
    // Healing may restart the approver, and no later snapshot would show it.
    this.monitor.leave("approver");
    await recoverCluster(cluster, this.recorder, { mayRestore: false, healing: this.healing });
  }

  private async lookAround(): Promise<void> {
    if (!this.drill) return;
    const { cluster } = this.drill;
    const struck = cluster.journal.entriesOf(kill).map(({ args }) => args.node);
    if (cluster.journal.data.finished) {
      const isTouched = struck.length > 0 || cluster.journal.data.hosts !== undefined;
      this.clusterState = `${isTouched ? "three healthy masters" : "no master was touched"}; every change undone`;
    } else if (this.signal.aborted) {
      this.clusterState = `left mid-drill; ${struck.length > 0 ? `the kill was sent to ${struck.join(" and ")}` : describeLeftovers(cluster)}`;
    } else this.clusterState = await describeState(cluster);
  }

  /** Waits for the run to wind down, and says how it went. */
  async result(): Promise<RunResult> {
    await this.running?.catch(() => undefined);
    this.monitor.stop();
    const { config, folder, topFolder } = this.assignment;
    const { judgement, exposure } = this.verdict ?? {};
    if (this.failures.length === 0 && !judgement) {
      this.fail(
        new NoVerdictError(
          this.running ? "the suite ended without a verdict" : "no drill ran",
          "Check the suite, and any Mocha filter.",
        ),
      );
    }
    if (config.requireExposure && judgement?.verdict === "pass" && this.journal?.hasOutage && !exposure?.exposed) {
      this.fail(
        new NoVerdictError(
          `--require-exposure: this pass could not have shown a stale watch, since ${exposure?.reasons.join(", and ")}`,
        ),
      );
    }

    const { evidence, plan = this.assignment.plan } = this.drill ?? {};
    const finished = this.journal?.data.finished ?? true;
    const [first, ...later] = this.failures;
    const snapshots = Object.keys(evidence?.snapshots ?? {}).map(
      (stage) => [stage, relative(topFolder, join(folder, stage))] as const,
    );
    return {
      ...emptyRun(this.assignment, this.startedAt),
      ...judgement,
      verdict: judgement?.verdict === "fail" || (judgement && !first) ? judgement.verdict : "unknown",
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
