import type { SshHost } from "../access/ssh-pool.js";
import { runOn, type Cluster } from "./cluster.js";
import { defineOperation, type Change, type Operation } from "./operation.js";

interface HostCommand<Args extends object> extends Change<Args> {
  host(args: Args, cluster: Cluster): SshHost;
}

/** An operation that is one shell command, the one that `describe` gives. */
export function hostOperation<Args extends object>(change: HostCommand<Args>): Operation<Args> {
  return defineOperation({
    ...change,
    planned: (args, cluster) => ({ on: change.host(args, cluster).name }),
    apply: (cluster, args) => runOn(cluster, change.host(args, cluster), change.describe(args)),
  });
}
