// From a cluster that passed preflight to one that a suite may change.
import { PermissionError } from "../access/kube-errors.js";
import { RefusedError } from "../support/errors.js";
import { identify } from "../support/process-identity.js";
import type { Assignment } from "./assignment.js";
import type { Cluster } from "./cluster.js";
import { Journal, UnwritableJournalError, type JournalData } from "./journal.js";
import { LIFECYCLES } from "./lifecycle.js";
import { lock } from "./lock.js";
import { perform } from "./operation.js";
import { planAfter, type Preflight, type Survey } from "./preflight.js";

/** With no `copies`, the journal is kept nowhere. */
export function startJournal(
  { runId, suite }: Pick<Assignment, "runId" | "suite">,
  preflight: Preflight,
  survey: Survey<unknown>,
  copies: string[],
): Journal {
  const { access, config, facts, unsettledBefore } = preflight;
  const kept: Partial<JournalData> = {};
  for (const lifecycle of LIFECYCLES) Object.assign(kept, lifecycle.keep?.(survey));
  return new Journal({
    formatVersion: 1,
    runId,
    suite,
    target: config.target,
    owner: identify(process.pid),
    deadlines: config.deadlines,
    facts,
    unsettledBefore,
    hostKeys: access.ssh.hostKeys(),
    hosts: survey.hosts,
    ...kept,
    plan: planAfter(survey, preflight.plan),
    copies,
    entries: [],
    finished: false,
  });
}

export async function takeLock(cluster: Cluster): Promise<void> {
  await perform(cluster, lock, { runId: cluster.journal.data.runId }).catch((error: unknown) => {
    // Only with these is it certain that the lock was not taken.
    const isUntaken =
      error instanceof RefusedError || error instanceof PermissionError || error instanceof UnwritableJournalError;
    if (!isUntaken) throw error;
    cluster.journal.update({ finished: true });
    throw new RefusedError(error.message, error.remedy);
  });
}
