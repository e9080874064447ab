import type { Operand } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import { isMasterNode, nameOf } from "../../objects/read.js";
import { API_READY_FLAG } from "../shared/spec.js";
import { ETCD_MANIFEST, installEtcd, manifestOf } from "../supervisor/control-plane.js";
import type { Host } from "../supervisor/host.js";
import type { World } from "../supervisor/world.js";
import { runsRestorePod, type Aftermath } from "./aftermath.js";
import { addressOf, type EtcdMembership, type Member } from "./etcd-membership.js";
import { holds, type Operator, type View } from "./view.js";

export interface RolloutInput {
  view: View;
  members: Member[];
  membership: EtcdMembership;
  aftermath: Aftermath;
  /** The etcd operator rolls nothing out without fault tolerance, unless its guard is off. */
  withheld: boolean;
}

/**
 * One static pod operator. A redeployment is a new revision number; the only process that it really restarts is the
 * restore pod. Returns whether every master is at the latest revision.
 */
export async function reconcileRollout(
  world: World,
  operand: Operand,
  operator: Operator,
  input: RolloutInput,
): Promise<boolean> {
  const { view, members, membership, aftermath, withheld } = input;
  const frozen = operand === "etcd" && withheld;
  let { latestAvailableRevision = 1, deployedReason = "" } = operator.status ?? {};
  const reason = operator.spec?.forceRedeploymentReason ?? "";
  if (reason !== deployedReason && !frozen) {
    [latestAvailableRevision, deployedReason] = [latestAvailableRevision + 1, reason];
    aftermath.awaitingRedeploy.delete(operand);
  }

  const voters = members.filter(({ isLearner }) => !isLearner);
  const restored = view.masters.find(runsRestorePod);
  // With two voters this stops etcd, as a real rollout does with the guard off. A real kubelet would take seconds over
  // that, so there it waits until the other masters can serve meanwhile.
  const isStarting = (host: Host): boolean => host.has(manifestOf("kube-apiserver")) && !host.has(API_READY_FLAG);
  const enoughVoters = world.spec.nodePrograms
    ? voters.length >= 3 && !view.masters.some(isStarting)
    : voters.length >= 2;
  if (operand === "etcd" && restored && enoughVoters && !frozen && !aftermath.awaitingRedeploy.has("etcd")) {
    await membership.takeLeadershipFrom(restored, members);
    const initialCluster = voters.map(({ name, peerURLs }) => `${name}=${peerURLs[0]}`);
    installEtcd(restored, initialCluster, "existing");
  }

  const isCurrent = (host: Host): boolean =>
    operand === "etcd"
      ? voters.some((member) => addressOf(member) === host.address) &&
        host.has(ETCD_MANIFEST) &&
        aftermath.hasLeftRestorePod(host)
      : host.has(API_READY_FLAG) && host.has(manifestOf(operand));
  const current = view.masters.filter(isCurrent).map(({ name }) => name);
  const revisionOn = (nodeName: string): number => (current.includes(nodeName) ? latestAvailableRevision : 0);
  const masterNames = view.nodes.filter(isMasterNode).map(nameOf);
  const nodeStatuses = masterNames.map((nodeName) => ({ nodeName, currentRevision: revisionOn(nodeName) }));
  const complete = current.length >= 3 && current.length === nodeStatuses.length;
  const progressing = complete
    ? { status: "False", reason: "AllNodesAtLatestRevision" }
    : { status: "True", reason: "Installing" };
  const status = {
    latestAvailableRevision,
    deployedReason,
    nodeStatuses,
    conditions: [{ type: "NodeInstallerProgressing", ...progressing }],
  };
  if (!holds(operator.status, status)) await world.api.patch(`${paths.operator(operand)}/status`, { status });
  return complete;
}
