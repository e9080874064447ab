// `--kill command`: the user's programs stop a victim, and bring back it or another host.
import { existsSync } from "node:fs";
import { SshError } from "../access/ssh.js";
import { deleteNode } from "../cluster/machines.js";
import type { Master } from "../cluster/masters.js";
import { markNodeLost } from "../cluster/nodes.js";
import { outageOf, victimNamed } from "../cluster/outage.js";
import type { OutagePlan } from "../cluster/outage-plan.js";
import { askAgain, tryOn, waitOn, withoutRetries, type Cluster } from "../engine/cluster.js";
import { defineOperation, perform } from "../engine/operation.js";
import { paths } from "../objects/paths.js";
import { isMasterNode, isReady, nameOf } from "../objects/read.js";
import type { Node } from "../objects/types.js";
import { ExplainedError, NoVerdictError } from "../support/errors.js";
import { quote } from "../support/shell.js";
import { notYet } from "../support/wait.js";
import { isSilent, type Provider } from "./provider.js";
import { isSetAside, rejoinSameHost } from "./same-host.js";
import { runUserProgram, variablesOf } from "./user-program.js";

const ON = "this machine";

const shown = (command: string, victim: Master): string =>
  [
    ...Object.entries(variablesOf(victim)).map(([name, value]) => `${name}=${quote(value)}`),
    `sh -c ${quote(command)}`,
  ].join(" ");

function run(cluster: Cluster, flag: string, command: string, victim: Master, timeoutMs: number): Promise<void> {
  // `recover` may be started elsewhere than the run was, even on another machine.
  const { workingFolder } = outageOf(cluster.journal);
  const folder = workingFolder !== undefined && existsSync(workingFolder) ? workingFolder : undefined;
  return runUserProgram(cluster, { flag, command, folder, timeoutMs }, victim);
}

const replaceCommand = defineOperation<{ node: string; command: string }>({
  name: "replace-command",
  describe: ({ command }) => command,
  planned: ({ node, command }, { journal }) => ({ on: ON, command: shown(command, victimNamed(journal, node)) }),
  apply: (cluster, { node, command }) =>
    run(cluster, "--replace-command", command, victimNamed(cluster.journal, node), cluster.deadlines.machines),
});

/** A host with another key at that address is another host. */
async function isBack(cluster: Cluster, victim: Master): Promise<boolean> {
  const answer = await tryOn(withoutRetries(cluster), victim, "cat /etc/machine-id").catch((error: unknown) => {
    const isOfBastion = error instanceof SshError && error.hop !== "host" && error.problem !== "unreachable";
    if (cluster.signal.aborted || isOfBastion || !(error instanceof ExplainedError)) throw error;
  });
  if (answer?.code)
    throw new NoVerdictError(`${victim.name} answers, but not with its machine ID: ${answer.stderr.trim()}`);
  return answer?.stdout.trim().split("\n").at(-1) === victim.machineId;
}

/** A Ready master that the cluster did not have before the drill, and that stands for no other victim. */
async function findNewcomer({ kube, journal }: Cluster): Promise<Node | undefined> {
  const { survivor, victims, successors = {} } = outageOf(journal);
  const isOriginal = ({ metadata, status }: Node): boolean =>
    [survivor, ...victims].some(
      ({ name, machineId }) => name === metadata.name && machineId === status?.nodeInfo?.machineID,
    );
  return (await kube.list<Node>(paths.nodes)).items.find(
    (node) =>
      isMasterNode(node) && isReady(node) && !isOriginal(node) && !Object.values(successors).includes(nameOf(node)),
  );
}

/** One victim at a time: two hosts that were only powered on again would form their old cluster. */
async function bringBack(cluster: Cluster, victim: Master, command: string): Promise<string> {
  const { journal, deadlines } = cluster;
  if (isSetAside(cluster, victim)) return rejoinSameHost(cluster, victim);
  const look = async (): Promise<Node | "same host" | undefined> =>
    (await findNewcomer(cluster)) ?? ((await isBack(cluster, victim)) ? "same host" : undefined);

  const wasStarted = journal.entriesOf(replaceCommand).some(({ args }) => args.node === victim.name);
  const isDone = journal.isDone(replaceCommand, ({ node }) => node === victim.name);
  if (!wasStarted || (!isDone && !(await look()))) {
    await perform(cluster, markNodeLost, { node: victim.name });
    await perform(cluster, replaceCommand, { node: victim.name, command });
  }
  if (cluster.dryRun) {
    const command = `if another host joins, DELETE the Node ${victim.name} and skip its next commands`;
    cluster.dryRun.commands.push({ op: "note", on: "API", command });
    return rejoinSameHost(cluster, victim);
  }
  const found = await waitOn(cluster, `a host in place of ${victim.name}`, deadlines.join, async () => {
    return (await look().catch(askAgain)) ?? notYet(`${victim.name} does not answer, and no new master is Ready`);
  });
  if (found === "same host") return rejoinSameHost(cluster, victim);
  if (nameOf(found) !== victim.name) await perform(cluster, deleteNode, { name: victim.name, uid: victim.nodeUid });
  return nameOf(found);
}

export function userCommands({ killCommand = "", replaceCommand: command }: OutagePlan): Provider {
  return {
    describeKill: (victim) => ({ on: ON, command: shown(killCommand, victim) }),
    kill: (cluster, victim) => run(cluster, "--kill-command", killCommand, victim, cluster.deadlines.loseQuorum),
    isDown: isSilent,
    ...(command !== undefined && { bringBack: (cluster, victim) => bringBack(cluster, victim, command) }),
  };
}
