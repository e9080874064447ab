import { load, loadAll } from "js-yaml";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  APPROVER,
  MACHINE_NAMESPACE,
  MACHINE_ROLE_LABEL,
  MACHINE_SET_LABEL,
  OPERAND_NAMES,
  OVN_NAMESPACE,
} from "../../objects/names.js";
import { replacesHosts } from "../../config/lab-options.js";
import { collectionOf } from "../../objects/discovery.js";
import { at } from "../../objects/paths.js";
import { oldCsrUsagesWebhook } from "../openshift-nodes/csr-usages.js";
import { fitToRealNodes, SERVICE_OBJECTS, serviceProxy } from "../openshift-nodes/workloads.js";
import { tolerate, type Api } from "../shared/api.js";
import type { Manifest } from "../shared/spec.js";
import { addOnsOf, countOf } from "./add-ons.js";
import type { InstanceRequest } from "./cloud.js";
import type { World } from "./world.js";

interface CustomResource {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced?: boolean;
  shortNames?: string[];
  /** The part of a lab that it belongs to, where not every lab has it. */
  for?: string;
  /** What `kubectl get` shows: a JSON path for each heading. */
  columns?: Record<string, string>;
}

const NAMESPACES = [
  ...[APPROVER.namespace, MACHINE_NAMESPACE, OVN_NAMESPACE, "openshift-config-managed"],
  ...["machine-config-operator", ...OPERAND_NAMES].map((name) => `openshift-${name}`),
];

const readManifest = (world: World, file: string): string =>
  readFileSync(join(world.spec.fixtures, "manifests", file), "utf8");

export function loadManifests(world: World, file: string): Manifest[] {
  const manifests = loadAll(readManifest(world, file)) as Manifest[];
  return world.spec.nodePrograms ? fitToRealNodes(world.spec, manifests) : manifests;
}

/** What a simulated node's agent does by itself. */
function forRealNodes(world: World): Record<"foundation" | "contents", Manifest[]> {
  const { spec, flavor, pki } = world;
  if (!spec.nodePrograms) return { foundation: [], contents: [] };
  const hasSdn = flavor.networkType === "OpenShiftSDN";
  return {
    foundation: [
      ...["openshift-dns", ...(hasSdn ? ["openshift-sdn"] : [])].map(namespaceObject),
      ...(flavor.hasOldCsrUsages ? [oldCsrUsagesWebhook(pki)] : []),
    ],
    contents: [
      ...loadManifests(world, "dns.yaml"),
      ...SERVICE_OBJECTS,
      ...(hasSdn ? serviceProxy(spec, "openshift-sdn", "sdn") : []),
    ],
  };
}

const namespaceObject = (name: string): Manifest => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } });

function crdOf(
  { group, version, kind, plural, namespaced, shortNames, columns = {} }: CustomResource,
  alsoServed: string[] = [],
): Manifest {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const printed = Object.entries(columns).map(([name, jsonPath]) => ({ name, jsonPath, type: "string" }));
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: namespaced ? "Namespaced" : "Cluster",
      names: { kind, plural, shortNames },
      versions: [version, ...alsoServed].map((name) => ({
        name,
        served: true,
        storage: name === version,
        schema,
        subresources: { status: {} },
        additionalPrinterColumns: printed,
      })),
    },
  };
}

function customResources(world: World): Manifest[] {
  const { flavor, spec } = world;
  const parts = [
    ...spec.options.suites,
    flavor.hasControlPlaneMachineSet && "control-plane-machine-set",
    countOf(spec, "workers") > 0 && (flavor.workersFromClusterApi ? "cluster-api" : "machine-sets"),
  ];
  const all = load(readManifest(world, "custom-resources.yaml")) as CustomResource[];
  // That set makes v1 its group's preferred version. A newer approver looks for Machines there, unless it is given a
  // flag that older ones reject.
  const isAlsoV1 = ({ group, kind }: CustomResource): boolean =>
    flavor.hasControlPlaneMachineSet && group === "machine.openshift.io" && kind === "Machine";
  return all.filter((one) => !one.for || parts.includes(one.for)).map((one) => crdOf(one, isAlsoV1(one) ? ["v1"] : []));
}

export function machineObject(
  world: World,
  { machineName: name, role, zone, providerID }: InstanceRequest & { providerID?: string },
  moreLabels: Record<string, string> = {},
): Manifest {
  const labels = {
    "machine.openshift.io/cluster-api-cluster": world.clusterName,
    [MACHINE_ROLE_LABEL]: role,
    ...moreLabels,
  };
  const value = world.spec.options.platform === "aws" ? { placement: { availabilityZone: zone } } : { zone };
  return {
    apiVersion: "machine.openshift.io/v1beta1",
    kind: "Machine",
    metadata: { name, namespace: MACHINE_NAMESPACE, labels },
    spec: { providerID, providerSpec: { value } },
  };
}

const workerSetOf = ({ zone }: InstanceRequest): string => `worker-${zone}`;

