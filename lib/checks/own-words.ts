// What Machines, operators and pods say of their own trouble.

import { nameOf } from "../objects/read.js";
import type { Condition, Machine, Pod } from "../objects/types.js";
import type { Snapshot, Stored } from "../snapshot/snapshot.js";
import { evidenceOf } from "./facts.js";
import type { Citation } from "./types.js";

const MOST_CHARACTERS = 1000;

function describeCondition({ type, status, reason, message }: Condition): string {
  const words = message?.trim().replace(/\s+/g, " ").slice(0, MOST_CHARACTERS);
  return `${type}=${status}${reason ? ` (${reason})` : ""}${words ? `: ${words}` : ""}`;
}

/** Older providers report a failure as a condition that is True, with the failure in its reason. */
export const isFailure = ({ reason = "" }: Condition): boolean => /fail|error/i.test(reason);

export const conditionsOf = ({ status }: Machine): Condition[] => [
  ...(status?.providerStatus?.conditions ?? []),
  ...(status?.conditions ?? []),
];

export function machineWords(machine: Stored<Machine>): Citation[] {
  const troubles = conditionsOf(machine).filter(
    (one) => (one.status !== "True" && one.type !== "Paused") || isFailure(one),
  );
  return [machine.status?.errorMessage ?? [], troubles.map(describeCondition)]
    .flat()
    .map((words) => evidenceOf(machine, `Machine ${nameOf(machine)} reports ${words}`));
}

export function operatorWords(name: string, { clusterOperators }: Snapshot): Citation[] {
  const operator = clusterOperators?.find((one) => nameOf(one) === name);
  if (!operator) return [];
  return (operator.status?.conditions ?? [])
    .filter(
      ({ type, status }) => (type === "Degraded" && status === "True") || (type === "Available" && status === "False"),
    )
    .map((condition) => evidenceOf(operator, `ClusterOperator ${name} reports ${describeCondition(condition)}`));
}

export const podsNamed = (names: RegExp, { systemPods = [] }: Snapshot): Stored<Pod>[] =>
  systemPods.filter((pod) => names.test(nameOf(pod)));

/** Nothing for a pod that runs, or is only starting. */
export function crashOf(pod: Stored<Pod>, container?: string): Citation[] {
  return (pod.status?.containerStatuses ?? []).flatMap(({ name, state, restartCount = 0 }) => {
    const { waiting, terminated } = state ?? {};
    const isStuck = /BackOff|Err/.test(waiting?.reason ?? "") || (terminated?.exitCode ?? 0) !== 0;
    if (!isStuck || name !== (container ?? name)) return [];
    const why = [waiting?.reason ?? `exit code ${terminated?.exitCode}`, waiting?.message].filter(Boolean).join(": ");
    return evidenceOf(pod, `container ${name} of pod ${nameOf(pod)} is down after ${restartCount} restarts: ${why}`);
  });
}
