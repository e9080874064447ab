// Routes in one pod's own network namespace. The host's, and so the kubelet's and etcd's, are never touched.
import { SshError } from "../../access/ssh.js";
import { runOn, tryOn, unlessDry, waitOn, withoutRetries, type Access, type Cluster } from "../../engine/cluster.js";
import type { KnownMaster } from "../../engine/hosts.js";
import { defineOperation } from "../../engine/operation.js";
import { at, paths } from "../../objects/paths.js";
import type { Pod } from "../../objects/types.js";
import { NoVerdictError } from "../../support/errors.js";
import { asRoot } from "../../support/shell.js";
import { notYet } from "../../support/wait.js";

export interface PodOnHost {
  host: KnownMaster;
  namespace: string;
  name: string;
  uid: string;
}

export interface Peer {
  address: string;
  port: number;
}

const NO_CONTAINER = 75;

/** Takes the pod's UID off the arguments, and defines `inside`. By the pod, because its routes outlive a container. */
const ENTER = `
container=$(crictl ps -q --label "io.kubernetes.pod.uid=$1") || exit; shift
[ -n "$container" ] || { echo "no container of the pod runs"; exit ${NO_CONTAINER}; }
pid=$(crictl inspect --output go-template --template '{{.info.pid}}' "\${container%%[[:space:]]*}") || exit
own=$(readlink "/proc/$pid/ns/net") && host=$(readlink /proc/self/ns/net) && [ "$own" != "$host" ] ||
  { echo "the pod has no network of its own"; exit 1; }
inside() { nsenter -t "$pid" -n "$@"; }`;

const CUT = `${ENTER}
for address; do inside ip route replace blackhole "$address" || exit; done`;

/** A deletion fails for a route that is gone already, so only the listing counts. A kernel may have no IPv6. */
const RESTORE_ROUTES = `${ENTER}
for address; do
  inside ip route delete blackhole "$address" 2>/dev/null
  case $address in *:*) family=-6 ;; *) family=-4 ;; esac
  routes=$(inside ip $family route show type blackhole) || exit
  case "$routes " in *"blackhole $address"[[:space:]]*) echo "the route to $address is still there"; exit 1 ;; esac
done`;

/** Each answer is printed from inside the pod. bash exits 1 if the connection fails, and timeout 124 if it hangs. */
const DIAL = `${ENTER}
seconds=$1; shift
try='timeout "$1" bash -c ": </dev/tcp/\\$0" "$0" 2>/dev/null; case $? in 0) echo "open $0" ;; 1 | 124) echo "shut $0" ;; esac'
for peer; do inside bash -c "$try" "$peer" "$seconds" 2>&1 & done; wait`;

/** Those of the peers that accept a connection from inside the pod. */
export async function reachableFrom(access: Access, pod: PodOnHost, peers: Peer[]): Promise<Peer[]> {
  const wordOf = ({ address, port }: Peer): string => `${address}/${port}`;
  const seconds = String(Math.ceil(access.deadlines.connect / 1000));
  const lines = (await runOn(access, pod.host, asRoot(DIAL, pod.uid, seconds, ...peers.map(wordOf)))).split("\n");
  const untried = peers.find((peer) => !lines.some((line) => line.replace(/^(open|shut) /, "") === wordOf(peer)));
  if (untried) {
    throw new NoVerdictError(`${untried.address} could not be tried from ${pod.name}: ${lines.join("\n").trim()}`);
  }
  return peers.filter((peer) => lines.includes(`open ${wordOf(peer)}`));
}

export const cutRoutes = defineOperation<{ pod: PodOnHost; addresses: string[] }>({
  name: "cut-pod-routes",
  describe: ({ pod, addresses }) =>
    `sudo -n nsenter -t <the process of ${pod.name}> -n ip route replace blackhole <each of ${addresses.join(" ")}>`,
  planned: ({ pod }) => ({ on: pod.host.name }),
  describeUndo: () => "delete those routes, if a reboot has not",
  apply: (cluster, { pod, addresses }) => runOn(cluster, pod.host, asRoot(CUT, pod.uid, ...addresses)),
  beginUndo: (cluster, { pod, addresses }) =>
    tryOn(withoutRetries(cluster), pod.host, asRoot(RESTORE_ROUTES, pod.uid, ...addresses)),
  /** The host may be rebooting, and the container between two starts. Only a pod that is gone has no routes for sure. */
  undo: (cluster, { pod, addresses }) =>
    waitOn(cluster, `the routes of ${pod.name} to be restored`, cluster.deadlines.reboot, async () => {
      const result = await tryOn(cluster, pod.host, asRoot(RESTORE_ROUTES, pod.uid, ...addresses)).catch(
        (error: unknown) => {
          if (!(error instanceof SshError) || error.problem !== "unreachable") throw error;
        },
      );
      if (result?.code === 0 || !(await stillExists(cluster, pod))) return;
      return notYet(result ? `${result.stdout}${result.stderr}`.trim() : `${pod.host.name} does not answer`);
    }),
});

async function stillExists({ kube }: Cluster, { namespace, name, uid }: PodOnHost): Promise<boolean> {
  return (await kube.get<Pod>(at(paths.pods(namespace), name)))?.metadata.uid === uid;
}

/** Proves from inside the pod that `cut` is out of its reach and `kept` is not. */
export async function proveCut(access: Access, pod: PodOnHost, cut: Peer[], kept: Peer[]): Promise<void> {
  const open = await unlessDry(access, () => reachableFrom(access, pod, [...cut, ...kept]), kept);
  const wrong = [
    ...cut.filter((peer) => open.includes(peer)).map(({ address }) => `still reaches ${address}`),
    ...kept.filter((peer) => !open.includes(peer)).map(({ address }) => `no longer reaches ${address}`),
  ];
  if (wrong.length > 0) throw new NoVerdictError(`the cut is not as planned: ${pod.name} ${wrong.join(", and ")}`);
}
