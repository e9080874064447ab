import "../../subjects/pinned/lifecycle.js";
import { hasOutage, outageOf } from "../../cluster/outage.js";
import type { Cluster } from "../../engine/cluster.js";
import { etcdProblems } from "../../engine/health.js";
import { namesOf } from "../../engine/hosts.js";
import { damageIn, type Lifecycle } from "../../engine/lifecycle.js";
import { fullNameOf } from "../../objects/discovery.js";
import { replacesMachines } from "../../providers/index.js";
import { IDENTITY_ONLY } from "../../snapshot/gather-included.js";
import { mastersRejoined } from "./checks/rejoin.js";
import { etcdHasThreeMembers, replacementsJoined } from "./checks/restore-checks.js";
import { victimsDown } from "./kill.js";
import { struckIn } from "./losses.js";
import { readMasters } from "./masters.js";
import { leftCachesStale, recoverFromOutage } from "./recovery.js";

const readRoles = ({ kube, journal }: Cluster): ReturnType<typeof readMasters> =>
  readMasters(kube, replacesMachines(outageOf(journal).plan));

export const outageLifecycle: Lifecycle = {
  keep: ({ outage }) => outage,
  concerns: hasOutage,
  witness: (journal) => outageOf(journal).survivor,
  revive: recoverFromOutage,

  begin({ cluster, evidence, monitor }) {
    const { victims } = outageOf(cluster.journal);
    for (const { name } of victims) monitor.enter("master", name, "Ready", "Info");
    evidence.add(async (gatherer) => {
      const { touches = [] } = outageOf(cluster.journal);
      const resources = new Map(touches.map(({ resource }) => [fullNameOf(resource), resource]));
      await Promise.all([...resources.values()].map((resource) => gatherer.gatherResource(resource, IDENTITY_ONLY)));
    });
    evidence.observed.victims = victims.map(({ name, nodeUid, machineName, machineUid }) => ({
      node: name,
      nodeUid,
      machine: machineName,
      machineUid,
    }));
  },

  damage(journal) {
    const struck = struckIn({ journal });
    return struck.length > 0 ? `the kill was sent to ${namesOf(struck)}` : undefined;
  },

  isSeenWhole(journal, judgement) {
    if (damageIn(journal).length === 0) return true;
    const hasPassed = ({ id }: { id: string }): boolean =>
      judgement?.verdict === "pass" && judgement.checks.some((check) => check.id === id && check.status === "pass");
    return (
      hasPassed(etcdHasThreeMembers) &&
      [replacementsJoined, mastersRejoined].some(hasPassed) &&
      !leftCachesStale({ journal })
    );
  },

  async healthProblems(cluster) {
    const { masters, problems } = await readRoles(cluster);
    const { survivor } = outageOf(cluster.journal);
    const witness = masters.find(({ nodeUid }) => nodeUid === survivor.nodeUid) ?? masters[0] ?? survivor;
    return [...problems, ...(await etcdProblems(cluster, { ...witness, etcd: survivor.etcd }))];
  },

  async describe(cluster) {
    const [roles, down] = await Promise.all([
      readRoles(cluster).catch(() => undefined),
      victimsDown(cluster, cluster.deadlines.silence).catch(() => []),
    ]);
    return [...(roles?.problems ?? []), ...(down.length > 0 ? [`down: ${namesOf(down)}`] : [])];
  },
};
