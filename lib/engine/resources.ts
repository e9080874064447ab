// Any resource of a cluster, found by the names that kubectl takes.
import { KubeError, type Kube } from "../access/kube.js";
import {
  collectionOf,
  fullNameOf,
  groupOf,
  qualifiedName,
  resourcesIn,
  versionPath,
  type Resource,
  type ResourceList,
} from "../objects/discovery.js";
import { at } from "../objects/paths.js";
import { isDeleting } from "../objects/read.js";
import type { KubeObject } from "../objects/types.js";
import { RefusedError } from "../support/errors.js";
import { didYouMean } from "../support/suggest.js";

/** One object of any resource. */
export interface ObjectRef {
  resource: Resource;
  namespace?: string;
  name: string;
  labels?: Record<string, string>;
  /** The word of `--touch` that names it. Absent where the drill chose it. */
  word?: string;
  /** For one that the drill chose: a field selector that takes it. */
  fieldSelector?: string;
}

export const refOf = (resource: Resource, { metadata: { namespace, name, labels } }: KubeObject): ObjectRef => ({
  resource,
  namespace,
  name,
  labels,
});

export const pathOfRef = ({ resource, namespace, name }: ObjectRef): string =>
  at(collectionOf(resource, namespace), name);

interface Groups {
  groups?: { preferredVersion?: { groupVersion: string }; versions?: { groupVersion: string }[] }[];
}

async function served(kube: Kube): Promise<ReturnType<typeof resourcesIn>> {
  const groups = (await kube.get<Groups>("/apis"))?.groups ?? [];
  const versions = groups.flatMap(({ preferredVersion, versions = [] }) =>
    [preferredVersion ?? [], ...versions].flat().map(({ groupVersion }) => groupVersion),
  );
  const lists = await Promise.all(
    [...new Set(["v1", ...versions])].map((version) =>
      // An aggregated API that is down, such as that of the metrics, has nothing to touch.
      kube
        .with({ retryForMs: 0 })
        .get<ResourceList>(versionPath(version))
        .catch((error: unknown) => {
          if (error instanceof KubeError && error.status === 503) return undefined;
          return kube.get<ResourceList>(versionPath(version));
        }),
    ),
  );
  const all = lists.flatMap(resourcesIn);
  // The preferred version comes first.
  return all.filter((one) => one === all.find(({ resource }) => fullNameOf(resource) === fullNameOf(one.resource)));
}

export const servedResources = async (kube: Kube): Promise<Resource[]> =>
  (await served(kube)).map(({ resource }) => resource);

/** `name` is a plural, a kind or a short name, with or without its group. `subject` says who asked, for a refusal. */
export async function findResource(kube: Kube, name: string, subject: string): Promise<Resource> {
  const all = await served(kube);
  const matches = all
    .filter(({ resource, names }) =>
      names.some((one) => [one, qualifiedName(one, groupOf(resource.apiVersion))].includes(name.toLowerCase())),
    )
    .map(({ resource }) => resource);
  const [only] = matches.length === 1 ? matches : matches.filter(({ apiVersion }) => apiVersion === "v1");
  if (only) return only;
  if (matches.length > 1) {
    throw new RefusedError(`${subject} names several resources`, `Use ${matches.map(fullNameOf).join(" or ")}.`);
  }
  const known = all.flatMap(({ resource }) => [resource.plural, fullNameOf(resource)]);
  throw new RefusedError(
    `${subject} names no resource of this cluster`,
    `${didYouMean(name, known)}kubectl api-resources lists them.`,
  );
}

/** For a word of `--touch`: `resource`, `resource/name` or `resource/namespace/name`. Prefers objects in `homes`. */
export async function findObjectToTouch(kube: Kube, word: string, homes: string[]): Promise<ObjectRef> {
  const [type = "", ...rest] = word.split("/");
  const [name, namespace] = rest.toReversed();
  const subject = `--touch ${word}`;
  const resource = await findResource(kube, type, subject);
  const query = { limit: "50", ...(name && { fieldSelector: `metadata.name=${name}` }) };
  for (const home of namespace ? [namespace] : [...homes, undefined]) {
    const page = await kube.get<{ items?: KubeObject[] }>(collectionOf(resource, home), query);
    const found = page?.items?.find((object) => !isDeleting(object));
    if (found) return { ...refOf(resource, found), word };
  }
  throw new RefusedError(
    `${subject} has nothing to touch: the cluster has no ${name ? "such " : ""}${resource.kind}`,
    "Create one first. On a fresh lab, add it to --lab-apply.",
  );
}
