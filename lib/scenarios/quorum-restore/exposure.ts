import { listedAfresh } from "../../checks/census.js";
import { workloadsOf } from "../../checks/pinned.js";
import type { WorkloadResult } from "../../checks/types.js";
import { outageOf } from "../../cluster/outage.js";
import type { OutagePlan } from "../../cluster/outage-plan.js";
import type { RestoreEffect } from "../../config/plan.js";
import type { Drill } from "../../engine/drill.js";
import { NODE_USER_PREFIX } from "../../objects/names.js";
import type { Exposure } from "../../report/result.js";
import { touchedResourcesOf } from "../../subjects/pinned/touches.js";
import type { Subjects } from "../../subjects/subjects.js";

export type ExposureFacts = Omit<Exposure, "exposed" | "reasons" | "touched"> & {
  /** Its log showed that it had handled a CSR before the backup, and so had started its caches. */
  approverWoke: boolean;
  noNewMachine?: boolean;
  /** With `--pin`, if there is a last snapshot to judge them by. */
  workloads?: WorkloadResult[];
};

/** What a pass is worth: each of these alone lets a faulty cache through. */
export function judgeExposure(
  plan: OutagePlan,
  effect: RestoreEffect,
  { approverWoke, noNewMachine, workloads, ...facts }: ExposureFacts,
): Exposure {
  const { processSurvived, revisionWentBack, createdInGap } = facts;
  const couldGoStale = revisionWentBack && (processSurvived || Boolean(workloads?.some(isExposed)));
  const [ofProcess, ofLog] = plan.pin ? [reasonsOfPinned(workloads), []] : reasonsOfOther(plan, facts);
  const isApprover = !plan.pin && !facts.subject;
  const reasons = [
    isApprover && noNewMachine && "no new Machine was tested, so the approver had no host to admit",
    ...ofProcess,
    !revisionWentBack &&
      (effect === "unbumped" ? "the revision did not go back" : "this restore moves the revision forwards"),
    !approverWoke && isApprover && "nothing shows that the approver had started its caches",
    plan.touch.length === 0 && "no kind was touched in the gap",
    couldGoStale && plan.touch.length > 0 && !createdInGap && "nothing was created in the gap",
    ...(couldGoStale ? ofLog : []),
  ].filter((reason) => typeof reason === "string");
  const exposed = reasons.length === 0;
  return {
    exposed,
    ...(plan.pin && { recovered: exposed && Boolean(workloads?.every(({ outcome }) => outcome === "recovered")) }),
    reasons,
    ...facts,
    touched: plan.touch,
    ...(plan.pin && { pinned: plan.pin }),
  };
}

const isExposed = ({ outcome }: WorkloadResult): boolean => outcome === "stale" || outcome === "recovered";

function reasonsOfPinned(workloads: WorkloadResult[] | undefined): string[] {
  if (!workloads) return ["no snapshot shows what became of the pinned pods"];
  return workloads
    .filter((workload) => !isExposed(workload))
    .map(({ name, pods, message }) =>
      pods.every(({ fate }) => fate === "lost" || fate === "new")
        ? `${name} died with its master`
        : `in ${name}, ${message}`,
    );
}

/** For the approver or a kubelet: what became of its process, and what the audit log says of its watches. */
function reasonsOfOther(
  { approver }: OutagePlan,
  { subject, processSurvived, listedAfresh }: Pick<Exposure, "subject" | "processSurvived" | "listedAfresh">,
): [string[], string[]] {
  const end = subject
    ? `${subject} was restarted, as the procedure says`
    : approver === "off-survivor"
      ? "the approver died with its master"
      : "the approver's process did not survive the restore";
  const ofLog = listedAfresh
    ? [`the audit log shows that ${subject ?? "the approver"} relisted`]
    : // The probes show what a kubelet did. Of the approver only the audit log does.
      listedAfresh === undefined && !subject
      ? ["no audit log shows whether the approver kept its watches after the restore"]
      : [];
  return [processSurvived ? [] : [end], ofLog];
}

/** It is about the pinned workloads if there are any, else about the approver, else about the nodes. */
export function exposureOf(
  { cluster, evidence }: Drill,
  subjects: Subjects,
  effect: RestoreEffect,
  touched: string[],
  seen: Omit<ExposureFacts, "processSurvived" | "approverWoke">,
): Exposure {
  const outage = outageOf(cluster.journal);
  const { after } = evidence.snapshots;
  const nodes = subjects.judged.length === 0;
  const watchers = nodes ? [{ user: NODE_USER_PREFIX + outage.survivor.name }] : subjects.judged;
  const plurals = nodes ? ["pods"] : touchedResourcesOf(cluster).map((name) => name.replace(/\..*/, ""));
  const relisted = watchers.map(({ user }) => after && listedAfresh(after, user, plurals));
  return judgeExposure({ ...outage.plan, touch: nodes ? ["pods", "services"] : touched }, effect, {
    ...seen,
    processSurvived: nodes ? outage.plan.afterRestore === "nothing" : subjects.judgedSurvived,
    ...(nodes && { subject: "the survivor's kubelet" }),
    ...(after && workloadsOf(after, false)),
    approverWoke: subjects.approver?.woke ?? false,
    listedAfresh: relisted.includes(true) || relisted[0],
  });
}
