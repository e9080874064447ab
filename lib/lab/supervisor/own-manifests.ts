// Fits the user's manifests to a lab, which has no storage and none of their images.
import { isReplaced } from "../../config/lab-options.js";
import { isWorkload, namespaceOf, type OwnManifest } from "../../config/manifests.js";
import type { LabOptions } from "../../config/run-record.js";
import { MASTER_TOLERATIONS } from "../../objects/names.js";
import type { Volume } from "../../objects/types.js";
import { withLabImage } from "../real/workload.js";
import { imageKey, WORKLOAD_ANNOTATION, type HostConfig } from "../shared/spec.js";

type Manifest = OwnManifest["object"];

interface Lab extends Pick<LabOptions, "binaries"> {
  /** Only where the nodes are real. */
  images?: HostConfig["images"];
}

interface Webhook {
  clientConfig?: { caBundle?: string };
}

const UNREACHABLE = "the lab cannot route to its Service";
const NOT_RUN = "the lab runs only Deployments, StatefulSets and DaemonSets";
const LEFT_OUT: Record<string, string> = {
  "apiregistration.k8s.io/APIService": "the lab serves no aggregated API",
  "v1/Pod": NOT_RUN,
  "apps/ReplicaSet": NOT_RUN,
  "batch/Job": NOT_RUN,
  "batch/CronJob": NOT_RUN,
};
const VOLUME_TYPES = ["configMap", "secret", "projected", "downwardAPI", "emptyDir"];

export const titleOf = ({ kind, metadata }: Manifest): string =>
  `${kind} ${[metadata.namespace, metadata.name].filter(Boolean).join("/")}`;

export const isWebhookConfiguration = ({ apiVersion, kind }: Manifest): boolean =>
  apiVersion.startsWith("admissionregistration.k8s.io/") && kind.endsWith("WebhookConfiguration");

function obstacleToWebhooks(webhooks: (Webhook | undefined)[], { images }: Lab): string | undefined {
  if (!images) return UNREACHABLE;
  return webhooks.every((one) => one?.clientConfig?.caBundle)
    ? undefined
    : "it has no caBundle, and the lab injects none";
}

/** In the order of applying: what others are made in or of, then the rest, then what runs, and last what calls that. */
export function fitToLab(manifests: OwnManifest[], lab: Lab, warn: (text: string) => void): OwnManifest[] {
  const fitted = manifests.flatMap(({ file, object }) => {
    const why = isWebhookConfiguration(object)
      ? obstacleToWebhooks((object as { webhooks?: Webhook[] }).webhooks ?? [], lab)
      : LEFT_OUT[`${object.apiVersion.split("/")[0]}/${object.kind}`];
    if (why) warn(`${titleOf(object)} is left out: ${why}`);
    return why ? [] : [{ file, object: fit(object, lab, warn) }];
  });
  const rank = ({ object }: OwnManifest): number => {
    if (["Namespace", "CustomResourceDefinition"].includes(object.kind)) return 0;
    if (isWebhookConfiguration(object)) return 3;
    return isWorkload(object) ? 2 : 1;
  };
  return fitted.sort((a, b) => rank(a) - rank(b));
}

function fit(original: Manifest, { binaries, images }: Lab, warn: (text: string) => void): Manifest {
  // What `kubectl get -o yaml` adds belongs to the cluster that it came from.
  const { name, namespace, labels, annotations, finalizers } = original.metadata;
  const metadata = { name, namespace, labels, annotations, finalizers };
  const object = structuredClone({ ...original, metadata, status: undefined });

  const { conversion } = (object.spec ?? {}) as { conversion?: { strategy?: string } };
  if (object.kind === "CustomResourceDefinition" && conversion?.strategy === "Webhook") {
    warn(`${titleOf(object)} has no conversion webhook: ${images ? "the lab leaves those out" : UNREACHABLE}`);
    Object.assign(object.spec ?? {}, { conversion: undefined });
  }
  const template = object.spec?.template;
  if (!isWorkload(object) || !template?.spec) return object;

  const { spec } = template;
  template.metadata = {
    ...template.metadata,
    annotations: { ...template.metadata?.annotations, [WORKLOAD_ANNOTATION]: name },
  };
  spec.tolerations = [...(spec.tolerations ?? []), ...MASTER_TOLERATIONS];
  const claims =
    object.spec?.volumeClaimTemplates?.splice(0).map(({ metadata }) => ({ name: metadata?.name ?? "" })) ?? [];
  spec.volumes = [...(spec.volumes ?? []), ...claims].map((volume): Volume => {
    if (VOLUME_TYPES.some((type) => type in volume)) return volume;
    warn(`the volume ${volume.name} of ${titleOf(object)} is an empty folder`);
    return { name: volume.name, emptyDir: {} };
  });
  for (const { name: container } of spec.containers ?? []) {
    const own = { namespace: namespaceOf(object), workload: name, container };
    if (isReplaced(own, { binaries })) continue;
    warn(
      `the container ${container} of ${titleOf(object)} has no binary, and runs nothing. ` +
        `To run it, give --lab-bin ${name}/${container}=<path>`,
    );
  }
  for (const init of spec.initContainers ?? [])
    warn(`the init container ${init.name} of ${titleOf(object)} is not run`);
  if (!images) return object;
  spec.initContainers = undefined;
  spec.containers = spec.containers?.map((one) =>
    withLabImage(one, imageKey(namespaceOf(object), one.name, name), images),
  );
  return object;
}
