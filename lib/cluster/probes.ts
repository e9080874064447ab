// Sending probes to a cluster, and seeing whether each was acted on.
import pMap from "p-map";
import type { SshHost } from "../access/ssh.js";
import { at, paths } from "../objects/paths.js";
import { revisionOf } from "../objects/read.js";
import type { Lease, Pod } from "../objects/types.js";
import type { Probe } from "../snapshot/drill-record.js";
import { NoVerdictError } from "../support/errors.js";
import { commandLine } from "../support/shell.js";
import { runOn, tryOn, type Cluster } from "./cluster.js";
import { distributionOf } from "./distributions/index.js";
import { createDeployment, createPod, createService, PROBE_PATHS } from "./probe-objects.js";

/** A Service of a later round may get the address of one that the restore removed, and whose rules still stand. */
const PORTS: Record<Probe["round"], number> = { removed: 7001, gap: 7002, later: 7003 };
/** A bastion's sshd drops connections when more than ten are logging in. */
const HOSTS_AT_ONCE = 8;

export interface ProbedHost extends SshHost {
  image: string;
}

export function onEach<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  return pMap(items, work, { concurrency: HOSTS_AT_ONCE });
}

/** A pod on each host and a Service to be asked from each. All but the round that the restore removes have a Deployment. */
export async function sendProbes(cluster: Cluster, round: Probe["round"], hosts: ProbedHost[]): Promise<Probe[]> {
  const { outage } = cluster.journal;
  const name = `quorum-drill-${outage.runId}-${round}`;
  const { service, last } = await createService(cluster, name, PORTS[round]);
  const component = distributionOf(outage).serviceProxy(outage.facts).name;
  const probes: Probe[] = [];
  for (const [index, { name: node, address, image }] of hosts.entries()) {
    const pod = await createPod(cluster, `${name}-${index}`, node, image);
    const { name: podName, uid = "" } = pod.metadata;
    probes.push(
      {
        kind: "pod",
        round,
        name: podName,
        target: uid,
        node,
        address,
        component: "kubelet",
        revision: revisionOf(pod),
      },
      {
        kind: "service",
        round,
        name,
        target: service.spec?.clusterIP ?? "",
        node,
        address,
        component,
        revision: revisionOf(last),
      },
    );
  }
  const [first] = hosts;
  if (round === "removed" || !first) return probes;
  const revision = revisionOf(await createDeployment(cluster, name, first.image));
  const waitsFor = { node: first.name, address: first.address, component: "kube-controller-manager" };
  return [...probes, { kind: "deployment", round, name, target: "", ...waitsFor, revision }];
}

const hostOf = ({ node, address }: Probe): SshHost => ({ name: node, address });

/** The host is asked, since the API knows only what the kubelet has told it. */
export async function podRuns(cluster: Cluster, probe: Probe): Promise<boolean> {
  const command = commandLine(["sudo", "-n", "crictl", "ps", "-q", "--label", `io.kubernetes.pod.uid=${probe.target}`]);
  return /^[0-9a-f]{12,}$/m.test(await runOn(cluster, hostOf(probe), command));
}

async function serviceAnswers(cluster: Cluster, probe: Probe): Promise<boolean> {
  const seconds = String(cluster.deadlines.silence / 1000);
  const words = ["timeout", seconds, "bash", "-c", '</dev/tcp/"$0"/"$1"', probe.target, String(PORTS[probe.round])];
  const { code, stderr } = await tryOn(cluster, hostOf(probe), commandLine(words));
  // bash exits 1 if the connection fails, and timeout 124 if it hangs.
  if (code === 0 || code === 1 || code === 124) return code === 0;
  throw new NoVerdictError(`no Service can be tried from ${probe.node}: exit ${code}: ${stderr.trim()}`);
}

/** If it is not, the probe is changed to name the component that has yet to act, and the Node where that one leads. */
async function isScheduled({ kube }: Cluster, probe: Probe, hosts: SshHost[]): Promise<boolean> {
  const { items } = await kube.list<Pod>(PROBE_PATHS.pods, { labelSelector: `app=${probe.name}` });
  if (items.some(({ spec }) => spec?.nodeName)) return true;
  probe.component = items.length > 0 ? "kube-scheduler" : "kube-controller-manager";
  const lease = await kube.get<Lease>(at(paths.leases("kube-system"), probe.component));
  const holder = lease?.spec?.holderIdentity?.split("_")[0];
  const leader = hosts.find(({ name }) => name === holder || name.startsWith(`${holder}.`));
  if (leader) Object.assign(probe, { node: leader.name, address: leader.address });
  return false;
}

/** Whether the cluster has done what a probe asks, which for one that the restore removed is to stop its pod. */
export async function isActedOn(cluster: Cluster, probe: Probe, hosts: SshHost[]): Promise<boolean> {
  if (probe.kind === "deployment") return isScheduled(cluster, probe, hosts);
  if (probe.kind === "service") return serviceAnswers(cluster, probe);
  return (await podRuns(cluster, probe)) !== (probe.round === "removed");
}
