import { ignore } from "../../engine/api-operations.js";
import { inTime, waitOn, type Cluster } from "../../engine/cluster.js";
import type { Healing } from "../../engine/lifecycle.js";
import { defineOperation, perform } from "../../engine/operation.js";
import { HARNESS_APPROVAL } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { isPending, nameOf } from "../../objects/read.js";
import type { Csr } from "../../objects/types.js";
import { restartApprover } from "../../subjects/approver/process.js";
import { NoVerdictError } from "../../support/errors.js";
import { notYet } from "../../support/wait.js";
import { describeJoiners, readJoiners } from "./replace.js";

const approveCsr = defineOperation<{ name: string }>({
  name: "approve-csr",
  describe: ({ name }) => `PUT ${at(paths.csrs, name, "approval")}`,
  async apply({ kube }, { name }) {
    const csr = await kube.get<Csr>(at(paths.csrs, name));
    if (!csr || !isPending(csr)) return;
    const conditions = [
      { type: "Approved", status: "True", reason: HARNESS_APPROVAL, message: "Approved to heal the cluster" },
    ];
    await kube.replace(at(paths.csrs, name, "approval"), { ...csr, status: { conditions } }).catch(ignore(409));
  },
});

/** Gets `count` replacements admitted: restarts the approver, and failing that approves their own CSRs and no others. */
export async function admitReplacements(cluster: Cluster, count: number, healing: Healing): Promise<void> {
  let saw = "";
  const look = async (approve: boolean): Promise<boolean> => {
    const joiners = await readJoiners(cluster);
    const pending = joiners.flatMap(({ csrs }) => csrs.filter(isPending));
    if (approve) for (const csr of pending) await perform(cluster, approveCsr, { name: nameOf(csr) });
    saw = describeJoiners(joiners);
    return joiners.filter(({ joined }) => joined).length >= count;
  };
  const awaitJoin = (timeoutMs: number, approve: boolean): Promise<unknown> =>
    waitOn(cluster, "the new masters", timeoutMs, async () => (await look(approve)) || notYet(saw));
  const remedies = {
    "restart the approver": () => restartApprover(cluster).then(() => awaitJoin(cluster.deadlines.remedy, false)),
    "approve the replacements' CSRs": () => awaitJoin(cluster.deadlines.join, true),
  };

  if (await look(false)) return;
  for (const [remedy, apply] of Object.entries(remedies)) {
    healing.tried.push(remedy);
    if (await inTime(cluster, apply())) {
      healing.remedy = remedy;
      return;
    }
  }
  throw new NoVerdictError(
    `the new masters did not join, even with their CSRs approved: ${saw}`,
    "Look at their instances' consoles.",
  );
}
