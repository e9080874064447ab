import { oc, type Advice } from "../support/advice.js";

export const SERVER_CACHE: Advice = {
  inference:
    "The API server's own cache disagrees with etcd, as it does when it outlives a restore. " +
    "Its clients are not at fault, and restarting them alone will not help.",
  remedy: () =>
    `oc patch kubeapiserver cluster --type=merge -p '{"spec":{"forceRedeploymentReason":"stale-cache-'"$(date +%s)"'"}}'`,
};

/** For a client other than the approver. */
export function staleClientAdvice(user: string): Advice {
  const namespace = /^(?:system:serviceaccount:|pod\/)([^:/]+)/.exec(user)?.[1];
  return {
    inference:
      "A restore moved etcd's revision backwards, and these clients resumed their watches from the old, higher " +
      "revision. Each needs a restart to learn of what it missed.",
    remedy: () =>
      namespace ? oc("-n", namespace, "rollout", "restart", "deployment") : oc("get", "pods", "-A", "-o", "wide"),
  };
}