function workerSet(world: World, worker: InstanceRequest, replicas: number): Manifest {
  const name = workerSetOf(worker);
  const type = world.flavor.workersFromClusterApi
    ? { apiVersion: "cluster.x-k8s.io/v1beta1", kind: "MachineDeployment" }
    : { apiVersion: "machine.openshift.io/v1beta1", kind: "MachineSet" };
  const matchLabels = {
    [world.flavor.workersFromClusterApi ? "cluster.x-k8s.io/deployment-name" : MACHINE_SET_LABEL]: name,
  };
  const request = { machineName: name, role: worker.role, zone: worker.zone };
  const { metadata, spec } = machineObject(world, request, matchLabels);
  return {
    ...type,
    metadata: { name, namespace: MACHINE_NAMESPACE },
    spec: { replicas, selector: { matchLabels }, template: { metadata: { labels: metadata.labels }, spec } },
  };
}

export function controlPlaneMachineSet(state: "Active" | "Inactive"): Manifest {
  return {
    apiVersion: "machine.openshift.io/v1",
    kind: "ControlPlaneMachineSet",
    metadata: { name: "cluster", namespace: MACHINE_NAMESPACE },
    spec: { state, replicas: 3, strategy: { type: "RollingUpdate" } },
  };
}

function configuration({ spec, flavor, clusterName, pki }: World): Manifest[] {
  const platform = { aws: "AWS", gcp: "GCP", none: "None", baremetal: "BareMetal" }[spec.options.platform];
  const config = (kind: string, name: string, status: object): Manifest => {
    return { apiVersion: "config.openshift.io/v1", kind, metadata: { name }, spec: {}, status };
  };
  return [
    config("ClusterVersion", "version", { desired: { version: flavor.version } }),
    config("Network", "cluster", { networkType: flavor.networkType }),
    config("Infrastructure", "cluster", {
      infrastructureName: clusterName,
      platform,
      platformStatus: { type: platform },
      controlPlaneTopology: "HighlyAvailable",
    }),
    ...["Etcd", "KubeAPIServer", "KubeControllerManager", "KubeScheduler"].map((kind) => {
      return { apiVersion: "operator.openshift.io/v1", kind, metadata: { name: "cluster" }, spec: {} };
    }),
    {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { namespace: "openshift-config-managed", name: "csr-controller-ca" },
      data: { "ca-bundle.crt": pki.kube.pair.cert },
    },
  ];
}

/** Every kind here makes its plural with an s. */
function homeOf({ apiVersion = "", kind = "", metadata }: Manifest): string {
  return collectionOf({ apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced: true }, metadata.namespace);
}

/** Harmless to repeat. */
export async function createObject(api: Api, manifest: Manifest): Promise<void> {
  const collection = homeOf(manifest);
  const isCustom = /\.(openshift|x-k8s|medik8s)\.io\//.test(manifest.apiVersion ?? "");
  await (isCustom
    ? api.apply(at(collection, manifest.metadata.name), manifest)
    : api.create(collection, manifest).catch(tolerate(409)));
  if (manifest.status) await api.patch(`${collection}/${manifest.metadata.name}/status`, { status: manifest.status });
}

/** The objects of a freshly installed cluster, in stages that depend on those before. */
export function installation(world: World): Record<"foundation" | "contents", Manifest[]> {
  const { flavor, spec, cloud } = world;
  const addOns = addOnsOf(spec);
  const hasMachines = spec.options.platform !== "none";
  const files = flavor.manifests.filter((file) => hasMachines || file !== "machine-api.yaml");
  const workloads = [...files, ...addOns.map(({ manifest }) => manifest)].flatMap((file) => loadManifests(world, file));
  const forNodes = loadManifests(world, "bootstrap.yaml");
  if (spec.options.flavor === "kops") return { foundation: forNodes, contents: workloads };

  const namespaces = [...NAMESPACES, ...addOns.map(({ namespace }) => namespace)].map(namespaceObject);
  const real = forRealNodes(world);
  const workers = cloud.instances.filter(({ role }) => role === "worker");
  const machines = [
    ...cloud.instances.filter(({ role }) => role === "master").map((master) => machineObject(world, master)),
    ...workers.map((worker) => machineObject(world, worker, { [MACHINE_SET_LABEL]: workerSetOf(worker) })),
  ];
  const operators = [...OPERAND_NAMES, "network", "machine-api"].map((name) => {
    return { apiVersion: "config.openshift.io/v1", kind: "ClusterOperator", metadata: { name } };
  });
  // No controller runs before these are all there, so none makes a second Machine for a set.
  const sets = [
    ...(flavor.hasControlPlaneMachineSet && replacesHosts(spec.options) ? [controlPlaneMachineSet("Active")] : []),
    ...workers.flatMap((worker) => {
      const peers = workers.filter(({ zone }) => zone === worker.zone);
      return worker === peers[0] ? [workerSet(world, worker, peers.length)] : [];
    }),
  ];
  return {
    foundation: [...forNodes, ...customResources(world), ...namespaces, ...real.foundation],
    contents: [
      ...workloads,
      ...real.contents,
      ...configuration(world),
      ...operators,
      ...(hasMachines ? [...machines, ...sets] : []),
    ],
  };
}
