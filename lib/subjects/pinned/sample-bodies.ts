// The least that the API server accepts of each built-in kind. Samples of one name refer to each other, so that
// together they make a route, a DNS name and a target. None starts a process.
import type { KubeObject } from "../../objects/types.js";

/** The kinds that nothing acts on outside the cluster, and that the drill may therefore make on any. */
export const INERT = [
  "configmaps",
  "secrets",
  "serviceaccounts",
  "services",
  "endpoints",
  "endpointslices.discovery.k8s.io",
];

/** Set aside for documentation, so that it leads nowhere. */
const ADDRESS = "192.0.2.1";
const PORT = { name: "http", port: 80 };

export function bodyOf(resource: string, name: string): Partial<KubeObject> {
  const labels = { "quorum-drill/sample": name };
  const selector = { matchLabels: labels };
  const pod = { nodeSelector: labels, containers: [{ name: "sample", image: "sample.invalid/none" }] };
  const template = { metadata: { labels }, spec: pod };
  const backend = { service: { name, port: { number: PORT.port } } };
  const route = { host: `${name}.invalid`, http: { paths: [{ path: "/", pathType: "Prefix", backend }] } };
  const idle = { spec: { replicas: 0, selector, template } };
  const job = { suspend: true, template: { spec: { ...pod, restartPolicy: "Never" } } };
  const bodies: Record<string, object> = {
    services: { spec: { ports: [PORT] } },
    endpoints: {
      metadata: { labels: { "endpointslice.kubernetes.io/skip-mirror": "true" } },
      subsets: [{ addresses: [{ ip: ADDRESS }], ports: [PORT] }],
    },
    "endpointslices.discovery.k8s.io": {
      metadata: { labels: { "kubernetes.io/service-name": name } },
      addressType: "IPv4",
      endpoints: [{ addresses: [ADDRESS], conditions: { ready: true } }],
      ports: [PORT],
    },
    "ingresses.networking.k8s.io": { spec: { rules: [route] } },
    "ingressclasses.networking.k8s.io": { spec: { controller: "sample.invalid/none" } },
    "networkpolicies.networking.k8s.io": { spec: { podSelector: selector } },
    "poddisruptionbudgets.policy": { spec: { selector } },
    persistentvolumeclaims: {
      spec: { storageClassName: "", accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } },
    },
    pods: { spec: pod },
    "deployments.apps": idle,
    "replicasets.apps": idle,
    "statefulsets.apps": { spec: { ...idle.spec, serviceName: name } },
    "daemonsets.apps": { spec: { selector, template } },
    "controllerrevisions.apps": { data: {}, revision: 1 },
    "jobs.batch": { spec: job },
    "cronjobs.batch": { spec: { schedule: "0 0 1 1 *", suspend: true, jobTemplate: { spec: job } } },
  };
  return bodies[resource] ?? {};
}
