import { removePod } from "../cluster/placement.js";
import { waitOn, type Access } from "../engine/cluster.js";
import type { Drill } from "../engine/drill.js";
import { knownHostOf, type KnownHost } from "../engine/hosts.js";
import { at, paths } from "../objects/paths.js";
import { nameOf } from "../objects/read.js";
import type { Lease, Node, Pod } from "../objects/types.js";
import { NoVerdictError } from "../support/errors.js";
import { notYet, type NotYet } from "../support/wait.js";
import { restart } from "./processes.js";

export interface LeaseName {
  name: string;
  /** Default: the only namespace with a Lease of that name. */
  namespace?: string;
  /** For a holder that goes by its host's name, as a static pod does: its program. Default: the Lease's name. */
  process?: string;
}

export interface LeaseHolder {
  lease: Lease;
  /** Absent where the holder goes by its host's name. */
  pod?: Pod;
  host?: KnownHost;
}

async function findLease({ kube }: Access, { name, namespace }: LeaseName): Promise<Lease> {
  const path = namespace === undefined ? paths.allLeases : paths.leases(namespace);
  const [lease, twin] = (await kube.list<Lease>(path, { fieldSelector: `metadata.name=${name}` })).items;
  if (lease && !twin) return lease;
  throw new NoVerdictError(
    `the cluster has ${twin ? "several Leases" : "no Lease"} named ${name}`,
    "Check its name, and give its namespace.",
  );
}

/** Waits until a pod or a Node holds the Lease. Leader election begins an identity with the holder's host name. */
export async function leaseHolder(access: Access, named: LeaseName): Promise<LeaseHolder> {
  const look = async (): Promise<LeaseHolder | NotYet> => {
    const lease = await findLease(access, named);
    const [hostName] = (lease.spec?.holderIdentity ?? "").split("_");
    if (!hostName) return notYet("nobody holds it");
    const pod = await access.kube.get<Pod>(at(paths.pods(lease.metadata.namespace ?? ""), hostName));
    if (pod) return { lease, pod };
    const node = (await access.kube.list<Node>(paths.nodes)).items.find((one) =>
      `${nameOf(one)}.`.startsWith(`${hostName}.`),
    );
    return node
      ? { lease, host: knownHostOf(node) }
      : notYet(`its holder ${hostName} is neither a Node nor a pod in its namespace`);
  };
  // It only reads, so a dry run may wait for it too.
  return waitOn({ ...access, dryRun: undefined }, `a holder of the Lease ${named.name}`, access.deadlines.place, look);
}

/** Deletes the holder's pod with no grace period, or kills its process. Returns once another process holds the Lease. */
export async function killLeaseHolder(run: Drill, named: LeaseName): Promise<void> {
  const { cluster, monitor } = run;
  const { lease, pod, host } = await leaseHolder(cluster, named);
  if (host) await restart(run, { host, process: named.process ?? named.name }, "leader-kill");
  else if (pod) await removePod(cluster, pod, true);
  const endLane = monitor.open("fault", "leader-kill", `${named.name} has no leader`, "Warning");
  const termOf = ({ spec }: Lease): string => `${spec?.holderIdentity} ${spec?.acquireTime}`;
  await waitOn(cluster, `a new holder of the Lease ${named.name}`, cluster.deadlines.place, async () => {
    const now = await findLease(cluster, named);
    return now.spec?.holderIdentity && termOf(now) !== termOf(lease) ? undefined : notYet("nobody has taken it over");
  });
  endLane();
}
