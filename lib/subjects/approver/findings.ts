import { SERVER_CACHE } from "../../checks/advice.js";
import { quoted, subjectOf } from "../../checks/facts.js";
import type { FindingPart } from "../../checks/findings.js";
import type { Snapshot } from "../../snapshot/snapshot.js";
import { describeCsr, floodOf, type Explanation } from "./causes.js";
import { isTurnedDown, type NodeCsr } from "./node-csrs.js";
import { historyOf } from "./state.js";

export function partsOf({ stall, cause, evidence, blindedBy, serverCache }: Explanation): FindingPart[] {
  const subjectsWith = (csrs: NodeCsr[]): string[] => [
    ...(stall.machine ? [subjectOf("machines", stall.machine)] : []),
    ...csrs.map(({ csr }) => subjectOf("csrs", csr)),
  ];
  const parts: FindingPart[] = [];
  // A denial stands until a certificate is issued, even if the host has asked again.
  const denied = stall.csrs.filter(({ csr }) => isTurnedDown(csr));
  if (denied.length > 0) {
    parts.push({ cause: "csr-denied", subjects: subjectsWith(denied), evidence: denied.map(describeCsr) });
  }
  if (!cause || cause === "csr-denied" || cause === "pending-limit") return parts;

  const subjects = subjectsWith(stall.csrs.filter(({ csr }) => !isTurnedDown(csr)));
  parts.push({ cause, subjects, evidence, advice: serverCache && SERVER_CACHE });
  if (blindedBy) parts.push({ cause: "revision-rewound", subjects, evidence: blindedBy.watch.evidence });
  return parts;
}

export function floodParts(snapshot: Snapshot): FindingPart[] {
  const { csrs } = floodOf(snapshot);
  if (csrs.length === 0) return [];
  const logged = csrs
    .flatMap(({ csr }) => historyOf(csr, snapshot)?.refusal ?? [])
    .findLast(({ reason }) => reason === "too-many-pending");
  const subjects = csrs.map(({ csr }) => subjectOf("csrs", csr));
  const evidence = [...(logged ? [quoted(logged.line)] : []), ...csrs.slice(0, 3).map(describeCsr)];
  return [{ cause: "pending-limit", subjects, evidence }];
}
