import { listedAfreshSince } from "../../checks/census.js";
import { isReplacement } from "../../checks/facts.js";
import type { Snapshot } from "../../snapshot/snapshot.js";
import { explanationsOf } from "./causes.js";
import { logCovering } from "./state.js";

/**
 * Whether waiting longer is useless: the approver refused or overlooked a replacement's CSR because of a stale watch,
 * and is still on that watch. Any doubt gives false, since the only cost of false is time.
 */
export function provenStuck(snapshot: Snapshot): boolean {
  if (snapshot.traffic?.from !== "audit log") return false;
  return explanationsOf(snapshot).some(({ stall: { machine, csrs }, blindedBy }) => {
    if (!blindedBy || !machine || !isReplacement(machine, snapshot)) return false;
    const { first, last } = blindedBy.chain;
    // After a watch ends, the client may list again.
    const stillWatching = last.endedMs === undefined && !listedAfreshSince(first, snapshot);
    return stillWatching && csrs.every(({ csr }) => logCovering(csr, snapshot) !== undefined);
  });
}
