// The pods, Services and Deployments by which a drill sees whether a cluster works. None of them pulls an image.
import { isIPv6 } from "node:net";
import type { SshHost } from "../../access/ssh.js";
import { outageOf } from "../../cluster/outage.js";
import { createOrGet, deleteForGood } from "../../engine/api-operations.js";
import { runOn, unlessDry, type Access, type Cluster } from "../../engine/cluster.js";
import { defineChange, perform } from "../../engine/operation.js";
import { MASTER_TOLERATIONS } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import type { KubeObject, Service } from "../../objects/types.js";
import { NoVerdictError } from "../../support/errors.js";
import { asRoot } from "../../support/shell.js";

export const PROBE_NAMESPACE = "default";
export const PROBE_LABEL = "quorum-drill/probe";

export const PROBE_PATHS = {
  pods: paths.pods(PROBE_NAMESPACE),
  deployments: paths.deployments(PROBE_NAMESPACE),
  replicaSets: `/apis/apps/v1/namespaces/${PROBE_NAMESPACE}/replicasets`,
  services: paths.core(PROBE_NAMESPACE, "services"),
  endpoints: paths.core(PROBE_NAMESPACE, "endpoints"),
  slices: `/apis/discovery.k8s.io/v1/namespaces/${PROBE_NAMESPACE}/endpointslices`,
};

/** Every node has the image of its pods' sandboxes. CRI-O's has no telling name, and its configuration says which it is. */
const FIND_IMAGE = `grep -rhsE '^ *pause_image *=' /etc/crio/crio.conf /etc/crio/crio.conf.d | tail -n 1 | cut -d '"' -f 2 | grep . ||
crictl images | awk '$1 ~ /\\/pause(-[a-z0-9]+)?$/ && $2 != "<none>" { image = $1 ":" $2 } END { print image }'`;

export interface ProbedHost extends SshHost {
  image: string;
}

export async function withSandboxImage(access: Access, host: SshHost): Promise<ProbedHost> {
  const output = await unlessDry(access, () => runOn(access, host, asRoot(FIND_IMAGE)), "pause");
  const image = output.trim().split("\n").at(-1);
  if (image) return { ...host, image };
  throw new NoVerdictError(
    `${host.name} shows no sandbox image, which the drill's test pods run so that they pull nothing`,
    "Check that `crictl images` lists a pause image there.",
  );
}

/** One undo serves every probe of a run, which are known by their label. */
export const probeObject = defineChange<{ runId: string }>({
  name: "probes",
  undone: "last",
  describe: ({ runId }) =>
    `CREATE pods, Services and Deployments in ${PROBE_NAMESPACE}, with the label ${PROBE_LABEL}=${runId}`,
  describeUndo: ({ runId }) => `DELETE all in ${PROBE_NAMESPACE} with the label ${PROBE_LABEL}=${runId}`,
  // Owners first, and their dependants too: the garbage collector may be one of the components that failed.
  async undo(cluster, { runId }) {
    const { deployments, replicaSets, pods, services, endpoints, slices } = PROBE_PATHS;
    for (const collection of [deployments, replicaSets, pods, services, endpoints, slices]) {
      const query = { labelSelector: `${PROBE_LABEL}=${runId}` };
      const { items = [] } = (await cluster.kube.listIfServed<KubeObject>(collection, query)) ?? {};
      await Promise.all(
        items.map(({ metadata }) => deleteForGood(cluster, at(collection, metadata.name), metadata.uid)),
      );
    }
  },
});

function create<T extends KubeObject>(
  cluster: Cluster,
  collection: string,
  object: KubeObject & Record<string, unknown>,
): Promise<T> {
  const { kube, journal } = cluster;
  const { runId } = journal.data;
  const metadata = { ...object.metadata, labels: { ...object.metadata.labels, [PROBE_LABEL]: runId } };
  const apply = async (): Promise<T> => {
    const found = await createOrGet<T>(kube, collection, { ...object, metadata });
    if (found) return found;
    throw new NoVerdictError(`${at(collection, metadata.name)} was deleted as soon as it was made`);
  };
  return perform(cluster, { ...probeObject, apply, assume: () => object as T }, { runId });
}

/** It meets the strictest Pod Security Standard. */
const podSpecOf = (image: string): object => ({
  automountServiceAccountToken: false,
  enableServiceLinks: false,
  terminationGracePeriodSeconds: 0,
  securityContext: { runAsNonRoot: true, runAsUser: 65535, seccompProfile: { type: "RuntimeDefault" } },
  containers: [
    {
      name: "probe",
      image,
      imagePullPolicy: "Never",
      securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
    },
  ],
});

export const createPod = (cluster: Cluster, name: string, nodeName: string, image: string): Promise<KubeObject> =>
  create(cluster, PROBE_PATHS.pods, {
    metadata: { name },
    spec: { ...podSpecOf(image), nodeName, tolerations: [{ operator: "Exists" }] },
  });

export function createDeployment(cluster: Cluster, name: string, image: string): Promise<KubeObject> {
  const labels = { app: name, [PROBE_LABEL]: cluster.journal.data.runId };
  const template = { metadata: { labels }, spec: { ...podSpecOf(image), tolerations: MASTER_TOLERATIONS } };
  return create(cluster, PROBE_PATHS.deployments, {
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template },
  });
}

/**
 * It leads to the survivor's API server, which every node can reach, so it needs no pod that serves. The drill writes
 * its endpoints, so only the service proxy has a part in it. Older proxies read Endpoints, and newer ones slices.
 * Returns the Service and the last of its objects to be written.
 */
export async function createService(
  cluster: Cluster,
  name: string,
  port: number,
): Promise<{ service: Service; last: KubeObject }> {
  const { layout, internalAddresses, address } = outageOf(cluster.journal).survivor;
  const ip = layout?.apiAddress ?? internalAddresses[0] ?? address;
  const family = isIPv6(ip) ? "IPv6" : "IPv4";
  const ports = [{ name: "probe", protocol: "TCP", port: Number(layout?.apiPort ?? 6443) }];
  const service = await create<Service>(cluster, PROBE_PATHS.services, {
    metadata: { name },
    spec: { ipFamilies: [family], ports: [{ name: "probe", port }] },
  });
  await create(cluster, PROBE_PATHS.endpoints, {
    metadata: { name, labels: { "endpointslice.kubernetes.io/skip-mirror": "true" } },
    subsets: [{ addresses: [{ ip }], ports }],
  });
  const last = await create(cluster, PROBE_PATHS.slices, {
    metadata: { name, labels: { "kubernetes.io/service-name": name } },
    addressType: family,
    endpoints: [{ addresses: [ip] }],
    ports,
  });
  return { service, last };
}
