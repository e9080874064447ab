import type { Kube } from "../access/kube.js";
import type { CommandResult, Ssh, SshHost } from "../access/ssh.js";
import type { Deadlines } from "../config/deadlines.js";
import { DeadlineError, NoVerdictError } from "../support/errors.js";
import { NotYet, notYet, sleep, waitFor } from "../support/wait.js";
import type { Journal } from "./journal.js";

/** The ways into a cluster. Enough to look at it, but not to change it. */
export interface Access {
  kube: Kube;
  ssh: Ssh;
  env: NodeJS.ProcessEnv;
  deadlines: Deadlines;
  signal: AbortSignal;
  /** Tells the user what is being waited for. */
  report: (text: string) => void;
  /** Set while a suite is rehearsed. Changes are then listed and not made, and nothing is waited for. */
  dryRun?: DryRun;
}

export interface DryRun {
  commands: PlannedCommand[];
  /** What the listed changes would have brought about, for later steps that read it. */
  assumed: Map<string, unknown>;
}

/** For what only a real change brings about, such as its proof. A dry run takes `assumed` in its place. */
export const unlessDry = <T>({ dryRun }: Access, work: () => Promise<T>, assumed: T): Promise<T> =>
  dryRun ? Promise.resolve(assumed) : work();

export const letTimePass = (access: Access, ms: number): Promise<void> =>
  unlessDry(access, () => sleep(Math.max(ms, 0), access.signal), undefined);

/** A cluster that passed preflight, with the journal through which every change goes. */
export interface Cluster extends Access {
  journal: Journal;
  /** For a suite's body: whether it has ended. A change that it then still tries would come after the undo. */
  hasEnded?: () => boolean;
}

export function withSignal<T extends Access>(access: T, signal: AbortSignal): T {
  return { ...access, signal, kube: access.kube.with({ signal }), ssh: access.ssh.with({ signal }) };
}

/** For questions that should be asked once, and briefly. */
export function withoutRetries<T extends Access>(access: T): T {
  const kube = access.kube.with({ retryForMs: 0, requestTimeoutMs: access.deadlines.silence });
  return { ...access, kube, ssh: access.ssh.with({ retryForMs: 0 }) };
}

/** A dry run does not wait, and gets undefined. */
export function waitOn<T>(
  access: Access,
  what: string,
  timeoutMs: number,
  probe: () => Promise<T | NotYet>,
): Promise<T> {
  if (access.dryRun) return Promise.resolve(undefined as T);
  return waitFor({ what, timeoutMs, intervalMs: access.deadlines.poll, signal: access.signal }, async () => {
    const outcome = await probe();
    if (outcome instanceof NotYet) access.report(outcome.saw);
    return outcome;
  });
}

/** For `.catch(…)` in a wait: a command that failed is no answer, so it is asked again. */
export function askAgain(error: unknown): NotYet {
  if (error instanceof NoVerdictError) return notYet(error.message);
  throw error;
}

/** Whether a wait succeeded in time. For waits whose failure is for the checks to judge. */
export async function inTime(access: Access, waiting: Promise<unknown>, onExpiry = access.report): Promise<boolean> {
  try {
    await waiting;
    return true;
  } catch (error) {
    if (!(error instanceof DeadlineError) || access.signal.aborted) throw error;
    onExpiry(error.message);
    return false;
  }
}

/** Runs a command that does no harm if it runs twice. In a dry run nothing reaches a host. */
export function tryOn(
  access: Access,
  host: SshHost,
  command: string,
  timeoutMs = access.deadlines.command,
): Promise<CommandResult> {
  return unlessDry(access, () => access.ssh.run(host, command, { timeoutMs, repeatable: true }), {
    code: 0,
    stdout: "",
    stderr: "",
  });
}

/** The same, but a non-zero exit is an error that shows the output. */
export async function runOn(access: Access, host: SshHost, command: string): Promise<string> {
  const { code, stdout, stderr } = await tryOn(access, host, command);
  if (code === 0) return stdout;
  throw new NoVerdictError(`on ${host.name}, this exited ${code}: ${command}\n${`${stdout}${stderr}`.trim()}`);
}

/** A change as `--dry-run` shows it. */
export interface PlannedCommand {
  /** The operation's name in the journal. */
  op: string;
  /** A host's name, `API`, `EC2` or `this machine`. */
  on: string;
  command: string;
}
