import { SERVER_CACHE } from "../../checks/advice.js";
import { evidenceOf, quoted, subjectOf } from "../../checks/facts.js";
import type { FindingPart } from "../../checks/findings.js";
import type { Snapshot } from "../../snapshot/snapshot.js";
import { groupBy } from "../../support/group-by.js";
import { describeCsr, type Explanation } from "./causes.js";
import { floodOf } from "./flood.js";
import { isTurnedDown, type NodeCsr } from "./node-csrs.js";

export function partsOf(explanation: Explanation): FindingPart[] {
  const { stall, cause, evidence, vetted, advice, blindedBy, serverCache } = explanation;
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

  const subjects = [
    ...(explanation.subjects ?? []),
    ...subjectsWith(stall.csrs.filter(({ csr }) => !isTurnedDown(csr))),
  ];
  parts.push({ cause, subjects, evidence, vetted, advice: serverCache ? SERVER_CACHE : advice });
  if (blindedBy) parts.push({ cause: "revision-rewound", subjects, evidence: blindedBy.watch.evidence });
  return parts;
}

export function floodParts(snapshot: Snapshot): FindingPart[] {
  const { csrs, logged } = floodOf(snapshot);
  if (csrs.length === 0) return [];
  const sources = [...groupBy(csrs, ({ spec }) => `${spec?.username}, for ${spec?.signerName ?? "any signer"}`)]
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, 3)
    .flatMap(([source, all]) =>
      all.slice(0, 1).map((first) => evidenceOf(first, `pending from ${source}: ${all.length}`)),
    );
  const subjects = csrs.map((csr) => subjectOf("csrs", csr));
  return [{ cause: "pending-limit", subjects, evidence: [...(logged ? [quoted(logged)] : []), ...sources] }];
}
