// One exploration: learn, plan, perturb and compare.
import { setMaxListeners } from "node:events";
import type { Recorder } from "../engine/recorder.js";
import type { StartedLab } from "../lab/start.js";
import type { Exploration } from "../report/exploration.js";
import type { RunResult, Target, Versions } from "../report/result.js";
import { count } from "../report/wording.js";
import { formatDuration } from "../support/duration.js";
import { ExplainedError } from "../support/errors.js";
import { runPlan } from "./attempt.js";
import { Reference } from "./compare/reference.js";
import { Scope } from "./compare/scope.js";
import { ExploredLab, newLabName } from "./lab.js";
import { learn, learnRetry, runUndisturbed } from "./learn.js";
import type { ExploreOptions } from "./options.js";
import { stepsOf, type ExplorePlan } from "./perturbations/perturbation.js";
import { derivePlans, numbered, shareOf, tallyWrites, type Planned } from "./plans.js";
import { runResultOf } from "./run-result.js";
import { redactorOf } from "./secrets.js";
import type { Setting } from "./trial.js";
import { steadyWrites } from "./writes.js";

export interface Surroundings {
  recorder: Recorder;
  signal: AbortSignal;
  topFolder: string;
  boot(name: string): Promise<StartedLab>;
  /** After each plan. `run` is absent for one that turned out not to apply. */
  onEnded(planned: Planned, run: RunResult | undefined): Promise<void>;
}

export class Explorer {
  readonly runs: RunResult[] = [];
  /** Of all shards, and of this one. */
  plans: Planned[] = [];
  share: Planned[] = [];
  target: Target | undefined;
  private versions: Versions | undefined;
  private notApplicable: Exploration["notApplicable"] = [];
  private isPlanned = false;
  private readonly roots = new Set<string>();
  private readonly settings: Setting[] = [];
  private readonly started: StartedLab[] = [];
  private readonly reference: Reference;
  private readonly stopping = new AbortController();

  constructor(
    private readonly options: ExploreOptions,
    private readonly surroundings: Surroundings,
  ) {
    this.reference = new Reference(new Scope(options.ignored));
    const { signal } = surroundings;
    setMaxListeners(4 * options.jobs + 10, this.stopping.signal);
    if (signal.aborted) this.stopping.abort(signal.reason);
    signal.addEventListener("abort", () => this.stopping.abort(signal.reason));
  }

  /** Absent until the plans are known. */
  get exploration(): Exploration | undefined {
    if (!this.isPlanned) return undefined;
    const { reference, options } = this;
    const { requests = [], steps = [], cost } = reference.runs.at(-1) ?? {};
    return {
      pinned: options.pins,
      workload: options.workload.map(({ name }) => name),
      perturbations: [...options.perturb],
      undisturbed: { runs: reference.runs.length, durationMs: cost?.durationMs ?? 0, startMs: cost?.startMs ?? 0 },
      watches: [...new Set(steps.flatMap(({ watched }) => watched))].sort(),
      protocols: [...new Set(requests.flatMap(({ wire, resource }) => (resource && wire) || []))].sort(),
      writes: tallyWrites({ reference, workload: options.workload }),
      varying: reference.varying,
      ignored: options.ignored.map(({ text }) => text),
      notApplicable: this.notApplicable,
      warnings: this.surroundings.recorder.warnings,
    };
  }

  /** Learns on the first lab. `replayed` takes the place of the plans that would be derived. */
  async plan(replayed?: ExplorePlan[]): Promise<void> {
    const { reference, options } = this;
    const { step, report, note, warn } = this.surroundings.recorder;
    const setting = await this.addLab();
    const learned = { reference, workload: options.workload };
    await step("learn from undisturbed runs", async () => {
      await learn(setting, report);
      const derived = replayed
        ? {
            plans: numbered(
              replayed.filter(({ perturbation }) => options.perturb.includes(perturbation)),
              learned,
            ),
            notApplicable: [],
          }
        : derivePlans(learned, options);
      ({ plans: this.plans, notApplicable: this.notApplicable } = derived);
      this.share = shareOf(this.plans, options.shard);
      this.isPlanned = true;
      const took = formatDuration(reference.runs.at(-1)?.cost?.durationMs ?? 0);
      note(`${count(reference.runs.length, "run")} agree, and one takes ${took}; ${count(this.plans.length, "plan")}`);
    });
    const writes = stepsOf(learned)
      .slice(1)
      .flatMap((index) => steadyWrites(index, reference));
    if (writes.every(({ action }) => action === "updated the status of"))
      warn("the controller only updates statuses. If it should do more, it may be rejecting the workload");
    for (const text of reference.scope.unused) warn(`--ignore ${text} matches nothing in the undisturbed runs`);
  }

