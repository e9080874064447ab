import { KubeError, type Kube } from "../access/kube.js";
import { APPROVER } from "../objects/names.js";
import { at, paths } from "../objects/paths.js";
import type { ClusterVersion, Deployment, Infrastructure, KubeObject, Node } from "../objects/types.js";
import { seconds } from "../support/duration.js";
import { readClockOffset } from "./clock.js";
import { distributionByEtcdPods, PROFILES } from "./distributions/profiles.js";
import type { DistributionName } from "./distributions/profile.js";

/** What is read once, before any change, and kept in the journal. */
export interface Facts {
  /** What `--confirm` must say. */
  name: string;
  /** Of the namespace kube-system. It outlives any restore. */
  uid: string;
  server: string;
  kubeconfigCluster: string;
  /** Absent where etcd is out of sight, as on a managed cluster. */
  distribution?: DistributionName;
  version?: string;
  kubernetesVersion?: string;
  /** Lower case, such as `aws`; empty where the cluster does not say. */
  platform: string;
  /** The login that the distribution gives the masters, where `KUBE_SSH_USER` does not say. */
  sshUser?: string;
  networkType?: string;
  approverImage?: string;
  /** How far the cluster's clock is ahead of this machine's. */
  clockOffsetMs?: number;
}

const FIRST_CONTACT_MS = seconds(3);
/** While etcd elects a leader no API server is ready, and a balancer that has none takes a connection and cuts it. */
const ELECTION_MS = seconds(20);
const CUT = ["ECONNRESET", "EPIPE"];

export const APPROVER_DEPLOYMENT = at(paths.deployments(APPROVER.namespace), APPROVER.deployment);

export async function readClusterUid(kube: Kube): Promise<string> {
  return (await kube.get<KubeObject>(at(paths.namespaces, "kube-system")))?.metadata.uid ?? "";
}

/** A server that is not there is reported within seconds. One that says it is unwell gets the usual patience. */
async function makeFirstContact(kube: Kube): Promise<string> {
  const requestTimeoutMs = Math.min(kube.options.requestTimeoutMs, seconds(10));
  const ask = (retryForMs: number): Promise<string> => readClusterUid(kube.with({ retryForMs, requestTimeoutMs }));
  return ask(0)
    .catch((error: unknown) => {
      // Counted from the failure: a balancer holds a call to an API server that waits for etcd, and only then cuts it.
      if (error instanceof KubeError && (error.status !== undefined || error.reason !== "Timeout"))
        return ask(CUT.includes(error.reason ?? "") ? ELECTION_MS : FIRST_CONTACT_MS);
      throw error;
    })
    .catch((error: unknown) => {
      if (error instanceof KubeError && (error.status ?? 0) >= 429) return readClusterUid(kube);
      throw error;
    });
}

export async function readFacts(kube: Kube): Promise<Facts> {
  const uid = await makeFirstContact(kube);
  const [infrastructure, version, network, approver, server, clockOffsetMs] = await Promise.all([
    kube.get<Infrastructure>(at(paths.infrastructures, "cluster")),
    kube.get<ClusterVersion>(at(paths.clusterVersions, "version")),
    kube.get<{ status?: { networkType?: string } }>(at(paths.networks, "cluster")),
    kube.get<Deployment>(APPROVER_DEPLOYMENT),
    kube.get<{ gitVersion?: string }>("/version"),
    readClockOffset(kube),
  ]);
  const { infrastructureName, platformStatus, platform } = infrastructure?.status ?? {};
  return {
    name: infrastructureName || kube.target.clusterName,
    uid,
    server: kube.target.server,
    kubeconfigCluster: kube.target.clusterName,
    ...(version
      ? {
          distribution: "openshift",
          version: version.status?.desired?.version,
          platform: (platformStatus?.type ?? platform ?? "").toLowerCase(),
        }
      : { version: server?.gitVersion, ...(await readPlainFacts(kube)) }),
    kubernetesVersion: server?.gitVersion,
    networkType: network?.status?.networkType,
    approverImage: approver?.spec?.template?.spec?.containers?.find(({ name }) => name === APPROVER.container)?.image,
    clockOffsetMs,
  };
}

async function readPlainFacts(kube: Kube): Promise<Pick<Facts, "distribution" | "platform" | "sshUser">> {
  const [distribution, nodes] = await Promise.all([
    distributionByEtcdPods(kube),
    // kops gives that label to its workers, whose system may differ from the masters'.
    kube.get<{ items: Node[] }>(paths.nodes, { limit: "1", labelSelector: "!node-role.kubernetes.io/node" }),
  ]);
  const provider = /^\w+(?=:)/.exec(nodes?.items[0]?.spec?.providerID ?? "")?.[0] ?? "";
  const sshUser = distribution && PROFILES[distribution].sshUserOf?.(nodes?.items[0]?.status?.nodeInfo?.osImage ?? "");
  return { distribution, sshUser, platform: provider === "gce" ? "gcp" : provider };
}
