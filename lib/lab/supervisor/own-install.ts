// Installs what `--lab-apply` names in a lab that is healthy. What the cluster rejects is the user's to mend: a refusal.
import { isWorkload, namespaceOf, readManifests, type OwnManifest } from "../../config/manifests.js";
import { collectionOf, groupOf, resourceOfKind, versionPath, type ResourceList } from "../../objects/discovery.js";
import { at, paths } from "../../objects/paths.js";
import { conditionOf, isReady } from "../../objects/read.js";
import type { Pod, Workload } from "../../objects/types.js";
import { RefusedError } from "../../support/errors.js";
import { notYet, type NotYet } from "../../support/wait.js";
import { ApiError, tolerate, type Api } from "../shared/api.js";
import { imagesFor } from "../shared/images.js";
import { WORKLOAD_ANNOTATION } from "../shared/spec.js";
import { fitToLab, isWebhookConfiguration, titleOf } from "./own-manifests.js";
import type { World } from "./world.js";

/** Polls until the probe gives no `NotYet`. Of its errors, only a refusal ends the wait. */
type Stage = (what: string, probe: () => Promise<NotYet | undefined>) => Promise<void>;

interface Definition {
  spec?: { group?: string; names?: { kind?: string }; versions?: { name?: string; served?: boolean }[] };
}

interface PodEvent {
  involvedObject: { uid?: string };
  message: string;
}

export async function installOwn({ api, spec }: World, stage: Stage, warn: (text: string) => void): Promise<void> {
  const { options, nodePrograms, bundles } = spec;
  const lab = { binaries: options.binaries, images: nodePrograms && imagesFor(options, bundles) };
  const manifests = fitToLab(readManifests(options.manifests ?? []), lab, warn);
  const workloads = manifests.filter(({ object }) => isWorkload(object));
  const webhooks = manifests.filter(({ object }) => isWebhookConfiguration(object));
  const install = (manifest: OwnManifest): Promise<void> =>
    stage(titleOf(manifest.object), () => apply(api, manifest, isDefinedIn(manifests, manifest), warn));
  for (const manifest of manifests.filter((one) => !webhooks.includes(one))) await install(manifest);
  for (const workload of workloads) await stage(`the pods of ${titleOf(workload.object)}`, () => runs(api, workload));
  // Only now, since a webhook may be asked about the pods that are to serve it.
  for (const webhook of webhooks) await install(webhook);
}

function isDefinedIn(manifests: OwnManifest[], { object: { apiVersion, kind } }: OwnManifest): boolean {
  return manifests.some(({ object }) => {
    const { spec } = (object.kind === "CustomResourceDefinition" ? object : {}) as Definition;
    const serves = spec?.versions?.some(({ name, served }) => served && apiVersion === `${spec.group}/${name}`);
    return serves && spec?.names?.kind === kind;
  });
}

async function apply(
  api: Api,
  { file, object }: OwnManifest,
  isDefined: boolean,
  warn: (text: string) => void,
): Promise<NotYet | undefined> {
  const { apiVersion, kind, metadata } = object;
  const resource = resourceOfKind(await api.get<ResourceList>(versionPath(apiVersion)), kind);
  if (!resource && isDefined) return notYet(`${apiVersion} is not served yet`);
  if (!resource) {
    // A whole API that the lab lacks, such as Prometheus's, is no mistake in the file.
    if (!(await api.get(`/apis/${groupOf(apiVersion)}`))) {
      return void warn(`${titleOf(object)} is left out: the lab has no API ${apiVersion}`);
    }
    throw new RefusedError(
      `--lab-apply ${file} holds a ${kind} of ${apiVersion}, which the lab does not serve`,
      "Correct its kind or apiVersion, or apply its CustomResourceDefinition too.",
    );
  }

  const namespace = resource.namespaced ? namespaceOf(object) : undefined;
  try {
    if (namespace) await api.create(paths.namespaces, { metadata: { name: namespace } }).catch(tolerate(409));
    // The ReplicaSet would otherwise report a failure that passes.
    if (isWorkload(object) && !(await api.get(at(paths.core(namespaceOf(object), "serviceaccounts"), "default")))) {
      return notYet(`the namespace ${namespace} has no service account yet`);
    }
    const path = at(collectionOf(resource, namespace), metadata.name);
    await api.apply(path, { ...object, metadata: { ...metadata, namespace } });
    return undefined;
  } catch (error) {
    const isRejection =
      error instanceof ApiError && ([400, 403, 422].includes(error.status) || error.message.includes("typed patch"));
    if (!isRejection) throw error;
    const why = kind === "Secret" ? "its reason may quote the data, and is not shown" : error.message;
    throw new RefusedError(
      `--lab-apply ${file}: the API server rejects ${titleOf(object)}: ${why}`,
      "Correct the file.",
    );
  }
}

async function runs(api: Api, { file, object }: OwnManifest): Promise<NotYet | undefined> {
  const [namespace, { name }] = [namespaceOf(object), object.metadata];
  const [workload, all, failedMounts] = await Promise.all([
    api.send<Workload>("GET", at(`/apis/apps/v1/namespaces/${namespace}/${object.kind.toLowerCase()}s`, name)),
    api.list<Pod>(paths.pods(namespace)),
    api.list<PodEvent>(`${paths.core(namespace, "events")}?fieldSelector=reason=FailedMount`),
  ]);
  const pods = all.filter(({ metadata }) => metadata.annotations?.[WORKLOAD_ANNOTATION] === name);
  const obstacle = [
    conditionOf(workload, "ReplicaFailure")?.message,
    ...pods.map((pod) => obstacleTo(pod, failedMounts)),
  ].find(Boolean);
  if (obstacle) {
    throw new RefusedError(
      `--lab-apply ${file}: ${titleOf(object)} cannot start: ${obstacle}`,
      "Add what it lacks to the manifests. A simulated Node has 4 CPUs and 16Gi, and a real one has what this machine has.",
    );
  }
  if (!workload.status?.observedGeneration) return notYet("its controller has not seen it");
  const wanted = workload.spec?.replicas ?? workload.status.desiredNumberScheduled ?? 0;
  const ready = pods.filter(isReady).length;
  return ready >= wanted ? undefined : notYet(`${ready} of ${wanted} pods are ready`);
}

function obstacleTo(pod: Pod, failedMounts: PodEvent[]): string | undefined {
  const scheduled = conditionOf(pod, "PodScheduled");
  if (scheduled?.reason === "Unschedulable") return scheduled.message;
  const states = [pod.status, ...(pod.status?.containerStatuses ?? []).map(({ state }) => state?.waiting)];
  // The ConfigMap with the cluster's CA comes by itself.
  const lacksSource = ({ involvedObject, message }: PodEvent): boolean =>
    involvedObject.uid === pod.metadata.uid && message.endsWith("not found") && !message.includes("kube-root-ca.crt");
  return (states.find((state) => state?.reason === "CreateContainerConfigError") ?? failedMounts.find(lacksSource))
    ?.message;
}
