// Drills on the model, each with every state in which its run could die.
import { outageOf } from "../../../lib/cluster/outage.js";
import { procedureOf } from "../../../lib/distributions/index.js";
import type { Cluster } from "../../../lib/engine/cluster.js";
import { lock } from "../../../lib/engine/lock.js";
import { perform } from "../../../lib/engine/operation.js";
import { release, undoChanges } from "../../../lib/engine/undo.js";
import { paths } from "../../../lib/objects/paths.js";
import { bringMemberBack, loseVolume } from "../../../lib/scenarios/etcd-member-loss/steps.js";
import { backUp } from "../../../lib/scenarios/quorum-restore/backup.js";
import { killVictims } from "../../../lib/scenarios/quorum-restore/kill.js";
import { createPod } from "../../../lib/scenarios/quorum-restore/probe-objects.js";
import { awaitSuccessors, bringBackAll } from "../../../lib/scenarios/quorum-restore/rejoin.js";
import { restore, reviveSurvivor } from "../../../lib/scenarios/quorum-restore/restore.js";
import { marker } from "../../../lib/scenarios/quorum-restore/revisions.js";
import { findOperation } from "../../contract/internals.js";
import { readJson, SHARDS, SUITES, unpack } from "../../contract/released.js";
import { connect } from "./connect.js";
import { World } from "./world.js";

export interface Crash {
  /** The last thing that the journal has. */
  after: string;
  data;
  world: World;
}

export const recordedJournal = (suite: string) => ({
  ...readJson(unpack("runs"), SHARDS[SUITES.indexOf(suite)], "runs/1/journal.json"),
  copies: [],
  finished: false,
});

/** The recorded quorum restore, as its journal would begin with another kill, or on kubeadm. */
export function outageJournal(kill: string, distribution = "openshift") {
  const data = { ...recordedJournal("quorum-restore"), entries: [], gapEnd: 200 };
  data.plan.kill = kill;
  data.facts.distribution = distribution;
  for (const master of distribution === "kubeadm" ? [data.survivor, ...data.victims] : []) {
    const layout = { member: master.name, dataDir: "/var/lib/etcd", apiAddress: master.address, apiPort: "6443" };
    Object.assign(master, {
      machineName: "",
      layout: { ...layout, peerUrl: "" },
      etcd: { distribution, cluster: "main" },
    });
  }
  return data;
}

export async function upToTheKill(cluster: Cluster) {
  const { runId, plan, survivor } = outageOf(cluster.journal);
  await perform(cluster, lock, { runId });
  await backUp(cluster);
  await perform(cluster, marker, { runId });
  await createPod(cluster, `quorum-drill-${runId}`, survivor.name, "pause");
  await killVictims(cluster, plan.kill);
}

async function withSameHosts(cluster: Cluster) {
  await upToTheKill(cluster);
  await restore(cluster, 1);
  await reviveSurvivor(cluster);
  await awaitSuccessors(cluster, await bringBackAll(cluster, outageOf(cluster.journal).victims));
  await procedureOf(outageOf(cluster.journal)).regrow(cluster);
}

const operations = new Map<string, ReturnType<typeof findOperation>>();

const replaying = (entries) => async (cluster: Cluster, world: World) => {
  for (const { op, args } of entries) {
    if (!operations.has(op)) operations.set(op, findOperation(op));
    await perform(cluster, await operations.get(op), args);
    const service = cluster.journal.data.entries.at(-2)?.args.name;
    if (op === "aws-balancer") world.balancers[args.name] = `${paths.core("default", "services")}/${service}`;
    if (op === "delete-machine") world.remove(`${paths.machines}/${args.name}`);
  }
};

/** The recorded loss of a member, on a distribution where a person has to remove the old one. */
function memberLossOn(distribution: string) {
  const data = JSON.parse(
    JSON.stringify(recordedJournal("etcd-member-loss")).replaceAll('"kops"', `"${distribution}"`),
  );
  const loss = data.entries.find(({ op }) => op === "stop-etcd-member").args;
  for (const member of loss.membersBefore) {
    if (member.address === loss.victim.address) member.name = loss.home.member = loss.victim.name;
    member.peerUrl = `https://${member.address}:2380`;
  }
  const { victim, witness, home, membersBefore } = loss;
  const run = async (cluster: Cluster) => {
    await perform(cluster, lock, { runId: data.runId });
    await loseVolume(cluster, { victim, witness, home, membersBefore });
    await bringMemberBack(cluster, { victim, witness, home, membersBefore });
  };
  return { data, run };
}

function recorded(suite: string) {
  const data = recordedJournal(suite);
  return { data, run: replaying(data.entries) };
}

export const DRILLS = {
  ...Object.fromEntries(SUITES.map((suite) => [`${suite}, as recorded`, () => recorded(suite)])),
  "quorum-restore that stops services": () => ({ data: outageJournal("stop-services"), run: withSameHosts }),
  "quorum-restore on kubeadm": () => ({ data: outageJournal("stop-services", "kubeadm"), run: withSameHosts }),
  "etcd-member-loss on OpenShift": () => memberLossOn("openshift"),
  "etcd-member-loss on kubeadm": () => memberLossOn("kubeadm"),
};

/** Runs a drill to its end, and keeps the state on each side of each write to its journal. */
export async function crashesOf({ data, run }): Promise<Crash[]> {
  const world = new World(data);
  const cluster = connect(world, { ...data, entries: [] });
  const { journal } = cluster;
  const crashes: Crash[] = [];
  const keep = (after: string) => crashes.push({ after, data: structuredClone(journal.data), world: world.clone() });
  const [plan, mark] = [journal.plan.bind(journal), journal.mark.bind(journal)];
  journal.plan = (...args) => {
    const entry = plan(...args);
    keep(`${entry.op} was planned`);
    return entry;
  };
  journal.mark = (entry, state) => {
    if (state !== "planned") keep(`${entry.op} was ${state}, and not yet marked`);
    mark(entry, state);
    if (state === "done") keep(`${entry.op} was done`);
  };
  await run(cluster, world);
  // Only a cluster that came back by itself is tidied without healing.
  if (world.healthyMembers.length === 3) await undoChanges(cluster).then(() => release(cluster));
  return crashes;
}
