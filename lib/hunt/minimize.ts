import type { Cause } from "../checks/types.js";
import { rerunCommand } from "../config/rerun.js";
import type { ConditionResult, Minimized, TrialCounts } from "../report/hunt-result.js";
import type { RunResult } from "../report/result.js";
import { causesOf, count } from "../report/wording.js";
import { NoVerdictError } from "../support/errors.js";
import { amountsOf, conditionsOf, type Amount, type Condition } from "./conditions.js";
import { fisherExact } from "./fisher.js";
import { began } from "./obstacles.js";
import { identityOf, type Subject } from "./plan.js";
import type { Runner } from "./runner.js";

/** Every run is dear, and three halvings give an amount's order of size. */
const HALVINGS = 3;

export interface SearchOptions {
  runner: Runner;
  /** How many runs confirm each result. */
  repeats: number;
  /** The failure to look for. Default: the first that turns up. */
  expect?: Cause;
  note: (text: string) => void;
}

const commandOf = ({ config, plan }: Subject): string => rerunCommand(config, plan);
const keyOf = (subject: Subject): string => `${subject.plan.seed} ${identityOf(subject)}`;

/**
 * Finds the smallest plan that fails in the same way. Every run keeps the failing run's seed, since the failure may
 * depend on the node that it drew.
 */
export class Search {
  /** The runs of each plan, so that none is tried twice. */
  private readonly tried = new Map<string, RunResult[]>();
  private readonly conditions = new Map<string, ConditionResult>();
  private found: { failure: Minimized["failure"]; first: Subject; smallest: Subject } | undefined;
  private complete = false;
  private runsPlanned = 0;

  constructor(private readonly options: SearchOptions) {}

  /** What is known so far. Undefined until a run has failed. */
  get result(): Minimized | undefined {
    if (!this.found) return undefined;
    const { failure, first, smallest } = this.found;
    return {
      failure,
      from: { command: commandOf(first), counts: this.countsOf(first) },
      command: commandOf(smallest),
      counts: this.countsOf(smallest),
      conditions: [...this.conditions.values()],
      complete: this.complete,
    };
  }

  /** Starts from the first of the candidates that fails. */
  async run(candidates: Subject[]): Promise<void> {
    const found = await this.findFailure(candidates);
    if (!found) return;
    this.found = found;
    await this.runUpTo(found.first, this.options.repeats);
    const needed = this.failuresNeeded(found.first);

    // A condition may have been needed only because of another that has since gone, so each is tried on the last plan.
    for (let shrank = true; shrank;) {
      shrank = false;
      const asked = new Set<string>();
      const next = (): Condition | undefined => conditionsOf(found.smallest).find(({ name }) => !asked.has(name));
      for (let condition = next(); condition; condition = next()) {
        const { name } = condition;
        asked.add(name);
        const counts = await this.trial(condition.without, `${condition.instead} in place of ${name}`, needed);
        const status = counts.sameCause >= needed ? "dropped" : this.statusOf(counts, found.first);
        this.conditions.set(name, { condition: name, instead: condition.instead, status, counts });
        if (status === "dropped") [found.smallest, shrank] = [condition.without, true];
      }
    }
    for (const amount of amountsOf(found.smallest)) await this.shrink(found, amount, needed);
    this.complete = true;
  }

  private async findFailure(candidates: Subject[]): Promise<Search["found"]> {
    const { repeats, expect, runner } = this.options;
    for (let round = 1; round <= repeats; round++) {
      for (const subject of candidates) {
        const run = (await this.runUpTo(subject, round)).at(-1);
        if (run?.verdict !== "fail" || (expect && !causesOf(run).includes(expect))) continue;
        return { failure: expect ? { cause: expect } : failureOf(run), first: subject, smallest: subject };
      }
    }
    // Runs that never began explain themselves, and so does an expectation that was not met.
    if (expect || !runner.runs.some(began)) return undefined;
    throw new NoVerdictError(
      `there is nothing to minimise: no failure in ${count(runner.runs.length, "run")}`,
      "Find a failing run with --until-failure, then give its folder to --replay with --minimize and a larger --repeat.",
    );
  }

  /** What always failed must still always fail. A flake may become half as frequent, which chance alone can do. */
  private failuresNeeded(first: Subject): number {
    const { sameCause, otherCause, passed } = this.countsOf(first);
    return otherCause + passed === 0 ? this.options.repeats : Math.ceil(sameCause / 2);
  }

