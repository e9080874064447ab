// The preflight of the suites that log in to the masters.
import type { Plan } from "../config/plan.js";
import type { EtcdClusterName } from "../objects/names.js";
import { paths } from "../objects/paths.js";
import { isMasterNode } from "../objects/read.js";
import type { Node } from "../objects/types.js";
import { RefusedError, UnmetNeedError } from "../support/errors.js";
import { draw } from "./draw.js";
import { nodeProblems } from "./health.js";
import { knownHostOf, type KnownHost, type KnownMaster } from "./hosts.js";
import type { Preflight } from "./preflight.js";
import { requireSoundEtcd } from "./preflight-etcd.js";
import { logIn, requireSameMachine, type HostReport } from "./preflight-hosts.js";
import { describeNoProfile, profileNamed } from "./profile.js";

export async function readMasterNodes({ access }: Preflight): Promise<Node[]> {
  const nodes = (await access.kube.list<Node>(paths.nodes)).items.filter(isMasterNode);
  if (nodes.length >= 2) return nodes;
  throw new UnmetNeedError(
    `this suite needs three masters, and the cluster has ${nodes.length}`,
    "Use a cluster that can lose one.",
  );
}

export function requireDistribution({ facts }: Preflight): string {
  if (facts.distribution) return facts.distribution;
  throw new UnmetNeedError(
    `this suite must see etcd, and ${describeNoProfile()}`,
    "Use a cluster whose masters run their own etcd.",
  );
}

/** Three Ready masters that SSH reaches, with every etcd cluster healthy, so that one may go. */
export async function logInToMasters(
  preflight: Preflight,
  cluster?: EtcdClusterName,
): Promise<{ masters: KnownMaster[]; reports: HostReport[] }> {
  const distribution = requireDistribution(preflight);
  const { etcdClusters } = profileNamed(distribution);
  const nodes = await preflight.settle("three Ready masters", async (unsettled) => {
    const value = await readMasterNodes(preflight);
    const count = value.length === 3 ? [] : [`it has ${value.length} master Nodes, not 3`];
    const operator = unsettled.includes("etcd") ? ["the etcd operator is not settled"] : [];
    return { value, problems: [...count, ...value.flatMap(nodeProblems), ...operator] };
  });
  const masters = nodes.map((node) => ({ ...knownHostOf(node), etcd: { distribution, cluster: cluster ?? "main" } }));

  await preflight.useSsh();
  const reports = await logInToEach(preflight, masters);
  const [first] = masters as [KnownMaster];
  const members = etcdClusters.map((name) => ({ ...first, etcd: { distribution, cluster: name } }));
  await preflight.need("etcd has three healthy members", () => requireSoundEtcd(preflight, members));
  return { masters, reports };
}

export async function logInToEach(preflight: Preflight, masters: KnownHost[]): Promise<HostReport[]> {
  const reports = await preflight.overSsh("SSH and sudo on each master", () =>
    Promise.all(masters.map((one) => logIn(preflight.access, one))),
  );
  await preflight.need("the hosts are the Nodes of this kubeconfig", () => {
    masters.forEach((master, index) => requireSameMachine(master, reports[index] as HostReport));
  });
  return reports;
}

/** `--victim`, or else the seed's choice. `kind` completes "is not …". */
export function chooseVictim<T extends { name: string }>({ victim, seed }: Plan, candidates: T[], kind: string): T {
  const chosen =
    victim === undefined
      ? draw(seed, "victim", candidates, ({ name }) => name)
      : candidates.find(({ name }) => name === victim);
  if (chosen) return chosen;
  if (candidates.length === 0) throw new UnmetNeedError(`no Node of this cluster is ${kind}`);
  const names = candidates.map(({ name }) => name).sort();
  throw new RefusedError(`--victim ${victim} is not ${kind}`, `Use one of: ${names.join(", ")}.`);
}
