import { APPROVER } from "../objects/names.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import { CAUSES } from "../support/cause-names.js";
import { groupBy } from "../support/group-by.js";
import { ADVICE, SERVER_CACHE, staleClientAdvice, type Advice, type Names } from "./advice.js";
import type { StaleServerCache } from "./api-server.js";
import { historyOf } from "./approver.js";
import { describeCsr, floodOf, type Explanation } from "./causes.js";
import { quoted, subjectOf } from "./facts.js";
import { isTurnedDown, type NodeCsr } from "./node-csrs.js";
import type { Cause, Citation, Finding, StaleWatch } from "./types.js";

/** One subject's share of a finding. Parts with the same cause are joined. */
export interface FindingPart {
  cause: Cause;
  subjects: string[];
  evidence: Citation[];
  /** In place of the cause's usual advice. */
  advice?: Advice;
}

const MOST_EVIDENCE = 40;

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

export function staleWatchPart({ user, missed, evidence }: StaleWatch): FindingPart {
  const subjects = [`user/${user}`, ...missed.map(({ subject }) => subject)];
  return {
    cause: "revision-rewound",
    subjects,
    evidence,
    advice: user === APPROVER.user ? undefined : staleClientAdvice(user),
  };
}

export function serverCachePart({ resource, evidence }: StaleServerCache): FindingPart {
  return { cause: "revision-rewound", subjects: [`apiserver/${resource}`], evidence: [evidence], advice: SERVER_CACHE };
}

/** One finding for each cause, in the order of `CAUSES`. The first part of each decides its advice. */
export function findingsFrom(parts: FindingPart[]): Finding[] {
  const byCause = groupBy(parts, ({ cause }) => cause);
  return CAUSES.flatMap((cause) => {
    const joined = byCause.get(cause);
    if (!joined) return [];
    const subjects = [...new Set(joined.flatMap((part) => part.subjects))];
    const names: Names = (prefix) =>
      subjects
        .flatMap((subject) => (subject.startsWith(`${prefix}/`) ? subject.slice(prefix.length + 1) : []))
        // No real object has such a name, and `oc` would take it for a flag such as --all.
        .map((name) => name.replace(/^-/, " -"));
    const seen = new Map(joined.flatMap((part) => part.evidence).map((one) => [JSON.stringify(one), one]));
    const { inference, remedy } = joined[0]?.advice ?? ADVICE[cause];
    return [
      { cause, subjects, evidence: [...seen.values()].slice(0, MOST_EVIDENCE), inference, remedy: remedy(names) },
    ];
  });
}
