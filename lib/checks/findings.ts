import { declaredCauses } from "../config/scenario.js";
import { APPROVER } from "../objects/names.js";
import type { Advice, Names } from "../support/advice.js";
import { groupBy } from "../support/group-by.js";
import { SERVER_CACHE, STALE_CLIENTS } from "./advice.js";
import type { StaleServerCache } from "./api-server.js";
import type { Cause, Citation, Finding, StaleWatch } from "./types.js";

/** One subject's share of a finding. Parts with the same cause are joined. */
export interface FindingPart {
  cause: Cause;
  subjects: string[];
  evidence: Citation[];
  /** The subjects that a remedy may change without harm. It finds them as `vetted-csr` or `vetted-machine`. */
  vetted?: string[];
  /** In place of the cause's usual advice. */
  advice?: Advice;
  /** Each workload of `--pin` has a finding of its own. */
  workload?: string;
}

const MOST_EVIDENCE = 40;

export function staleWatchPart({ user, missed, kept = [], evidence }: StaleWatch): FindingPart {
  const subjects = [`user/${user}`, ...missed.map(({ subject }) => subject), ...kept];
  return {
    cause: "revision-rewound",
    subjects,
    evidence,
    advice: user === APPROVER.user ? undefined : STALE_CLIENTS,
  };
}

export function serverCachePart({ resource, evidence }: StaleServerCache): FindingPart {
  return { cause: "revision-rewound", subjects: [`apiserver/${resource}`], evidence: [evidence], advice: SERVER_CACHE };
}

/** One finding for each cause, in the order of their declarations. The first part of each decides its advice. */
export function findingsFrom(parts: FindingPart[], distribution?: string): Finding[] {
  const byCause = groupBy(parts, ({ cause }) => cause);
  return [...declaredCauses()].flatMap(([cause, usual]) =>
    [...groupBy(byCause.get(cause) ?? [], ({ workload }) => workload)].map(([workload, joined]) => {
      const subjects = [...new Set(joined.flatMap((part) => part.subjects))];
      const vetted = new Set(joined.flatMap((part) => part.vetted ?? []).map((subject) => `vetted-${subject}`));
      const names: Names = (prefix) =>
        [...subjects, ...vetted]
          .flatMap((subject) => (subject.startsWith(`${prefix}/`) ? subject.slice(prefix.length + 1) : []))
          // No real object has such a name, and `oc` would take it for a flag such as --all.
          .map((name) => name.replace(/^-/, " -"));
      const seen = new Map(joined.flatMap((part) => part.evidence).map((one) => [JSON.stringify(one), one]));
      const { inference, remedy } = joined[0]?.advice ?? usual;
      const evidence = [...seen.values()].slice(0, MOST_EVIDENCE);
      return {
        cause,
        ...(workload && { workload }),
        subjects,
        evidence,
        inference,
        remedy: remedy(names, distribution),
      };
    }),
  );
}
