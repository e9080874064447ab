import { isOpenShift, minorVersionOf } from "../../checks/distribution.js";
import { ageMs, oncePerSnapshot } from "../../checks/facts.js";
import { isPending } from "../../objects/read.js";
import type { Csr } from "../../objects/types.js";
import type { LogLine, Stored } from "../../snapshot/snapshot.js";
import { minutes } from "../../support/duration.js";
import { joinIndex } from "./node-csrs.js";
import { historyOf } from "./state.js";

const PENDING_ALLOWANCE = 100;

/** The recent pending CSRs, if there are so many that the machine approver has stopped approving any. */
export const floodOf = oncePerSnapshot((snapshot): { csrs: Stored<Csr>[]; allowed: number; logged?: LogLine } => {
  const isRecent = (csr: Csr): boolean => isPending(csr) && ageMs(csr, snapshot) < minutes(60);
  const own = joinIndex(snapshot).csrs.flatMap(({ csr, approver }) =>
    approver === "machine-approver" && isPending(csr) ? csr : [],
  );
  const all = isOpenShift(snapshot) ? (snapshot.csrs ?? []).filter(isRecent) : [];
  const logged = [...own, ...all]
    .flatMap((csr) => historyOf(csr, snapshot)?.refusal ?? [])
    .findLast(({ reason }) => reason === "too-many-pending")?.line;

  // Until patch releases of 4.11 to 4.15, CSRs of any signer count; before 4.10, Nodes do not raise the limit.
  // Where the version does not settle which rules apply, the log does.
  const minor = minorVersionOf(snapshot) ?? Infinity;
  const counted = logged || minor <= 10 ? all : own.filter(isRecent);
  const [machines, nodes] = [snapshot.machines?.length ?? 0, snapshot.nodes?.length ?? 0];
  const stated = /Max pending allowed: (\d+)/.exec(logged?.text ?? "")?.[1];
  const allowed = stated
    ? Number(stated)
    : (logged || minor < 10 ? machines : Math.max(machines, nodes)) + PENDING_ALLOWANCE;
  return { csrs: counted.length > allowed ? counted : [], allowed, logged };
});
