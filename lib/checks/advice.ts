import type { PinnedRecord } from "../snapshot/drill-record.js";
import { clientOf, kubectl, oc, type Advice } from "../support/advice.js";

export const SERVER_CACHE: Advice = {
  inference:
    "The API server's own cache disagrees with etcd, which happens when it keeps running through a restore. " +
    "Its clients are not at fault, and restarting them alone will not help.",
  remedy: (_, distribution = "openshift") =>
    distribution !== "openshift"
      ? kubectl("-n", "kube-system", "get", "pods", "-o", "wide")
      : `oc patch kubeapiserver cluster --type=merge -p '{"spec":{"forceRedeploymentReason":"stale-cache-'"$(date +%s)"'"}}'`,
};

/** For clients other than the approver. */
export const STALE_CLIENTS: Advice = {
  inference:
    "A restore moved etcd's revision backwards, and these clients resumed their watches from the old, higher " +
    "revision. Restart each one, so that it relists and sees what it missed.",
  remedy: (names, distribution) =>
    names("user")
      .flatMap((user) => restartOf(user, clientOf(distribution)))
      .join(" && ") || clientOf(distribution)("get", "pods", "-A", "-o", "wide"),
};

/** Nothing for a client that is no pod. */
function restartOf(user: string, client: typeof oc): string[] {
  const [, namespace, account] = /^system:serviceaccount:([^:]+):(.+)/.exec(user) ?? [];
  if (namespace)
    return [client("-n", namespace, "delete", "pod", `--field-selector=spec.serviceAccountName=${account}`)];
  const [, home, pod] = /^pod\/([^/]+)\/([^/]+)/.exec(user) ?? [];
  return home ? [client("-n", home, "delete", `pod/${pod}`)] : [];
}

export function pinnedAdvice({ name, kind = "Deployment" }: PinnedRecord, distribution = "openshift"): Advice {
  const [namespace = "", ...rest] = name.split("/");
  const client = clientOf(distribution);
  return {
    inference:
      `The restore moved etcd's revision backwards, and ${name} resumed its watch from the old, higher revision. ` +
      "Its cache is wrong until it relists. Restart it to force a relist. To prevent this, bump the revision in the restore, or make the " +
      "controller relist after a lost connection: see docs/fixing-stale-watches.md in this package.",
    remedy: () => client("-n", namespace, "rollout", "restart", `${kind.toLowerCase()}/${rest.at(-1)}`),
  };
}
