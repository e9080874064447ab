import { startDetached } from "../../access/detached.js";
import { outageOf } from "../../cluster/outage.js";
import { hostFolderOf, procedureOf } from "../../distributions/index.js";
import type { Situation } from "../../distributions/restore-procedure.js";
import { runOn, tryOn, waitOn, type Cluster } from "../../engine/cluster.js";
import { awaitJob } from "../../engine/host-job.js";
import { defineOperation, perform } from "../../engine/operation.js";
import { NoVerdictError } from "../../support/errors.js";
import { quote } from "../../support/shell.js";
import { notYet, type NotYet } from "../../support/wait.js";
const backupCommand = (situation: Situation): string => procedureOf(situation).backup(situation).command;
const removeHostFolderCommand = (situation: Situation): string => `sudo -n rm -rf ${quote(hostFolderOf(situation))}`;

export const backup = defineOperation<{ attempt: number }, { code: number; output: string }>({
  name: "backup",
  undone: "last",
  describe: ({ attempt }) => `attempt ${attempt} at a backup`,
  planned: (_, { journal }) => ({ on: outageOf(journal).survivor.name, command: backupCommand(outageOf(journal)) }),
  assume: () => ({ code: 0, output: '"revision":0' }),
  describeUndo: (_, { journal }) => removeHostFolderCommand(outageOf(journal)),
  async apply(cluster, { attempt }) {
    const outage = outageOf(cluster.journal);
    const folder = `${hostFolderOf(outage)}/backup-${attempt}`;
    await startDetached(cluster.ssh, outage.survivor, { folder, command: backupCommand(outage) });
    return awaitJob(cluster, outage.survivor, { folder, what: "the backup", timeoutMs: cluster.deadlines.backup });
  },
  undo: (cluster) =>
    runOn(cluster, outageOf(cluster.journal).survivor, removeHostFolderCommand(outageOf(cluster.journal))),
});

export interface Backup {
  revision: number;
  bytes: number;
}

/** Takes a backup on the survivor, and proves it whole. */
export async function backUp(cluster: Cluster): Promise<Backup> {
  const outage = outageOf(cluster.journal);
  const { survivor } = outage;
  const procedure = procedureOf(outage);
  const { name } = procedure.backup(outage);
  let attempt = 0;
  const tryOnce = async (): Promise<string | NotYet> => {
    const { code, output } = await perform(cluster, backup, { attempt: ++attempt });
    if (code === 0) return output;
    const busy = /Currently the \S+ operator is progressing/.exec(output);
    if (busy) return notYet(busy[0]);
    throw new NoVerdictError(`${name} exited ${code} on ${survivor.name}:\n${output.trim()}`, "Nothing was killed.");
  };
  const output = await (cluster.dryRun
    ? (tryOnce() as Promise<string>)
    : waitOn(cluster, "a backup", cluster.deadlines.backup, tryOnce));

  const bytes = await verifyBackup(cluster, `${name} exited 0 on ${survivor.name}, but`, "Nothing was killed.");
  const revision = /"revision":(\d+)/.exec(output)?.[1];
  if (revision !== undefined) return { revision: Number(revision), bytes };
  throw new NoVerdictError(`${name} exited 0 on ${survivor.name}, but it printed no revision`, "Nothing was killed.");
}

/** Returns the snapshot's size. The error is `opening`, then what is wrong; its remedy begins with `state`. */
export async function verifyBackup(cluster: Cluster, opening: string, state: string): Promise<number> {
  const outage = outageOf(cluster.journal);
  const { code, stdout, stderr } = await tryOn(cluster, outage.survivor, procedureOf(outage).verifyBackup(outage));
  if (code === 0) return Number(stdout);
  throw new NoVerdictError(
    `${opening} ${stdout.trim() || stderr.trim()}`,
    `${state} Check ${hostFolderOf(outage)} on ${outage.survivor.name}, and its free space.`,
  );
}