  async runPlans(onBegin: () => void): Promise<void> {
    const { step, warn } = this.surroundings.recorder;
    const [first] = this.settings;
    const losesReplies = first && this.share.some(({ plan }) => plan.perturbation === "lost-reply");
    if (losesReplies && !(await step("see how soon it retries a write", () => learnRetry(first))))
      warn("the controller did not make up for a failed write. If it only retries later than --settle, raise that");
    // What differs from one lab to the next, such as its CA, is learned before any plan.
    const more = Array.from({ length: Math.min(this.options.jobs, this.share.length) - 1 });
    await this.all(more.map(async () => void (await runUndisturbed(await this.addLab()))));
    const waiting = [...this.share];
    onBegin();
    await this.all(
      this.settings.map(async (setting) => {
        for (let next = waiting.shift(); next; next = waiting.shift()) await this.runOne(setting, next);
      }),
    );
  }

  /** An error may quote the controller's log, or a field. */
  redacted(error: unknown): unknown {
    const current = this.settings.map(({ lab }) => ({ installed: lab.installed, changes: lab.store.changes }));
    if (error instanceof ExplainedError)
      error.message = redactorOf([...this.reference.runs, ...current])(error.message);
    return error;
  }

  async stop(): Promise<void> {
    for (const { lab } of this.settings) lab.close();
    await Promise.all(this.started.map((lab) => lab.stop()));
  }

  /** The first error stops the others, and is thrown once they have all let go of their labs. */
  private async all(tasks: Promise<void>[]): Promise<void> {
    await Promise.all(tasks.map((task) => task.catch((error: unknown) => this.stopping.abort(error))));
    this.stopping.signal.throwIfAborted();
  }

  private async addLab(): Promise<Setting> {
    const { workload, checks, settleMs, pins } = this.options;
    const { recorder } = this.surroundings;
    const started = await this.surroundings.boot(newLabName());
    this.started.push(started);
    const lab = new ExploredLab(started.record.name, this.stopping.signal);
    const setting = { lab, workload, checks, reference: this.reference, settleMs };
    this.settings.push(setting);
    await recorder.step("prepare the lab", () => lab.prepare());
    if (this.target) return setting;
    this.versions = await lab.versions();
    this.target = {
      kind: "lab",
      name: started.record.name,
      version: `Kubernetes ${this.versions.kubernetes}`,
      pinned: pins,
    };
    recorder.emit({ type: "target", target: this.target });
    return setting;
  }

  private async runOne(setting: Setting, planned: Planned): Promise<void> {
    const { options, surroundings, versions } = this;
    const startedAt = new Date();
    const outcome = await runPlan(setting, planned.plan, this.roots);
    if (outcome.verdict === "absent") {
      const reason = `${planned.title.replace(/^\S+ /, "")} (it did not come to that in ${count(outcome.runs, "run")})`;
      this.notApplicable.push({ perturbation: planned.plan.perturbation, reason, wasPlanned: true });
      this.share = this.share.filter((one) => one !== planned);
      return surroundings.onEnded(planned, undefined);
    }
    const run = {
      ...runResultOf(planned, outcome, { options, topFolder: surroundings.topFolder, startedAt }),
      versions,
      binaries: options.binaries,
    };
    for (const { root } of run.findings) if (root) this.roots.add(root);
    this.runs.push(run);
    await surroundings.onEnded(planned, run);
  }
}
