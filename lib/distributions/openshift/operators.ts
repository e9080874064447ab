import { outageOf } from "../../cluster/outage.js";
import { ignore, patchOperation } from "../../engine/api-operations.js";
import { inTime, waitOn, type Access, type Cluster } from "../../engine/cluster.js";
import { awaitThreeMembers } from "../../engine/etcd.js";
import { defineOperation, perform, revert } from "../../engine/operation.js";
import { ETCD_NAMESPACE, GUARD_OFF_OVERRIDE, OPERAND_NAMES, type Operand } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { conditionOf, isSettled, nameOf } from "../../objects/read.js";
import type { ClusterOperator, StaticPodOperator } from "../../objects/types.js";
import { notYet } from "../../support/wait.js";

/** Lets the etcd operator act with fewer than three members. `previous` is null where there was no override at all. */
export const guardOff = patchOperation<{ previous: Record<string, unknown> | null }>("guard-off", ({ previous }) => ({
  path: paths.operator("etcd"),
  change: { spec: { unsupportedConfigOverrides: { [GUARD_OFF_OVERRIDE]: true } } },
  // The documented patch back would erase other people's overrides too.
  back: {
    spec: { unsupportedConfigOverrides: previous && { [GUARD_OFF_OVERRIDE]: previous[GUARD_OFF_OVERRIDE] ?? null } },
  },
}));

/** It has no undo: taking the reason back would start another rollout. */
export const redeploy = defineOperation<{ operand: Operand; reason: string; fromRevision: number }>({
  name: "redeploy",
  describe: ({ operand, reason }) =>
    `PATCH ${paths.operator(operand)} to set spec.forceRedeploymentReason to ${reason}`,
  apply: ({ kube }, { operand, reason }) =>
    kube.patch(paths.operator(operand), { spec: { forceRedeploymentReason: reason } }).catch(ignore(404)),
});

const readOperator = ({ kube }: Access, operand: Operand): Promise<StaticPodOperator | undefined> =>
  kube.get(paths.operator(operand));

export async function turnGuardOff(cluster: Cluster): Promise<void> {
  const overrides = (await readOperator(cluster, "etcd"))?.spec?.unsupportedConfigOverrides;
  const previous = overrides ? { [GUARD_OFF_OVERRIDE]: overrides[GUARD_OFF_OVERRIDE] ?? null } : null;
  // An earlier attempt knows better what was there before.
  await perform(cluster, guardOff, cluster.journal.entriesOf(guardOff)[0]?.args ?? { previous });
}

/** The condition alone still has its old value just after a patch, so every Node must be past `fromRevision` too. */
function awaitRollout(cluster: Cluster, operand: Operand, fromRevision: number): Promise<void> {
  return waitOn(cluster, `the rollout of ${operand}`, cluster.deadlines.rollout, async () => {
    const operator = (await readOperator(cluster, operand)) ?? { metadata: { name: operand } };
    const { status, reason } = conditionOf(operator, "NodeInstallerProgressing") ?? {};
    const nodes = operator.status?.nodeStatuses ?? [];
    const done = nodes.filter(({ currentRevision = 0 }) => currentRevision > fromRevision).length;
    const complete = status === "False" && reason === "AllNodesAtLatestRevision" && done >= 3 && done === nodes.length;
    return complete ? undefined : notYet(`${operand} is at its new revision on ${done} of 3 masters`);
  });
}

export async function forceRollout(cluster: Cluster, operand: Operand): Promise<void> {
  const earlier = cluster.journal.entriesOf(redeploy).find(({ args }) => args.operand === operand)?.args;
  const fromRevision = (await readOperator(cluster, operand))?.status?.latestAvailableRevision ?? 0;
  const args = earlier ?? { operand, reason: `quorum-drill-${cluster.journal.data.runId}`, fromRevision };
  await perform(cluster, redeploy, args);
  await awaitRollout(cluster, operand, args.fromRevision);
}

/** Grows etcd to three members and turns the guard back on. From 4.18 a redeployment is only for a rollout that stalls. */
export async function regrowEtcd(cluster: Cluster): Promise<void> {
  const byItself =
    outageOf(cluster.journal).scripts.quorumRestore && (await inTime(cluster, awaitRollout(cluster, "etcd", 0)));
  if (!byItself) await forceRollout(cluster, "etcd");
  await awaitThreeMembers(cluster, outageOf(cluster.journal).survivor, cluster.deadlines.rollout);
  await revert(cluster, guardOff);
}

/** Up to 4.17 the restore put back old static pod resources, which only a new revision replaces. */
export async function redeployControlPlane(cluster: Cluster): Promise<void> {
  if (outageOf(cluster.journal).scripts.quorumRestore) return;
  for (const operand of OPERAND_NAMES.filter((name) => name !== "etcd")) await forceRollout(cluster, operand);
}

export async function unsettledOperators({ kube }: Pick<Access, "kube">): Promise<string[]> {
  const operators = (await kube.listIfServed<ClusterOperator>(paths.clusterOperators))?.items ?? [];
  return operators.filter((one) => !isSettled(one)).map(nameOf);
}

export function awaitOperators(cluster: Cluster): Promise<void> {
  const { deadlines, journal } = cluster;
  let settledSince: number | undefined;
  return waitOn(cluster, "the ClusterOperators to settle", deadlines.operators, async () => {
    const unsettled = (await unsettledOperators(cluster)).filter(
      (name) => !journal.data.unsettledBefore.includes(name),
    );
    settledSince = unsettled.length > 0 ? undefined : (settledSince ?? Date.now());
    if (settledSince === undefined) return notYet(`unsettled: ${unsettled.join(", ")}`);
    return Date.now() - settledSince >= deadlines.stable ? undefined : notYet("settled; watching that they stay so");
  });
}

export const deleteEtcdSecrets = defineOperation<{ node: string }>({
  name: "delete-etcd-secrets",
  describe: ({ node }) => `DELETE ${paths.core(ETCD_NAMESPACE, "secrets")}/etcd-{peer,serving,serving-metrics}-${node}`,
  apply: ({ kube }, { node }) =>
    Promise.all(
      ["peer", "serving", "serving-metrics"].map((use) =>
        kube.delete(at(paths.core(ETCD_NAMESPACE, "secrets"), `etcd-${use}-${node}`)),
      ),
    ),
});

/** The documented replacement of an etcd member, once the old one is removed. */
export async function readmitMember(cluster: Cluster, node: string): Promise<void> {
  await turnGuardOff(cluster);
  // Again later, it would take the secrets that the operator has made for the new member.
  if (!cluster.journal.isDone(deleteEtcdSecrets, () => true)) await perform(cluster, deleteEtcdSecrets, { node });
  if (await inTime(cluster, forceRollout(cluster, "etcd"))) await revert(cluster, guardOff);
}
