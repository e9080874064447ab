// Which objects a restore lost, as opposed to those that their owners deleted before or after it.
import { KubeError, type Kube } from "../../access/kube.js";
import type { Access } from "../../engine/cluster.js";
import { paths } from "../../objects/paths.js";
import type { KubeObject } from "../../objects/types.js";

const COLLECTIONS = [
  paths.nodes,
  paths.machines,
  paths.namespaces,
  paths.allServices,
  ...["deployments", "statefulsets", "daemonsets"].map((plural) => `/apis/apps/v1/${plural}`),
];

/** The UIDs in each collection that has any. */
export type Inventory = { path: string; uids: string[] }[];

const uidsOf = (objects: KubeObject[]): string[] => objects.flatMap(({ metadata }) => metadata.uid ?? []);

export async function takeInventory(kube: Kube): Promise<Inventory> {
  const collections = await Promise.all(
    COLLECTIONS.map(async (path) => ({ path, uids: uidsOf((await kube.listIfServed<KubeObject>(path))?.items ?? []) })),
  );
  return collections.filter(({ uids }) => uids.length > 0);
}

/** Those of the inventory that etcd did not hold at this revision. Undefined if the API cannot say, as after a compaction. */
export async function missingAt(
  { kube, deadlines }: Access,
  inventory: Inventory,
  revision: number,
): Promise<string[] | undefined> {
  const api = kube.with({ retryForMs: deadlines.request });
  const query = { resourceVersion: String(revision), resourceVersionMatch: "Exact" };
  const missingFrom = async ({ path, uids }: Inventory[number]): Promise<string[]> => {
    const held = new Set(uidsOf((await api.list<KubeObject>(path, query)).items));
    return uids.filter((uid) => !held.has(uid));
  };
  try {
    return (await Promise.all(inventory.map(missingFrom))).flat();
  } catch (error) {
    if (error instanceof KubeError) return undefined;
    throw error;
  }
}
