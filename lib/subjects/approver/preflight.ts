import type { Preflight } from "../../engine/preflight.js";
import { temporarySnapshot } from "../../engine/preflight-etcd.js";
import { RefusedError } from "../../support/errors.js";
import { approverObstacles, newHostObstacles } from "./admission.js";

/** For a drill that needs the machine approver, if the cluster has one: for a CSR, or to admit a new host. */
export async function requireApprovals(preflight: Preflight, of: "a CSR" | "a new host"): Promise<void> {
  if (preflight.facts.approverImage === undefined) return;
  await preflight.check(`nothing keeps the approver from approving ${of}`, async () => {
    const snapshot = await temporarySnapshot(preflight, (gatherer) => gatherer.gatherCore());
    const obstacles = (of === "a CSR" ? approverObstacles : newHostObstacles)(snapshot);
    if (obstacles.length === 0) return;
    throw new RefusedError(
      `the cluster is not healthy: ${obstacles.join("; ")}`,
      "Repair it first. quorum-drill gather and quorum-drill diagnose name the cause and its remedy.",
    );
  });
}
