import type { OutagePlan } from "../../cluster/outage-plan.js";
import type { RestoreEffect } from "../../config/plan.js";
import type { Exposure } from "../../report/result.js";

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
    processSurvived && revisionWentBack && plan.touch.length > 0 && !createdInGap && "nothing was created in the gap",
    processSurvived && revisionWentBack && listedAfresh === true && `the audit log shows that ${subject} listed afresh`,
    // The probes show what a kubelet did. Of any other subject only the audit log does.
    processSurvived &&
      revisionWentBack &&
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
