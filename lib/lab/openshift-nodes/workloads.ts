// What the lab's own workloads need to run on real nodes, and the ones that only real nodes have.
import { OVN_NAMESPACE } from "../../objects/names.js";
import type { Container } from "../../objects/types.js";
import { imageOf } from "../real/images.js";
import { withLabImage } from "../real/workload.js";
import {
  API_PORT,
  DNS_ADDRESS,
  GATEWAY,
  imageKey,
  OVN_PROXY_CONTAINER,
  type LabSpec,
  type Manifest,
} from "../shared/spec.js";
import { KUBE_PROXY_CONFIG } from "./kubelet.js";

interface Workload extends Manifest {
  spec?: { template?: { spec: { containers: Container[] } } };
}

/** As OpenShift's own operators, these go to the API's load balancer, and so need no service proxy. */
const VIA_BALANCER = [
  { name: "KUBERNETES_SERVICE_HOST", value: GATEWAY },
  { name: "KUBERNETES_SERVICE_PORT", value: String(API_PORT) },
];

/** The lab's manifests name images that a simulated node does not need to have. */
export function fitToRealNodes(spec: LabSpec, manifests: Manifest[]): Manifest[] {
  return manifests.flatMap((manifest: Workload) => {
    const { metadata, spec: { template } = {} } = manifest;
    if (!template) return [manifest];
    // It is the node's network pod that proxies Services, so the OVN repair restarts the proxy, as on OpenShift.
    if (metadata.name === "ovnkube-node") return serviceProxy(spec, OVN_NAMESPACE, metadata.name, OVN_PROXY_CONTAINER);
    const containers = template.spec.containers.map((one) => fitContainer(spec, metadata.namespace, one));
    // As process 1, a program without a handler for SIGTERM would outlast its grace period.
    const pod = { hostNetwork: true, ...template.spec, shareProcessNamespace: true, containers };
    return [{ ...manifest, spec: { ...manifest.spec, template: { ...template, spec: pod } } }];
  });
}

function fitContainer(spec: LabSpec, namespace: string | undefined, container: Container): object {
  const fitted =
    container.image === "lab/coredns"
      ? { ...container, image: imageOf(spec, "coredns"), imagePullPolicy: "Never" }
      : withLabImage(container, imageKey(namespace, container.name), spec.images);
  return { ...fitted, env: [...(container.env ?? []), ...VIA_BALANCER] };
}

export function serviceProxy(spec: LabSpec, namespace: string, name: string, containerName = name): Manifest[] {
  const container = {
    name: containerName,
    image: imageOf(spec, "kube-proxy"),
    imagePullPolicy: "Never",
    command: ["kube-proxy", `--config=${KUBE_PROXY_CONFIG}`],
    env: VIA_BALANCER,
    securityContext: { privileged: true },
    volumeMounts: [{ name: "config", mountPath: KUBE_PROXY_CONFIG, readOnly: true }],
  };
  const pod = {
    serviceAccountName: "kube-proxy",
    hostNetwork: true,
    shareProcessNamespace: true,
    tolerations: [{ operator: "Exists" }],
    containers: [container],
    volumes: [{ name: "config", hostPath: { path: KUBE_PROXY_CONFIG } }],
  };
  const labels = { app: name };
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace, name: "kube-proxy" } },
    {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRoleBinding",
      metadata: { name: "kube-proxy" },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "system:node-proxier" },
      subjects: [{ kind: "ServiceAccount", namespace, name: "kube-proxy" }],
    },
    {
      apiVersion: "apps/v1",
      kind: "DaemonSet",
      metadata: { namespace, name },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
    },
  ];
}

export const SERVICE_OBJECTS: Manifest[] = [
  // The in-cluster API address leads to the load balancer too, which refuses until an API server is ready and warm.
  {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { namespace: "default", name: "kubernetes", labels: { "kubernetes.io/service-name": "kubernetes" } },
    addressType: "IPv4",
    ports: [{ name: "https", port: API_PORT }],
    endpoints: [{ addresses: [GATEWAY] }],
  },
  {
    apiVersion: "v1",
    kind: "Service",
    metadata: { namespace: "openshift-dns", name: "dns-default" },
    spec: {
      clusterIP: DNS_ADDRESS,
      selector: { app: "dns-default" },
      ports: ["UDP", "TCP"].map((protocol) => ({ name: protocol.toLowerCase(), protocol, port: 53, targetPort: 5353 })),
    },
  },
];
