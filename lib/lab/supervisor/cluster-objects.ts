import { load, loadAll } from "js-yaml";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { APPROVER, MACHINE_NAMESPACE, MACHINE_ROLE_LABEL, OPERANDS, OVN_NAMESPACE } from "../../objects/names.js";
import type { KubeObject } from "../../objects/types.js";
import { tolerate, type Api } from "../shared/api.js";
import type { World } from "./world.js";

export type Manifest = KubeObject & Record<string, unknown>;

interface CustomResource {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced?: boolean;
  shortNames?: string[];
  /** What `kubectl get` shows: a JSON path for each heading. */
  columns?: Record<string, string>;
}

const NAMESPACES = [
  ...[APPROVER.namespace, MACHINE_NAMESPACE, OVN_NAMESPACE, "openshift-config-managed"],
  ...["machine-config-operator", ...Object.keys(OPERANDS)].map((name) => `openshift-${name}`),
];

const readManifest = (world: World, file: string): string =>
  readFileSync(join(world.spec.fixtures, "manifests", file), "utf8");

export const loadManifests = (world: World, file: string): Manifest[] =>
  loadAll(readManifest(world, file)) as Manifest[];

function crdOf(
  { group, version, kind, plural, namespaced, shortNames, columns = {} }: CustomResource,
  alsoServed: string[] = [],
): Manifest {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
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
        additionalPrinterColumns: Object.entries(columns).map(([name, jsonPath]) => ({
          name,
          jsonPath,
          type: "string",
        })),
      })),
    },
  };
}

function customResources(world: World): Manifest[] {
  const all = load(readManifest(world, "custom-resources.yaml")) as CustomResource[];
  if (!world.flavor.hasControlPlaneMachineSet) {
    return all.filter(({ kind }) => kind !== "ControlPlaneMachineSet").map((one) => crdOf(one));
  }
  // That kind makes v1 the group's preferred version. A newer approver looks for Machines there, unless it is given a
  // flag that older ones reject.
  return all.map((one) => crdOf(one, one.kind === "Machine" ? ["v1"] : []));
}

export function masterMachine(world: World, name: string, zone: string, providerID?: string): Manifest {
  const labels = { "machine.openshift.io/cluster-api-cluster": world.clusterName, [MACHINE_ROLE_LABEL]: "master" };
  const value = world.spec.options.platform === "aws" ? { placement: { availabilityZone: zone } } : { zone };
  return {
    apiVersion: "machine.openshift.io/v1beta1",
    kind: "Machine",
    metadata: { name, namespace: MACHINE_NAMESPACE, labels },
    spec: { providerID, providerSpec: { value } },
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
  const platform = spec.options.platform.toUpperCase();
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
function collectionOf({ apiVersion = "", kind = "", metadata }: Manifest): string {
  const group = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
  return `${group}${metadata.namespace ? `/namespaces/${metadata.namespace}` : ""}/${kind.toLowerCase()}s`;
}

/** Harmless to repeat. */
export async function createObject(api: Api, manifest: Manifest): Promise<void> {
  const collection = collectionOf(manifest);
  await api.create(collection, manifest).catch(tolerate(409));
  if (manifest.status) await api.patch(`${collection}/${manifest.metadata.name}/status`, { status: manifest.status });
}

/** The objects of a freshly installed cluster, in stages that depend on those before. */
export function installation(world: World): Record<"foundation" | "contents" | "machineSet", Manifest[]> {
  const crds = customResources(world);
  const namespaces = NAMESPACES.map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } }));
  const workloads = ["cluster.yaml", "approver.yaml", ...world.flavor.manifests].flatMap((file) =>
    loadManifests(world, file),
  );
  const machines = world.cloud.instances.map((one) => masterMachine(world, one.machineName, one.zone, one.providerID));
  const operators = [...Object.keys(OPERANDS), "network", "machine-api"].map((name) => {
    return { apiVersion: "config.openshift.io/v1", kind: "ClusterOperator", metadata: { name } };
  });
  const machineSet = world.flavor.hasControlPlaneMachineSet ? [controlPlaneMachineSet("Active")] : [];
  return {
    foundation: [...crds, ...namespaces],
    contents: [...workloads, ...configuration(world), ...machines, ...operators],
    machineSet,
  };
}
