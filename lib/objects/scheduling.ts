// The scheduler's rules for which Nodes a pod may go to.

import type { Node, NodeRequirement, PodSpec, Taint, Toleration } from "./types.js";

export function suitsAffinity({ metadata: { name, labels = {} } }: Node, affinity: PodSpec["affinity"]): boolean {
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [{}];
  return terms.some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.every((requirement) => meets(labels[requirement.key], requirement)) &&
      // The name is the only field that can be selected.
      matchFields.every((requirement) => meets(name, requirement)),
  );
}

function meets(actual: string | undefined, { operator, values = [] }: NodeRequirement): boolean {
  const [has, isAmong] = [actual !== undefined, values.some((value) => value === actual)];
  const excess = Number(actual || NaN) - Number(values[0]);
  return (
    { In: isAmong, NotIn: !isAmong, Exists: has, DoesNotExist: !has, Gt: excess > 0, Lt: excess < 0 }[operator] ?? true
  );
}

export function toleratesAll(tolerations: Toleration[], nodes: Node[]): boolean {
  return nodes
    .flatMap((node) => node.spec?.taints ?? [])
    .every((taint) => taint.effect === "PreferNoSchedule" || tolerations.some((one) => tolerates(one, taint)));
}

function tolerates({ key, operator, value = "", effect }: Toleration, taint: Taint): boolean {
  const concernsIt = (!key || key === taint.key) && (!effect || effect === taint.effect);
  return concernsIt && (operator === "Exists" || value === (taint.value ?? ""));
}
