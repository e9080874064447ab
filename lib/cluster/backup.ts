import { startDetached } from "../access/detached.js";
import { NoVerdictError } from "../support/errors.js";
import { quote } from "../support/shell.js";
import { notYet } from "../support/wait.js";
import { runOn, tryOn, waitOn, type Cluster } from "./cluster.js";
import { distributionOf } from "./distributions/index.js";
import type { Situation } from "./distributions/distribution.js";
import { awaitJob } from "./host-job.js";
import { perform, type Operation } from "./operation.js";

export const hostFolderOf = (situation: Situation): string => distributionOf(situation).hostFolder(situation.runId);
export const removeHostFolderCommand = (situation: Situation): string =>
  `sudo -n rm -rf ${quote(hostFolderOf(situation))}`;

export const backup: Operation<{ attempt: number }, { code: number; output: string }> = {
  name: "backup",
  describe: ({ attempt }) => `attempt ${attempt} at a backup`,
  async apply(cluster, { attempt }) {
    const { outage } = cluster.journal;
    const folder = `${hostFolderOf(outage)}/backup-${attempt}`;
    await startDetached(cluster.ssh, outage.survivor, {
      folder,
      command: distributionOf(outage).backup(outage).command,
    });
    return awaitJob(cluster, outage.survivor, { folder, what: "the backup", timeoutMs: cluster.deadlines.backup });
  },
  undo: (cluster) => runOn(cluster, cluster.journal.outage.survivor, removeHostFolderCommand(cluster.journal.outage)),
};

export interface Backup {
  revision: number;
  bytes: number;
}

/** Takes a backup on the survivor, and proves it whole. */
export async function backUp(cluster: Cluster): Promise<Backup> {
  const { outage } = cluster.journal;
  const { survivor } = outage;
  const distribution = distributionOf(outage);
  const { name } = distribution.backup(outage);
  let attempt = 0;
  const output = await waitOn(cluster, "a backup", cluster.deadlines.backup, async () => {
    const { code, output } = await perform(cluster, backup, { attempt: ++attempt });
    if (code === 0) return output;
    const busy = /Currently the \S+ operator is progressing/.exec(output);
    if (busy) return notYet(busy[0]);
    throw new NoVerdictError(`${name} exited ${code} on ${survivor.name}:\n${output.trim()}`, "Nothing was killed.");
  });

  const verified = await tryOn(cluster, survivor, distribution.verifyBackup(outage));
  const revision = /"revision":(\d+)/.exec(output)?.[1];
  if (verified.code !== 0 || revision === undefined) {
    const problem = verified.code === 0 ? "it printed no revision" : verified.stdout.trim() || verified.stderr.trim();
    throw new NoVerdictError(
      `${name} exited 0 on ${survivor.name}, but ${problem}`,
      `Nothing was killed. Check the free space for ${hostFolderOf(outage)}, and take a backup by hand.`,
    );
  }
  return { revision: Number(revision), bytes: Number(verified.stdout) };
}
