import type { Kube } from "../access/kube.js";
import { KubeError, PermissionError } from "../access/kube-errors.js";
import { paths } from "../objects/paths.js";
import { revisionOf } from "../objects/read.js";
import type { KubeObject } from "../objects/types.js";
import { notYet } from "../support/wait.js";
import { waitOn, type Cluster } from "./cluster.js";

/** etcd's revision, by a read that needs quorum. */
export async function currentRevision(kube: Kube): Promise<number> {
  const list = await kube.get<KubeObject>(paths.leases("default"), { limit: "1" });
  return list ? revisionOf(list) : 0;
}

export function awaitApi(cluster: Cluster): Promise<number> {
  const kube = cluster.kube.with({ requestTimeoutMs: cluster.deadlines.silence });
  return waitOn(cluster, "the API", cluster.deadlines.apiReturn, () => {
    cluster.report("waiting for the API");
    return currentRevision(kube).catch((error: unknown) => {
      if (error instanceof PermissionError || !(error instanceof KubeError)) throw error;
      return notYet(error.message);
    });
  });
}
