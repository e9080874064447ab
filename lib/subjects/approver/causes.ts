import { staleServerCaches, type StaleServerCache } from "../../checks/api-server.js";
import { censusOf, type Census } from "../../checks/census.js";
import {
  ageMs,
  evidenceOf,
  hasAll,
  joinMs,
  oncePerSnapshot,
  provesAbsence,
  quoted,
  SECOND_MS,
  subjectOf,
} from "../../checks/facts.js";
import type { FindingPart } from "../../checks/findings.js";
import { isEveryNodeDown, isLive } from "../../checks/heartbeat.js";
import { machineWords, operatorWords } from "../../checks/own-words.js";
import type { Cause, Citation } from "../../checks/types.js";
import { APPROVER } from "../../objects/names.js";
import { addressesOf, isMasterMachine, isMasterNode, isPending, nameOf, revisionOf } from "../../objects/read.js";
import type { Machine } from "../../objects/types.js";
import { KINDS } from "../../snapshot/kinds.js";
import type { CsrHistory, Snapshot, Stored } from "../../snapshot/snapshot.js";
import { NO_INSTANCE } from "./advice.js";
import { contradictedResource, objectionTo } from "./approval-rules.js";
import { floodOf } from "./flood.js";
import { hostCauseOf } from "./host-causes.js";
import { accepts, resembles } from "./host-names.js";
import { lastWords, refusalsOfAbsentCsrs } from "./logged.js";
import { csrsOf, joinIndex, nodeOf, stateOf, type NodeCsr } from "./node-csrs.js";
import { explainOthers } from "./other-approvers.js";
import { APPROVAL_MS, stallsOf, type Stall } from "./stalls.js";
import { approverState, historyOf, logCovering } from "./state.js";

