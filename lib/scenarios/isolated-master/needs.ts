import { describePods } from "../../cluster/placement.js";
import { runOn } from "../../engine/cluster.js";
import type { KnownMaster } from "../../engine/hosts.js";
import type { Preflight } from "../../engine/preflight.js";
import { findBastionHosts } from "../../engine/preflight-hosts.js";
import { chooseVictim, logInToMasters, readMasterNodes } from "../../engine/preflight-masters.js";
import { REMEDIATION } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import {
  addressesOf,
  containerStatusOf,
  isDeleting,
  isMasterNode,
  isReady,
  isWorkerNode,
  nameOf,
} from "../../objects/read.js";
import type { KubeObject, Node, Pod, Service } from "../../objects/types.js";
import { agentPods } from "../../snapshot/gather-components.js";
import { builtInNeeds } from "../../suite/needs.js";
import { RefusedError, UnmetNeedError } from "../../support/errors.js";
import { asRoot } from "../../support/shell.js";
import type { Peer } from "./pod-network.js";
import type { Isolation } from "./remediation.js";
import { scenario } from "./scenario.js";

const EXCLUDED = "remediation.medik8s.io/exclude-from-remediation";
const NAME_MISSING_TOOLS = 'for tool; do command -v "$tool" >/dev/null || echo "lacks $tool"; done';

interface Installation {
  namespace: string;
  settings: { hostPort?: number; maxApiErrorThreshold?: number };
}

interface Agents {
  nodes: Node[];
  pods: Pod[];
}

export const isolatedMaster = builtInNeeds<Isolation>(scenario, {
  harm: "reboots one master of",

  async survey(preflight) {
    const { access, plan } = preflight;
    const installation = await preflight.need("self-node-remediation is installed", () => findInstallation(preflight));
    await preflight.need("no master is a worker too", () => refuseCompact(preflight));
    const agents = await preflight.settle("its agents run, and no node is being remediated", () =>
      readAgents(preflight, installation),
    );
    const { masters, reports } = await logInToMasters(preflight);

    const host = await preflight.need("a master can be rebooted", async () => {
      const bastionHosts = await findBastionHosts(access, masters, reports);
      const capable = masters.filter(({ name }) => {
        const { annotations, labels } = agents.nodes.find((node) => nameOf(node) === name)?.metadata ?? {};
        return (
          annotations?.[REMEDIATION.rebootCapable] === "true" &&
          labels?.[EXCLUDED] !== "true" &&
          !bastionHosts.includes(name)
        );
      });
      return chooseVictim(
        plan,
        capable,
        "a master that is reboot-capable, is not excluded from remediation and does not run the bastion",
      );
    });
    await preflight.check("it has crictl, nsenter and ip", async () => {
      const stdout = await runOn(access, host, asRoot(NAME_MISSING_TOOLS, "crictl", "nsenter", "ip", "timeout"));
      const lack = /^lacks .*/m.exec(stdout)?.[0];
      if (lack) throw new UnmetNeedError(`${host.name} ${lack}`, "Install it on the masters.");
    });
    const found = await preflight.need("its agent has a network of its own", () =>
      planCut(preflight, host, installation, agents),
    );
    const image = containerStatusOf(found.agentPod, REMEDIATION.container)?.imageID;
    return {
      found,
      victims: [host.name],
      hosts: [masters.find((master) => master !== host) as KnownMaster, host],
      note: `${found.agent.name} (${image || "image unknown"}) on ${host.name} will be isolated`,
    };
  },
});

async function findInstallation(preflight: Preflight): Promise<Installation> {
  const namespace = (await agentPods(preflight.access.kube))[0]?.metadata.namespace;
  const remedy = "Install the Self Node Remediation operator.";
  if (namespace === undefined) throw new UnmetNeedError("the cluster has no self-node-remediation agent", remedy);
  const path = `/apis/${REMEDIATION.apiVersion}/namespaces/${namespace}/selfnoderemediationconfigs`;
  const config = await preflight.access.kube.get<{ spec?: Installation["settings"] }>(at(path, REMEDIATION.config));
  if (!config)
    throw new UnmetNeedError(`${namespace} has no ${REMEDIATION.config}, without which nothing is remediated`, remedy);
  return { namespace, settings: config.spec ?? {} };
}

async function refuseCompact(preflight: Preflight): Promise<void> {
  const both = (await readMasterNodes(preflight)).filter(isWorkerNode);
  if (both.length === 0) return;
  throw new UnmetNeedError(
    `this is a compact cluster: ${both.map(nameOf).join(", ")} ${both.length > 1 ? "are workers" : "is a worker"} too, and so would be asked as a worker, which hides the fault`,
    "Use a cluster whose masters are not schedulable.",
  );
}

async function readAgents(
  preflight: Preflight,
  { namespace }: Installation,
): Promise<{ value: Agents; problems: string[] }> {
  const { kube } = preflight.access;
  const [pods, { items: nodes }, remediations] = await Promise.all([
    agentPods(kube),
    kube.list<Node>(paths.nodes),
    kube.list<KubeObject>(paths.remediations(namespace)),
  ]);
  const unhealthy = pods.filter((pod) => !isReady(pod) || isDeleting(pod));
  const bare = nodes.filter((node) => isMasterNode(node) && !pods.some(({ spec }) => spec?.nodeName === nameOf(node)));
  const problems = [
    ...(unhealthy.length > 0 ? [describePods(unhealthy)] : []),
    ...bare.map((node) => `${nameOf(node)} has no agent`),
    ...remediations.items.map((one) => `${nameOf(one)} is being remediated`),
  ];
  return { value: { nodes, pods }, problems };
}

async function planCut(
  { access }: Preflight,
  host: KnownMaster,
  { namespace, settings }: Installation,
  { nodes, pods }: Agents,
): Promise<Isolation> {
  const { hostPort: port = REMEDIATION.peerPort, maxApiErrorThreshold: errorThreshold = 3 } = settings;
  const agentPod = pods.find(({ spec }) => spec?.nodeName === host.name) as Pod;
  if (agentPod.spec?.hostNetwork) {
    throw new UnmetNeedError(
      `${nameOf(agentPod)} is on its host's network, so cutting it off would cut off the master`,
    );
  }
  const addressesOn = (node: Node): string[] =>
    pods
      .filter(({ spec }) => spec?.nodeName === nameOf(node))
      .flatMap(({ status }) => status?.podIPs?.map(({ ip }) => ip) ?? status?.podIP ?? []);
  const api = (await access.kube.get<Service>(at(paths.core("default", "services"), "kubernetes")))?.spec;
  if (!api?.clusterIPs?.length)
    throw new RefusedError("Service default/kubernetes has no address", "Repair the cluster first.");

  const workers = nodes.filter(isWorkerNode);
  const others = nodes.filter((node) => isMasterNode(node) && nameOf(node) !== host.name);
  const peer = (address: string): Peer => ({ address, port });
  return {
    agent: { host, namespace, name: nameOf(agentPod), uid: agentPod.metadata.uid ?? "" },
    agentPod,
    cut: [
      ...api.clusterIPs.map((address) => ({ address, port: api.ports?.[0]?.port ?? 443 })),
      // Before v0.10 an agent reached its peers at their Nodes' addresses.
      ...workers.flatMap((node) => [...addressesOn(node), ...addressesOf(node, "InternalIP")]).map(peer),
    ],
    kept: others.flatMap((node) => addressesOn(node).slice(0, 1)).map(peer),
    errorThreshold,
  };
}
