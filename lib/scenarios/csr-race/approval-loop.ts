import { createdMs, gapsIn, hasAll, subjectOf } from "../../checks/facts.js";
import { firstAndLast, isRecent, latestLogs, podSubject, talliesOf } from "../../checks/logged.js";
import { HARMLESS, type Recogniser, type Sighting } from "../../checks/recogniser.js";
import { nameOf } from "../../objects/read.js";
import type { SignLog, Snapshot, Tally } from "../../snapshot/snapshot.js";

/** Only a second approval counts here. Healthy approvers log conflicts, and other errors by the dozen. */
export const approvalLoop: Recogniser = {
  cause: "approval-loop",
  id: "approvers-stop",
  promise: "no approver keeps approving a CSR that is already approved",
  sightings: (snapshot) =>
    latestLogs(snapshot).flatMap((log) =>
      talliesOf(log, "csr-duplicate-approval").map((refusals) => sightingOf(log, refusals, snapshot)),
    ),
};

function sightingOf(log: SignLog, refusals: Tally, snapshot: Snapshot): Sighting {
  const { subject: name, count, last } = refusals;
  if (!isRecent(last, snapshot)) return HARMLESS;
  const saw = `${log.pod} tried ${count === 1 ? "once" : `${count} times`} to approve CSR ${name} again`;
  const csr = snapshot.csrs?.find((one) => nameOf(one) === name);
  if (!csr) {
    return hasAll(snapshot, "csrs") ? HARMLESS : { is: "unknown", saw: `${saw}, but ${gapsIn(snapshot, "csrs")[0]}` };
  }
  // The loop was about an earlier CSR of the same name.
  if (createdMs(csr) > (last.atMs ?? Infinity)) return HARMLESS;
  return {
    is: "ongoing",
    saw,
    subjects: [subjectOf("csrs", csr), podSubject(log)],
    evidence: firstAndLast([refusals]),
  };
}
