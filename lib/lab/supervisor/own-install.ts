// Installs what `--lab-apply` names in a lab that is healthy, and sees the user's binaries run.
// What the cluster rejects is the user's to mend: a refusal.
import { componentsOf, isReplaced } from "../../config/lab-options.js";
import { isWorkload, namespaceOf, readManifests, type OwnManifest } from "../../config/manifests.js";
import { collectionOf, groupOf, resourceOfKind, versionPath, type ResourceList } from "../../objects/discovery.js";
import { at, paths } from "../../objects/paths.js";
import { conditionOf, containerStatusOf, isReady } from "../../objects/read.js";
import type { Event, Pod, Workload } from "../../objects/types.js";
import { RefusedError } from "../../support/errors.js";
import { notYet, type NotYet } from "../../support/wait.js";
import { ApiError, tolerate, type Api, type Crd } from "../shared/api.js";
import { WORKLOAD_ANNOTATION } from "../shared/spec.js";
import type { Stage, Tell } from "./first-hosts.js";
import { withCertificates } from "./own-certificates.js";
import { fitToLab, titleOf } from "./own-manifests.js";
import { clientConfigsOf, isWebhookConfiguration, needsWebhook } from "./own-webhooks.js";
import type { World } from "./world.js";

/** Long enough for a binary that rejects its flags to have exited. */
const OWN_BINARY_SETTLE_MS = 1000;
/** From when the pods are Ready, for one of them to put its CA into a webhook's configuration. */
const CA_INJECTION_MS = 15_000;

export async function installOwn(world: World, stage: Stage, tell: Tell): Promise<void> {
  const { api, spec } = world;
  const warn = (text: string): void => tell("warning", text);
  const { options, nodePrograms, images, ownImages } = spec;
  const lab = { binaries: options.binaries, explored: options.explored, images: nodePrograms && images, ownImages };
  const manifests = fitToLab(await withCertificates(readManifests(options.manifests ?? [])), lab, warn);
  const workloads = manifests.filter(({ object }) => isWorkload(object));
  const webhooks = manifests.filter(({ object }) => isWebhookConfiguration(object));
  const admitted = manifests.filter(({ object }) => needsWebhook(object, manifests));
  const install = (manifest: OwnManifest): Promise<void> =>
    stage(titleOf(manifest.object), () => apply(api, manifest, isDefinedIn(manifests, manifest), warn));
  const awaitPods = async (state: PodState): Promise<void> => {
    for (const one of workloads) await stage(`the pods of ${titleOf(one.object)}`, () => podsAre(state, api, one));
  };

  for (const manifest of manifests.filter((one) => ![...webhooks, ...admitted].includes(one))) await install(manifest);
  // A webhook may be asked about the pods that are to serve it, and they may not be Ready until they have given it a CA.
  if (webhooks.length > 0) await awaitPods("created");
  for (const webhook of webhooks) await install(webhook);
  await awaitPods("ready");
  const giveUpAtMs = Date.now() + CA_INJECTION_MS;
  for (const { object } of webhooks)
    await stage(`the CA of ${titleOf(object)}`, () => hasCa(api, object, giveUpAtMs, warn));
  for (const manifest of admitted) await install(manifest);
  // An exploration starts the binaries itself.
  if (Object.keys(options.binaries).length > 0 && !options.explored)
    await stage("your binaries", () => ownBinariesSettle(world), "");
}

/** One that never gets a CA could only refuse every request. */
async function hasCa(
  api: Api,
  object: OwnManifest["object"],
  giveUpAtMs: number,
  warn: (text: string) => void,
): Promise<NotYet | undefined> {
  const path = at(`/apis/${object.apiVersion}/${object.kind.toLowerCase()}s`, object.metadata.name);
  if (clientConfigsOf(await api.send("GET", path)).every(({ caBundle }) => caBundle)) return undefined;
  if (Date.now() < giveUpAtMs) return notYet("it has no caBundle");
  await api.delete(path);
  return void warn(`${titleOf(object)} is left out: it has no caBundle, and nothing injected one`);
}

function isDefinedIn(manifests: OwnManifest[], { object: { apiVersion, kind } }: OwnManifest): boolean {
  return manifests.some(({ object }) => {
    const { spec } = (object.kind === "CustomResourceDefinition" ? object : {}) as { spec?: Partial<Crd["spec"]> };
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

type PodState = "created" | "ready";

async function podsAre(state: PodState, api: Api, { file, object }: OwnManifest): Promise<NotYet | undefined> {
  const [namespace, { name }] = [namespaceOf(object), object.metadata];
  const [workload, all, failedMounts] = await Promise.all([
    api.send<Workload>("GET", at(`/apis/apps/v1/namespaces/${namespace}/${object.kind.toLowerCase()}s`, name)),
    api.list<Pod>(paths.pods(namespace)),
    api.list<Event>(`${paths.core(namespace, "events")}?fieldSelector=reason=FailedMount`),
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
  // A StatefulSet makes each pod only when the one before is Ready.
  if (state === "created" && pods.length >= (object.kind === "StatefulSet" ? Math.min(wanted, 1) : wanted))
    return undefined;
  const ready = pods.filter(isReady).length;
  return ready >= wanted ? undefined : notYet(`${ready} of ${wanted} pods are ready`);
}

function obstacleTo(pod: Pod, failedMounts: Event[]): string | undefined {
  const scheduled = conditionOf(pod, "PodScheduled");
  if (scheduled?.reason === "Unschedulable") return scheduled.message;
  const states = [pod.status, ...(pod.status?.containerStatuses ?? []).map(({ state }) => state?.waiting)];
  // The ConfigMap with the cluster's CA comes by itself.
  const lacksSource = ({ involvedObject, message = "" }: Event): boolean =>
    involvedObject?.uid === pod.metadata.uid && message.endsWith("not found") && !message.includes("kube-root-ca.crt");
  return (states.find((state) => state?.reason === "CreateContainerConfigError") ?? failedMounts.find(lacksSource))
    ?.message;
}

const firstSeenAt = new Map<string | undefined, number>();

async function ownBinariesSettle({ api, spec: { options } }: World): Promise<NotYet | undefined> {
  const pods = await api.list<Pod>(paths.allPods);
  if (!pods.every(isReady)) return notYet("a binary has exited");
  const processes = componentsOf(options)
    .filter((component) => isReplaced(component, options))
    .flatMap(({ namespace, container }) =>
      pods
        .filter(({ metadata }) => metadata.namespace === namespace)
        .flatMap((pod) => containerStatusOf(pod, container)?.containerID ?? []),
    );
  for (const id of processes) if (!firstSeenAt.has(id)) firstSeenAt.set(id, Date.now());
  const settled = processes.every((id) => Date.now() - (firstSeenAt.get(id) ?? 0) >= OWN_BINARY_SETTLE_MS);
  return settled ? undefined : notYet("a binary is starting");
}
