// What the approver's log says about a CSR, and about those that the snapshot lacks.

import { hasAll, oncePerSnapshot, quoted } from "../../checks/facts.js";
import { isRecent } from "../../checks/logged.js";
import type { Citation } from "../../checks/types.js";
import { nameOf } from "../../objects/read.js";
import type { CsrHistory, Snapshot } from "../../snapshot/snapshot.js";

export interface LoggedRefusal {
  csr: string;
  /** As the log names it. */
  node?: string;
  refusal: NonNullable<CsrHistory["refusal"]>;
}

export function nodeNamedIn({ refusal }: CsrHistory): string | undefined {
  return /(?:for node|matching|: node) "?([\w.*-]+)/.exec(refusal?.line.text ?? "")?.[1];
}

/** Its last reason, its last error and its last line about one CSR. */
export function lastWords(history: CsrHistory | undefined): Citation[] {
  const lines = new Set(
    [history?.refusal?.line, history?.error, history?.mention].filter((line) => line !== undefined),
  );
  return [...lines].sort((a, b) => (a.atMs ?? 0) - (b.atMs ?? 0) || a.line - b.line).map(quoted);
}

/** Someone may have approved these by hand since, so they explain a failure but never are one. */
export const refusalsOfAbsentCsrs = oncePerSnapshot((snapshot: Snapshot): LoggedRefusal[] => {
  if (hasAll(snapshot, "csrs")) return [];
  const histories = snapshot.approverLogs.flatMap(({ csrs }) => [...csrs]);
  const settled = new Set([
    ...(snapshot.csrs ?? []).map(nameOf),
    ...histories.flatMap(([csr, { approval }]) => (approval ? csr : [])),
  ]);
  return histories
    .flatMap(([csr, history]) => {
      const { refusal } = history;
      return refusal && !settled.has(csr) && isRecent(refusal.line, snapshot)
        ? { csr, node: nodeNamedIn(history), refusal }
        : [];
    })
    .sort((a, b) => (b.refusal.line.atMs ?? 0) - (a.refusal.line.atMs ?? 0));
});
