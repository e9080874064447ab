// Fits the user's manifests to a lab, which has no storage, and only the images that it was given.
import { isReplaced } from "../../config/lab-options.js";
import { isWorkload, namespaceOf, type OwnManifest } from "../../config/manifests.js";
import type { LabOptions } from "../../config/run-record.js";
import { MASTER_TOLERATIONS } from "../../objects/names.js";
import type { Container, PodSpec, Volume } from "../../objects/types.js";
import { fullImageName, loadedImageFor } from "../own/image-names.js";
import { withLabImage } from "../real/workload.js";
import { imageKey, WORKLOAD_ANNOTATION, type HostConfig } from "../shared/spec.js";
import { clientConfigsOf, isWebhookConfiguration } from "./own-webhooks.js";

type Manifest = OwnManifest["object"];
type Warn = (text: string) => void;

interface Lab extends Pick<LabOptions, "binaries" | "explored"> {
  /** Only where the nodes are real. */
  images?: HostConfig["images"];
  ownImages?: string[];
}

const NEEDS_REAL_NODES = "it needs real nodes, so add --lab-nodes real or --lab-image";
const NOT_EXPLORED = "explore has no real nodes to run it on";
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

/** In the order of applying: what others are made in or of, then the rest, then what runs, and last what calls that. */
export function fitToLab(manifests: OwnManifest[], lab: Lab, warn: Warn): OwnManifest[] {
  const noRealNodes = lab.explored ? NOT_EXPLORED : NEEDS_REAL_NODES;
  const fitted = manifests.flatMap(({ file, object }) => {
    const why = isWebhookConfiguration(object)
      ? !lab.images && noRealNodes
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

function fit(original: Manifest, lab: Lab, warn: Warn): Manifest {
  // What `kubectl get -o yaml` adds belongs to the cluster that it came from.
  const { name, namespace, labels, annotations, finalizers } = original.metadata;
  const metadata = { name, namespace, labels, annotations, finalizers };
  const object = structuredClone({ ...original, metadata, status: undefined });

  if (!lab.images && clientConfigsOf(object).length > 0) {
    warn(`the conversion webhook of ${titleOf(object)} is left out: ${lab.explored ? NOT_EXPLORED : NEEDS_REAL_NODES}`);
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
  fitContainers(object, spec, lab, warn);
  // A real node has only this machine's cores to offer, and a drill puts every replica on one node.
  for (const { resources } of lab.images ? (spec.containers ?? []) : [])
    if (resources?.requests?.cpu ?? resources?.limits?.cpu) resources.requests = { ...resources.requests, cpu: "1m" };
  return object;
}

function fitContainers(
  object: Manifest,
  spec: PodSpec,
  { binaries, images, ownImages = [], explored }: Lab,
  warn: Warn,
): void {
  const [namespace, workload] = [namespaceOf(object), object.metadata.name];
  const asShipped = (container: Container): Container | undefined => {
    const image = loadedImageFor(container.image, ownImages);
    if (image && image !== fullImageName(container.image ?? ""))
      warn(`the container ${container.name} of ${titleOf(object)} runs ${image} in place of ${container.image}`);
    return image === undefined ? undefined : { ...container, image, imagePullPolicy: "Never" };
  };
  const loaded = ownImages.length > 0 ? `. The archives hold ${ownImages.join(", ")}` : "";

  spec.containers = spec.containers?.map((container) => {
    const { name } = container;
    const hasBinary = isReplaced({ namespace, workload, container: name }, { binaries });
    const shipped = hasBinary ? undefined : asShipped(container);
    if (!hasBinary && !shipped) {
      warn(
        `the container ${name} of ${titleOf(object)} has no binary, and runs nothing. ` +
          `To run it, give --lab-bin ${workload}/${name}=<path>${explored ? "" : `, or its image with --lab-image${loaded}`}`,
      );
    }
    return shipped ?? (images ? withLabImage(container, imageKey(namespace, name, workload), images) : container);
  });
  spec.initContainers = spec.initContainers?.flatMap((container) => {
    const shipped = asShipped(container);
    if (!shipped)
      warn(
        `the init container ${container.name} of ${titleOf(object)} is not run: ${explored ? NOT_EXPLORED : "it needs real nodes and its image, so add --lab-image"}`,
      );
    return shipped ?? [];
  });
}