  private statusOf({ sameCause, otherCause, passed }: TrialCounts, first: Subject): ConditionResult["status"] {
    const { repeats } = this.options;
    if (otherCause + passed === repeats) {
      // A flake passes a few times in a row by chance, with or without the condition.
      const usual = this.countsOf(first);
      const rate = { failures: usual.sameCause, runs: usual.sameCause + usual.otherCause + usual.passed };
      const isChance = rate.failures < rate.runs && fisherExact([rate, { failures: 0, runs: repeats }]).p >= 0.05;
      return isChance ? "not-shown" : "necessary";
    }
    return sameCause > 0 && otherCause + passed > 0 ? "likelier" : "not-shown";
  }

  private async shrink(found: { smallest: Subject }, amount: Amount, needed: number): Promise<void> {
    const original = amount.nameOf(amount.value);
    let [low, high] = [0, amount.value];
    for (let halving = 0; halving < HALVINGS; halving++) {
      const middle = amount.between(low, high);
      if (middle <= low || middle >= high) break;
      const [smaller, instead] = [amount.withValue(found.smallest, middle), amount.nameOf(middle)];
      const counts = await this.trial(smaller, `${instead} in place of ${amount.nameOf(high)}`, needed, "keep-or-not");
      if (counts.sameCause < needed) {
        low = middle;
        continue;
      }
      // What was learnt by dropping it altogether now describes the smaller amount.
      const dropping = this.conditions.get(original);
      if (dropping) dropping.condition = instead;
      this.conditions.set(`${original} shrunk`, { condition: original, instead, status: "shrunk", counts });
      [found.smallest, high] = [smaller, middle];
    }
  }

  /** Stops early once the plan can neither be kept nor, where that is asked too, show a condition to be necessary. */
  private async trial(subject: Subject, what: string, needed: number, aim?: "keep-or-not"): Promise<TrialCounts> {
    const { repeats, note } = this.options;
    if (this.tried.has(keyOf(subject)) && this.isSettled(subject, needed, aim)) return this.countsOf(subject);
    note(`Trying ${what}`);
    await this.runUpTo(subject, repeats, () => this.isSettled(subject, needed, aim));
    return this.countsOf(subject);
  }

  private isSettled(subject: Subject, needed: number, aim?: "keep-or-not"): boolean {
    const { sameCause, otherCause, passed, unknown } = this.countsOf(subject);
    const left = this.options.repeats - (sameCause + otherCause + passed + unknown);
    return left <= 0 || (sameCause + left < needed && (aim === "keep-or-not" || unknown > 0));
  }

  private async runUpTo(subject: Subject, total: number, isEnough = (): boolean => false): Promise<RunResult[]> {
    const { runner } = this.options;
    if (runner.halt !== undefined) throw new NoVerdictError(`minimising was stopped: ${runner.halt}`);
    const runs = this.tried.get(keyOf(subject)) ?? [];
    this.tried.set(keyOf(subject), runs);
    const batch = Array.from({ length: total - runs.length }, (_, index) => ({
      ...subject,
      number: this.runsPlanned + index + 1,
      repeat: runs.length + index + 1,
    }));
    await runner.run(batch, (run) => {
      this.runsPlanned = Math.max(this.runsPlanned, run.number ?? 0);
      runs.push(run);
      return isEnough();
    });
    return runs;
  }

  private countsOf(subject: Subject): TrialCounts {
    const counts: TrialCounts = { sameCause: 0, otherCause: 0, passed: 0, unknown: 0 };
    for (const run of this.tried.get(keyOf(subject)) ?? []) {
      if (run.verdict === "fail")
        counts[this.found && failsWith(run, this.found.failure) ? "sameCause" : "otherCause"]++;
      else counts[run.verdict === "pass" ? "passed" : "unknown"]++;
    }
    return counts;
  }
}

function failureOf(run: RunResult): Minimized["failure"] {
  const causes = causesOf(run);
  // A rewound revision accompanies several causes, and would make them all look the same.
  const cause = causes.find((one) => one !== "revision-rewound") ?? causes[0];
  return cause ? { cause } : { check: run.checks.find(({ status }) => status === "fail")?.id ?? "" };
}

function failsWith(run: RunResult, failure: Minimized["failure"]): boolean {
  if ("cause" in failure) return causesOf(run).includes(failure.cause);
  return run.findings.length === 0 && run.checks.some(({ id, status }) => id === failure.check && status === "fail");
}
