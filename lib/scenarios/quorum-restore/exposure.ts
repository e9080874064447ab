import { listedAfresh } from "../../checks/census.js";
import { outageOf, touchedIn } from "../../cluster/outage.js";
import type { OutagePlan } from "../../cluster/outage-plan.js";
import type { RestoreEffect } from "../../config/plan.js";
import type { Drill } from "../../engine/drill.js";
import { NODE_USER_PREFIX } from "../../objects/names.js";
import type { Exposure } from "../../report/result.js";
import { touchedResourcesOf } from "../../subjects/pinned/subject.js";
import type { Subjects } from "../../subjects/subjects.js";

export type ExposureFacts = Omit<Exposure, "exposed" | "reasons" | "touched"> & {
  /** Its log showed that it had handled a CSR before the backup, and so had started its caches. */
  approverWoke: boolean;
  noNewMachine?: boolean;
};

/** What a pass is worth: each of these alone lets a faulty cache through. */
export function judgeExposure(
  plan: OutagePlan,
  effect: RestoreEffect,
  { approverWoke, noNewMachine, ...facts }: ExposureFacts,
): Exposure {
  const { processSurvived, revisionWentBack, createdInGap, listedAfresh } = facts;
  const subject = plan.pin?.join(" or ") ?? facts.subject ?? "the approver";
  const isApprover = !plan.pin && !facts.subject;
  const couldGoStale = processSurvived && revisionWentBack;
  const reasons = [
    isApprover && noNewMachine && "no new Machine was tested, so the approver had no host to admit",
    !processSurvived && facts.subject && `${subject} was restarted, as the procedure says`,
    !processSurvived &&
      !facts.subject &&
      (plan.approver === "off-survivor"
        ? `${subject} died with its master`
        : `${plan.pin ? `the process of ${subject}` : "the approver's process"} did not outlive the restore`),
    !revisionWentBack &&
      (effect === "unbumped" ? "the revision did not go back" : "this restore moves the revision forwards"),
    !approverWoke && isApprover && "nothing shows that the approver had started its caches",
    plan.touch.length === 0 && "no kind was touched in the gap",
    couldGoStale && plan.touch.length > 0 && !createdInGap && "nothing was created in the gap",
    couldGoStale && listedAfresh === true && `the audit log shows that ${subject} listed afresh`,
    // The probes show what a kubelet did. Of any other subject only the audit log does.
    couldGoStale &&
      listedAfresh === undefined &&
      !facts.subject &&
      `no audit log shows whether ${subject} kept its watches after the restore`,
  ].filter((reason) => typeof reason === "string");
  return {
    exposed: reasons.length === 0,
    reasons,
    ...facts,
    touched: plan.touch,
    ...(plan.pin && { pinned: plan.pin }),
  };
}

/** It is about the pinned Deployments if there are any, else about the approver, else about the nodes. */
export function exposureOf(
  { cluster, evidence }: Drill,
  subjects: Subjects,
  effect: RestoreEffect,
  seen: Omit<ExposureFacts, "processSurvived" | "approverWoke">,
): Exposure {
  const outage = outageOf(cluster.journal);
  const { after } = evidence.snapshots;
  const nodes = subjects.judged.length === 0;
  const watchers = nodes ? [{ user: NODE_USER_PREFIX + outage.survivor.name }] : subjects.judged;
  const plurals = nodes ? ["pods"] : touchedResourcesOf(cluster).map((name) => name.replace(/\..*/, ""));
  const relisted = watchers.map(({ user }) => after && listedAfresh(after, user, plurals));
  return judgeExposure({ ...outage.plan, touch: nodes ? ["pods", "services"] : touchedIn(outage) }, effect, {
    ...seen,
    processSurvived: nodes ? outage.plan.afterRestore === "nothing" : subjects.judgedSurvived,
    ...(nodes && { subject: "the survivor's kubelet" }),
    approverWoke: subjects.approver?.woke ?? false,
    listedAfresh: relisted.includes(true) || relisted[0],
  });
}
