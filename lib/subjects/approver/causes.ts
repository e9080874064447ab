import { staleServerCaches, type StaleServerCache } from "../../checks/api-server.js";
import { censusOf, type Census } from "../../checks/census.js";
import { ageMs, evidenceOf, hasAll, joinMs, oncePerSnapshot, quoted } from "../../checks/facts.js";
import type { Cause, Citation } from "../../checks/types.js";
import { APPROVER } from "../../objects/names.js";
import { addressesOf, isPending, nameOf, revisionOf } from "../../objects/read.js";
import type { Machine } from "../../objects/types.js";
import { KINDS } from "../../snapshot/kinds.js";
import type { Snapshot, Stored } from "../../snapshot/snapshot.js";
import { minutes } from "../../support/duration.js";
import { contradictedResource, objectionTo } from "./approval-rules.js";
import { csrsOf, joinIndex, stateOf, type NodeCsr } from "./node-csrs.js";
import { APPROVAL_MS, stallsOf, type Stall } from "./stalls.js";
import { approverState, historyOf, logCovering } from "./state.js";

export interface Explanation {
  stall: Stall;
  /** Absent when the evidence fits none. */
  cause?: Cause;
  evidence: Citation[];
  /** The approver's stale watch that accounts for the cause. */
  blindedBy?: Census["stale"][number];
  /** Set when it is the API server, and not the approver, that has the objects wrong. */
  serverCache?: StaleServerCache;
}

type Reason = Omit<Explanation, "stall">;

const PENDING_ALLOWANCE = 100;

/** Every stall with its cause, overdue or not. */
export const explanationsOf = oncePerSnapshot((snapshot): Explanation[] => {
  const all = stallsOf(snapshot).map((stall): Explanation => ({ stall, ...explain(stall, snapshot) }));
  if (!all.some(({ blindedBy }) => blindedBy)) return all;
  // A drill stops waiting at the first proof. Another host that is merely not so far yet has no fault of its own.
  return all.map((explanation) => {
    const { stall, cause, blindedBy } = explanation;
    const young = stall.machine !== undefined && ageMs(stall.machine, snapshot) < joinMs(snapshot);
    const onItsWay = cause === "no-csr" || cause === "addresses-missing" || cause === "csr-unseen";
    return young && onItsWay && !blindedBy ? { stall, evidence: [] } : explanation;
  });
});

/** The recent pending CSRs, if there are so many that the approver has stopped approving any. */
export const floodOf = oncePerSnapshot((snapshot): { csrs: NodeCsr[]; allowed: number } => {
  const recent = joinIndex(snapshot).csrs.filter(({ csr }) => isPending(csr) && ageMs(csr, snapshot) < minutes(60));
  const [machines, nodes] = [snapshot.machines?.length ?? 0, snapshot.nodes?.length ?? 0];
  // Before 4.10 only Machines count. The lower limit is used only if the log shows that it applies.
  const logged = recent.some(({ csr }) => historyOf(csr, snapshot)?.refusal?.reason === "too-many-pending");
  const allowed = (logged ? machines : Math.max(machines, nodes)) + PENDING_ALLOWANCE;
  return { csrs: recent.length > allowed ? recent : [], allowed };
});

function explain(stall: Stall, snapshot: Snapshot): Reason {
  const { machine, csrs } = stall;
  if (machine?.status?.phase === "Failed") {
    const text = `Machine ${nameOf(machine)} is Failed: ${machine.status.errorMessage ?? "no message"}`;
    return { cause: "machine-failed", evidence: [evidenceOf(machine, text)] };
  }
  const newest = csrs.at(-1);
  if (!newest) return machine ? explainSilence(stall, machine, snapshot) : { evidence: [] };

  const state = stateOf(newest.csr);
  if (state === "denied" || state === "failed") return { cause: "csr-denied", evidence: [describeCsr(newest)] };
  if (state !== "pending") return { evidence: [describeCsr(newest)] };
  if (floodOf(snapshot).csrs.length > 0) return { cause: "pending-limit", evidence: [] };

  // The newest request may be too fresh to have been looked at, or too late for the window that the first one met.
  const pending = csrs.filter(({ csr }) => stateOf(csr) === "pending").reverse();
  const reasons = pending.map((request) => {
    const reason = explainPending(request, machine, snapshot);
    return { ...reason, evidence: [describeCsr(request), ...reason.evidence] };
  });
  const telling = reasons.find(({ cause }) => cause && cause !== "csr-outside-window");
  return reasons.find(({ blindedBy }) => blindedBy) ?? telling ?? reasons.at(-1) ?? { evidence: [] };
}

