import { NoSsh } from "../access/no-ssh.js";
import { sshVariableIn, type Config } from "../config/config.js";
import type { Plan } from "../config/plan.js";
import { ExplainedError, RefusedError, UnmetNeedError } from "../support/errors.js";
import { quote } from "../support/shell.js";
import { sleep } from "../support/wait.js";
import { clockWarnings } from "./clock.js";
import type { Access, PlannedCommand } from "./cluster.js";
import { openKube, openSsh, type Connection } from "./connect.js";
import type { Facts } from "./facts.js";
import type { KnownMaster } from "./hosts.js";
import { requireUnlocked } from "./lock.js";
import { withBastionHint } from "./preflight-hosts.js";
import { profileNamed } from "./profile.js";
import { readFacts } from "./read-facts.js";

/** What preflight found for one suite. */
export interface Survey<Found> {
  found: Found;
  /** The Nodes that the drill acts on. */
  victims: string[];
  /** One line on what was chosen. */
  note: string;
  /** The masters that it logs in to. The first is asked about etcd. */
  hosts?: KnownMaster[];
  /** The choices that the plan left to the cluster. */
  chosen?: Partial<Plan>;
  /** What the drill will have to leave out. */
  warnings?: string[];
}

/** The plan as it will be carried out. */
export const planAfter = ({ chosen, victims }: Survey<unknown>, plan: Plan): Plan => ({ ...plan, ...chosen, victims });

/** What a suite declares: what it needs of a cluster, and what it does to one. Preflight asks for no more. */
export interface SuiteNeeds<Found> {
  /** The scenario whose flags, plan and lab it takes. */
  suite: string;
  /** Completes "this drill … the cluster X", for the request for consent. */
  harm: string;
  /** Throws `UnmetNeedError` for a part that the cluster lacks, and `RefusedError` for one that is unwell. */
  survey(preflight: Preflight): Promise<Survey<Found>>;
  /** For a file that takes a built-in suite's name, whose body is not rehearsed: the changes that a dry run lists. */
  commands?(found: Found, preflight: Preflight): PlannedCommand[] | Promise<PlannedCommand[]>;
}

/** Those of a built-in suite, or of a file that takes its name. */
export interface Needs<Found> extends SuiteNeeds<Found> {
  commands(found: Found, preflight: Preflight): PlannedCommand[] | Promise<PlannedCommand[]>;
}

export interface PreflightInput extends Connection {
  config: Config;
  plan: Plan;
  /** `doctor` and `--dry-run` change nothing, so they need no consent; a wrong one is still refused. */
  needsConsent: boolean;
  report: (text: string) => void;
  onConnected?: (facts: Facts) => void;
  /** Wraps each check. `doctor` uses it to list them, and to go on past a failed one that nothing else needs. */
  observe?: Observe;
}

export type Observe = <T>(name: string, check: () => Promise<T> | T, standsAlone: boolean) => Promise<T>;

/** The checks that suites share, on a cluster whose API has answered. */
export class Preflight {
  readonly config: Config;
  readonly plan: Plan;
  /** ClusterOperators that were already unsettled, and are not blamed on the drill. */
  unsettledBefore: string[] = [];

  constructor(
    private readonly input: PreflightInput,
    private readonly observe: Observe,
    readonly access: Access,
    readonly facts: Facts,
  ) {
    ({ config: this.config, plan: this.plan } = input);
  }

  /** A check that later ones depend on. */
  need<T>(name: string, work: () => Promise<T> | T): Promise<T> {
    return this.observe(name, work, false);
  }

  check(name: string, work: () => Promise<void> | void): Promise<void> {
    return this.observe(name, work, true);
  }

  /** Until this is called, the drill has no SSH. */
  useSsh(): Promise<void> {
    return this.overSsh("the SSH settings are usable", async () => {
      this.access.ssh = await openSsh(this.input, this.facts);
    });
  }

  /** A check that fails for want of SSH. Where none was set up, that is a part which this suite needs and lacks. */
  overSsh<T>(name: string, work: () => Promise<T>): Promise<T> {
    return this.need(name, () =>
      work().catch(async (error: unknown) => {
        const hinted = await withBastionHint(this.access.kube, error);
        if (sshVariableIn(this.input.env) || !(hinted instanceof ExplainedError) || this.access.signal.aborted)
          throw hinted;
        throw new UnmetNeedError(
          `this suite needs SSH, and no KUBE_SSH_* variable is set: ${hinted.message}`,
          hinted.remedy,
        );
      }),
    );
  }

  /** Waits up to `--settle` for everything to settle. After that, only the problems that `look` names are a refusal. */
  settle<T>(name: string, look: (unsettled: string[]) => Promise<{ value: T; problems: string[] }>): Promise<T> {
    const { access } = this;
    const operators =
      this.facts.distribution === undefined ? undefined : profileNamed(this.facts.distribution).operators;
    const until = Date.now() + this.config.settleMs;
    return this.need(name, async () => {
      for (;;) {
        const unsettled = (this.unsettledBefore = (await operators?.unsettled(access)) ?? []);
        const { value, problems } = await look(unsettled);
        if (problems.length + unsettled.length === 0 || Date.now() >= until) {
          refuseUnhealthy(problems);
          return value;
        }
        access.report(problems[0] ?? `unsettled: ${unsettled.join(", ")}`);
        await sleep(access.deadlines.poll, access.signal);
      }
    });
  }
}

/** Every check that comes before any change. Whatever goes wrong here is a refusal. */
export async function runPreflight<Found>(
  needs: SuiteNeeds<Found>,
  input: PreflightInput,
): Promise<{ preflight: Preflight; survey: Survey<Found> }> {
  const { env, deadlines, signal, report, observe = async (_, work) => work() } = input;
  let access: Access | undefined;
  try {
    const connect = async (): Promise<Preflight> => {
      access = { env, deadlines, signal, report, kube: await openKube(input), ssh: new NoSsh() };
      return new Preflight(input, observe, access, await readFacts(access.kube));
    };
    const preflight = await observe("the API answers", connect, false);
    const { facts } = preflight;
    input.onConnected?.(facts);
    await preflight.check("consent", () =>
      requireConsent(input.config.confirm, facts.name, input.needsConsent && needs.harm),
    );
    await preflight.check("no other drill is under way", () => requireUnlocked(preflight.access.kube));
    const survey = await needs.survey(preflight);
    return { preflight, survey: { ...survey, warnings: [...clockWarnings(facts), ...(survey.warnings ?? [])] } };
  } catch (error) {
    access?.kube.close();
    access?.ssh.close();
    if (!(error instanceof ExplainedError) || error instanceof RefusedError || signal.aborted) throw error;
    throw new RefusedError(error.message, error.remedy);
  }
}

/** `harm` is what consent is needed for; false where none is, and only a wrong one is refused. */
export function requireConsent(given: string | undefined, name: string, harm: string | false): void {
  if (given === name || (given === undefined && !harm)) return;
  throw new RefusedError(
    given === undefined
      ? `no consent: this drill ${harm} the cluster ${name}, and --confirm was not given`
      : `--confirm ${quote(given)} is consent for another cluster: the one in KUBECONFIG is ${name}`,
    `If this is the cluster to break, give --confirm ${quote(name)}.`,
  );
}

export function refuseUnhealthy(problems: string[]): void {
  if (problems.length === 0) return;
  throw new RefusedError(
    `the cluster is not healthy: ${problems.join("; ")}`,
    "Repair it first. For a fresh cluster, --settle 20m waits for it.",
  );
}
