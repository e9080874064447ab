// Sending probes to a cluster, and seeing whether each was acted on.
import pMap from "p-map";
import type { SshHost } from "../../access/ssh.js";
import { outageOf } from "../../cluster/outage.js";
import { procedureOf } from "../../distributions/index.js";
import { runOn, tryOn, type Cluster } from "../../engine/cluster.js";
import { at, paths } from "../../objects/paths.js";
import { revisionOf } from "../../objects/read.js";
import type { Lease, Pod, Service } from "../../objects/types.js";
import { NoVerdictError } from "../../support/errors.js";
import { commandLine } from "../../support/shell.js";
import { createDeployment, createPod, createService, PROBE_PATHS, type ProbedHost } from "./probe-objects.js";
import type { Probe } from "./record.js";

/** A Service of a later round may get the address of one that the restore removed, and whose rules still stand. */
const PORTS: Record<Probe["round"], number> = { removed: 7001, gap: 7002, later: 7003 };
/** A bastion's sshd drops connections when more than ten are logging in. */
const HOSTS_AT_ONCE = 8;

export function onEach<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  return pMap(items, work, { concurrency: HOSTS_AT_ONCE });
}

const probeName = ({ journal }: Cluster, round: Probe["round"]): string =>
  `quorum-drill-${journal.data.runId}-${round}`;

export async function sendPods(cluster: Cluster, round: Probe["round"], hosts: ProbedHost[]): Promise<Probe[]> {
  const probes: Probe[] = [];
  for (const [index, { name: node, address, image }] of hosts.entries()) {
    const pod = await createPod(cluster, `${probeName(cluster, round)}-${index}`, node, image);
    const { name, uid: target = "" } = pod.metadata;
    probes.push({ kind: "pod", round, name, revision: revisionOf(pod), target, component: "kubelet", node, address });
  }
  return probes;
}

function serviceProbes(
  cluster: Cluster,
  round: Probe["round"],
  service: Service,
  revision: number,
  hosts: SshHost[],
): Probe[] {
  const outage = outageOf(cluster.journal);
  const component = procedureOf(outage).serviceProxy(outage.facts).name;
  const target = `${service.spec?.clusterIP}/${service.spec?.ports?.[0]?.port}`;
  const { name } = service.metadata;
  const shared = { kind: "service", round, name, revision, target, component } as const;
  return hosts.map(({ name: node, address }) => ({ ...shared, node, address }));
}

/** One Service, to be asked from each host. */
export async function sendService(cluster: Cluster, round: Probe["round"], hosts: SshHost[]): Promise<Probe[]> {
  const { service, last } = await createService(cluster, probeName(cluster, round), PORTS[round]);
  return serviceProbes(cluster, round, service, revisionOf(last), hosts);
}

/** The API's own Service, which shows that a host can reach one without giving its proxy an event. */
export async function standingService(cluster: Cluster, hosts: SshHost[]): Promise<Probe[]> {
  const service = await cluster.kube.get<Service>(at(PROBE_PATHS.services, "kubernetes"));
  return service ? serviceProbes(cluster, "removed", service, Infinity, hosts) : [];
}

/** A Service, a pod on each host and a Deployment. */
export async function sendProbes(cluster: Cluster, round: Probe["round"], hosts: ProbedHost[]): Promise<Probe[]> {
  const probes = [...(await sendService(cluster, round, hosts)), ...(await sendPods(cluster, round, hosts))];
  const [{ name: node, address, image }] = hosts as [ProbedHost];
  const name = probeName(cluster, round);
  const revision = revisionOf(await createDeployment(cluster, name, image));
  const component = "kube-controller-manager";
  return [...probes, { kind: "deployment", round, name, revision, target: "", component, node, address }];
}

const hostOf = ({ node, address }: Probe): SshHost => ({ name: node, address });

/** The host is asked, since the API knows only what the kubelet has told it. */
export async function podRuns(cluster: Cluster, probe: Probe): Promise<boolean> {
  const command = commandLine(["sudo", "-n", "crictl", "ps", "-q", "--label", `io.kubernetes.pod.uid=${probe.target}`]);
  return /^[0-9a-f]{12,}$/m.test(await runOn(cluster, hostOf(probe), command));
}

async function serviceAnswers(cluster: Cluster, probe: Probe): Promise<boolean> {
  const seconds = String(cluster.deadlines.silence / 1000);
  const words = ["timeout", seconds, "bash", "-c", '</dev/tcp/"$0"', probe.target];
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