function explainSilence({ needs }: Stall, machine: Stored<Machine>, snapshot: Snapshot): Reason {
  const about = (text: string): Citation[] => [evidenceOf(machine, `Machine ${nameOf(machine)} ${text}`)];
  if (!machine.status?.addresses?.length) return { cause: "addresses-missing", evidence: about("has no addresses") };
  const { csrsByNode, nodes } = joinIndex(snapshot);
  const hostGotIn = needs === "client" && addressesOf(machine, "InternalDNS").some((name) => nodes.has(name));
  const mayHaveAsked =
    !hasAll(snapshot, "csrs") ||
    csrsOf(machine, needs, snapshot).length > 0 ||
    csrsByNode.get(undefined)?.some(({ csr }) => isPending(csr));
  if (hostGotIn || mayHaveAsked) return { evidence: [] };
  return { cause: "no-csr", evidence: about(`is ${machine.status.phase ?? "new"}, and has no ${needs} CSR`) };
}

function explainPending(request: NodeCsr, machine: Stored<Machine> | undefined, snapshot: Snapshot): Reason {
  const history = historyOf(request.csr, snapshot);
  const refusal = history?.approval ? undefined : history?.refusal;
  const logged = refusal ? [quoted(refusal.line)] : [];
  const objection = objectionTo(request, machine, snapshot);
  if (objection?.cause) return { cause: objection.cause, evidence: [...objection.evidence, ...logged] };

  const approver = approverState(snapshot);
  if (approver.is === "down") return { cause: "approver-down", evidence: approver.evidence };
  if (objection || !machine) return { evidence: [...(objection?.evidence ?? []), ...logged] };
  if (!history) return explainUnseen(request, snapshot);

  const resource = refusal && contradictedResource(refusal, request, machine, snapshot);
  if (!resource) return { evidence: logged };
  const truth =
    resource === "nodes"
      ? `waits for node ${request.node}, and no Node has that name`
      : `has the addresses that the CSR needs, and ${request.type === "client" ? "no Node" : "links to its Node"}`;
  const facts = `created ${machine.metadata.creationTimestamp}, revision ${revisionOf(machine)}`;
  const evidence = [...logged, evidenceOf(machine, `Machine ${nameOf(machine)} (${facts}) ${truth}`)];
  // A deletion leaves no revision behind, so any stale Node watch may have missed it.
  return resource === "nodes"
    ? blame("stale-cache", evidence, { resource, name: request.node ?? "", revision: 0 }, snapshot)
    : blame("stale-cache", evidence, { resource, name: nameOf(machine), revision: revisionOf(machine) }, snapshot);
}

function explainUnseen({ csr }: NodeCsr, snapshot: Snapshot): Reason {
  const log = logCovering(csr, snapshot);
  const silence = log ? [{ ...quoted(log.last), text: `the log ends here and never names ${nameOf(csr)}` }] : [];
  const unseen = { resource: KINDS.csrs.plural, name: nameOf(csr), revision: revisionOf(csr) };
  const reason = blame("csr-unseen", silence, unseen, snapshot);
  const hadTime = ageMs(csr, snapshot) > Math.min(APPROVAL_MS, joinMs(snapshot) / 3);
  return reason.blindedBy || reason.serverCache || (log && hadTime) ? reason : { evidence: [] };
}

/** Finds whose cache lacked the object: the API server's, which excuses the approver, or the approver's own. */
function blame(
  cause: Cause,
  evidence: Citation[],
  { resource, name, revision }: { resource: string; name: string; revision: number },
  snapshot: Snapshot,
): Reason {
  const serverCache = staleServerCaches(snapshot).find((one) => one.resource === resource && one.names.includes(name));
  if (serverCache) return { cause: "revision-rewound", evidence: [...evidence, serverCache.evidence], serverCache };
  const blindedBy = censusOf(snapshot).stale.find(
    ({ watch }) =>
      watch.user === APPROVER.user && watch.resource === resource && revision <= watch.fromRevision && !watch.healedAt,
  );
  return { cause, evidence, blindedBy };
}

export function describeCsr({ csr, type, node }: NodeCsr): Citation {
  const state = stateOf(csr);
  const why = csr.status?.conditions?.find((condition) => condition.type?.toLowerCase() === state);
  const words = state === "approved" ? "approved but not issued" : state;
  const facts = `created ${csr.metadata.creationTimestamp}, revision ${revisionOf(csr)}`;
  const text = `${type} CSR ${nameOf(csr)} for ${node ?? "an unknown node"} (${facts}) is ${words}`;
  return evidenceOf(csr, why?.message && state !== "approved" ? `${text}: ${why.message}` : text);
}