/** Its `subjects` are those beside the stall's own Machine and CSRs. */
export interface Explanation extends Partial<Pick<FindingPart, "subjects" | "vetted" | "advice">> {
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

/** Every stall with its cause, overdue or not. */
export const explanationsOf = oncePerSnapshot((snapshot): Explanation[] => {
  const all = stallsOf(snapshot).map((stall): Explanation => {
    const reason = explain(stall, snapshot);
    const words = stall.machine && reason.cause !== "machine-failed" ? machineWords(stall.machine) : [];
    return { stall, ...reason, evidence: [...reason.evidence, ...words] };
  });
  if (!all.some(({ blindedBy }) => blindedBy)) return all;
  // A drill stops waiting at the first proof. Another host that is merely not so far yet has no fault of its own.
  return all.map((explanation) => {
    const { stall, cause, blindedBy } = explanation;
    const young = stall.machine !== undefined && ageMs(stall.machine, snapshot) < joinMs(snapshot);
    const onItsWay = cause === "no-csr" || cause === "addresses-missing" || cause === "csr-unseen";
    return young && onItsWay && !blindedBy ? { stall, evidence: [] } : explanation;
  });
});

function explain(stall: Stall, snapshot: Snapshot): Reason {
  const { machine, csrs } = stall;
  if (machine?.status?.phase === "Failed") return explainFailure(machine, snapshot);
  const newest = csrs.at(-1);
  const pending = csrs.filter(({ csr }) => stateOf(csr) === "pending").reverse();
  const seen = newest ? [describeCsr(newest), ...lastWords(historyOf(newest.csr, snapshot))] : [];
  const after = ({ evidence = [], ...reason }: Partial<Reason>): Reason => ({
    ...reason,
    evidence: [...seen, ...evidence],
  });

  const state = newest && stateOf(newest.csr);
  if (state === "denied" || state === "failed") return after({ cause: "csr-denied" });
  if (state && state !== "pending") return after({ evidence: operatorWords("kube-controller-manager", snapshot) });
  const ofHost = hostCauseOf(stall, snapshot);
  if (ofHost) return after(ofHost);
  if (!newest) return machine ? explainSilence(stall, machine, snapshot) : { evidence: [] };
  if (newest.approver !== "machine-approver") return after(explainOthers(newest, pending, snapshot));
  if (floodOf(snapshot).csrs.length > 0) return { cause: "pending-limit", evidence: [] };

  // The newest request may be too fresh to have been looked at, or too late for the window that the first one met.
  const reasons = pending.map((request) => {
    const reason = explainPending(request, machine, snapshot);
    const words = lastWords(historyOf(request.csr, snapshot));
    return {
      ...reason,
      evidence: [
        describeCsr(request),
        ...new Map([...reason.evidence, ...words].map((one) => [one.text, one])).values(),
      ],
    };
  });
  const telling = reasons.find(({ cause }) => cause && cause !== "csr-outside-window");
  return reasons.find(({ blindedBy }) => blindedBy) ?? telling ?? reasons.at(-1) ?? { evidence: [] };
}

/** Deleting a Machine destroys its host, which may be doing well. */
function explainFailure(machine: Stored<Machine>, snapshot: Snapshot): Reason {
  const [error, conditions] = [machine.status?.errorMessage, machineWords(machine)];
  const evidence = [
    evidenceOf(machine, `Machine ${nameOf(machine)} is Failed: ${error ?? "no message"}`),
    ...conditions.slice(error ? 1 : 0),
  ];
  const node = nodeOf(machine, snapshot);
  const isInUse = node
    ? isLive(node, snapshot)
    : machine.status?.nodeRef !== undefined && !provesAbsence(snapshot, "nodes");
  if (node && isInUse) evidence.push(evidenceOf(node, `its Node ${nameOf(node)} is Ready`));
  const isMaster = isMasterMachine(machine) || (node && isMasterNode(node));
  return { cause: "machine-failed", evidence, vetted: isInUse || isMaster ? [] : [subjectOf("machines", machine)] };
}

function explainSilence({ needs }: Stall, machine: Stored<Machine>, snapshot: Snapshot): Reason {
  const about = (text: string): Citation[] => [evidenceOf(machine, `Machine ${nameOf(machine)} ${text}`)];
  if (!machine.status?.addresses?.length) {
    const hasInstance = Boolean(machine.spec?.providerID) || machine.status?.phase === "Provisioned";
    const evidence = [
      ...about(`has no ${hasInstance ? "" : "instance, and so no "}addresses`),
      ...operatorWords("machine-api", snapshot),
    ];
    return { cause: "addresses-missing", evidence, advice: hasInstance ? undefined : NO_INSTANCE };
  }
  const logged = refusalsOfAbsentCsrs(snapshot).find(({ node }) => node && resembles(node, machine));
  if (logged) {
    const names = addressesOf(machine, "InternalDNS");
    const differs =
      logged.refusal.reason === "no-machine-for-name" && accepts(logged.node ?? "", names, "client", snapshot) === "no";
    const evidence = [quoted(logged.refusal.line), ...about(`has InternalDNS ${names.join(", ") || "(none)"}`)];
    return { cause: differs ? "address-mismatch" : undefined, evidence };
  }
  const { csrsByNode, nodes } = joinIndex(snapshot);
  const hostGotIn = needs === "client" && addressesOf(machine, "InternalDNS").some((name) => nodes.has(name));
  const mayHaveAsked =
    !hasAll(snapshot, "csrs") ||
    csrsOf(machine, needs, snapshot).length > 0 ||
    csrsByNode.get(undefined)?.some(({ csr, asksAs }) => isPending(csr) || asksAs !== undefined);
  if (hostGotIn || mayHaveAsked) return { evidence: [] };
  return { cause: "no-csr", evidence: about(`is ${machine.status.phase ?? "new"}, and has no ${needs} CSR`) };
}

function explainPending(request: NodeCsr, machine: Stored<Machine> | undefined, snapshot: Snapshot): Reason {
  const history = historyOf(request.csr, snapshot);
  const refusal = history?.approval ? undefined : history?.refusal;
  const logged = refusal ? [quoted(refusal.line)] : [];
  const objection = objectionTo(request, machine, snapshot);
  const unseen =
    history || (objection && !objection.isDoubtful) || !machine ? undefined : explainUnseen(request, snapshot);
  if (objection?.cause && !unseen?.cause) {
    // Only this objection leaves the request tied to its Machine.
    const vetted = objection.cause === "csr-outside-window" ? [subjectOf("csrs", request.csr)] : [];
    return { cause: objection.cause, evidence: [...objection.evidence, ...logged], vetted };
  }

  const approver = approverState(snapshot);
  if (approver.is === "down")
    return isEveryNodeDown(snapshot) ? { evidence: [] } : { cause: "approver-down", evidence: approver.evidence };
  if (unseen) return unseen;
  const hasFailed = history !== undefined && endsInError(history);
  if (objection || !machine) {
    const isUnexplained =
      hasFailed || (machine !== undefined && refusal !== undefined && !objection?.isDoubtful && !snapshot.drill);
    return {
      cause: isUnexplained ? "approver-error" : undefined,
      evidence: [...(objection?.evidence ?? []), ...logged],
    };
  }

  const resource = refusal && contradictedResource(refusal, request, machine, snapshot);
  if (!resource) return { cause: hasFailed ? "approver-error" : undefined, evidence: logged };
  const truth =
    resource === "nodes"
      ? `waits for node ${request.node}, and no Node has that name`
      : `has the addresses that the CSR needs, and ${request.type === "client" ? "no Node" : "links to its Node"}`;
  const facts = `created ${machine.metadata.creationTimestamp}, revision ${revisionOf(machine)}`;
  const evidence = [...logged, evidenceOf(machine, `Machine ${nameOf(machine)} (${facts}) ${truth}`)];
  // A deletion leaves no revision behind, so any stale Node watch may have missed it.
  const reason =
    resource === "nodes"
      ? blame("stale-cache", evidence, { resource, name: request.node ?? "", revision: 0 }, snapshot)
      : blame("stale-cache", evidence, { resource, name: nameOf(machine), revision: revisionOf(machine) }, snapshot);
  return hasFailed && !reason.blindedBy && !reason.serverCache ? { cause: "approver-error", evidence: [] } : reason;
}

/** An error in the same attempt as a known refusal only repeats that. */
function endsInError({ error, refusal, approval }: CsrHistory): boolean {
  if (!error || approval) return false;
  return !refusal || refusal.reason === "other" || (error.atMs ?? 0) > (refusal.line.atMs ?? Infinity) + SECOND_MS;
}

function explainUnseen({ csr }: NodeCsr, snapshot: Snapshot): Reason {
  const log = logCovering(csr, snapshot);
  const silence = log
    ? [{ ...quoted(log.last), text: `the log ends here and never names ${nameOf(csr)}` }, quoted(log.last)]
    : [];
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
