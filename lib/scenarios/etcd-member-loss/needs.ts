import { distributionNamed } from "../../distributions/index.js";
import { tryOn } from "../../engine/cluster.js";
import { listMembers } from "../../engine/etcd.js";
import type { KnownMaster } from "../../engine/hosts.js";
import type { Preflight } from "../../engine/preflight.js";
import { chooseVictim, logInToMasters, readMasterNodes, requireDistribution } from "../../engine/preflight-masters.js";
import type { EtcdClusterName } from "../../objects/names.js";
import { builtInNeeds } from "../../suite/needs.js";
import { RefusedError, UnmetNeedError } from "../../support/errors.js";
import { scenario } from "./scenario.js";
import { rulesOf, type MemberLoss } from "./steps.js";

export const etcdMemberLoss = builtInNeeds<MemberLoss>(scenario, {
  harm: "empties the etcd volume of one master of",

  async survey(preflight) {
    const cluster = await preflight.need("a member can come back on an empty volume", () =>
      chooseEtcdCluster(preflight),
    );
    const { masters } = await logInToMasters(preflight, cluster);
    const found = await preflight.need("the victim's member and volume can be found", () => {
      const victim = chooseVictim(preflight.plan, masters, "a master");
      return locate(preflight, victim, masters.find((master) => master !== victim) as KnownMaster);
    });
    const { victim, witness, home } = found;
    const note = `${home.member} of the ${cluster} etcd, on ${victim.name}, will lose ${home.volume}`;
    return { found, note, victims: [victim.name], hosts: [witness, victim] };
  },
});

async function chooseEtcdCluster(preflight: Preflight): Promise<EtcdClusterName> {
  await readMasterNodes(preflight);
  const name = requireDistribution(preflight);
  const { etcdClusters, emptyMember, title } = distributionNamed(name);
  if (!emptyMember) throw new UnmetNeedError(`this suite does not know how ${title} takes a member back`);
  const { etcdCluster: cluster = etcdClusters[0] } = preflight.plan;
  if (etcdClusters.includes(cluster)) return cluster;
  throw new RefusedError(
    `--etcd-cluster ${cluster} does not exist on ${name}`,
    `Use --etcd-cluster ${etcdClusters.join(" or ")}.`,
  );
}

async function locate({ access }: Preflight, victim: KnownMaster, witness: KnownMaster): Promise<MemberLoss> {
  const rules = rulesOf(victim);
  const { cluster } = victim.etcd;
  const [located, apiServer, membersBefore = []] = await Promise.all([
    tryOn(access, victim, rules.locate(cluster)),
    tryOn(access, victim, distributionNamed(victim.etcd.distribution).apiServerReady),
    listMembers(access, witness),
  ]);
  const home = located.code === 0 ? rules.homeFrom(located.stdout, cluster, victim.name) : undefined;
  if (!home || !membersBefore.some(({ name }) => name === home.member)) {
    throw new RefusedError(
      `${victim.name} does not show one manifest and one volume of a member of the ${cluster} etcd:\n${(located.stdout + located.stderr).trim()}`,
      "Check that its etcd runs, from the files that this distribution installs.",
    );
  }
  if (apiServer.code === 0) return { victim, witness, home, membersBefore };
  throw new RefusedError(
    `the API server on ${victim.name} is not ready, or cannot be asked: ${apiServer.stderr.trim()}`,
    "Repair it first.",
  );
}
