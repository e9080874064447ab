import { runOn, type Cluster } from "../../engine/cluster.js";
import { awaitEtcdView, awaitThreeMembers } from "../../engine/etcd.js";
import type { JournalEntry } from "../../engine/journal-record.js";
import type { Healing, Lifecycle } from "../../engine/lifecycle.js";
import { perform } from "../../engine/operation.js";
import { NoVerdictError } from "../../support/errors.js";
import { asRoot } from "../../support/shell.js";
import {
  awaitOwnApiServer,
  bringMemberBack,
  emptyVolume,
  oldIdOf,
  removeOldMember,
  rulesOf,
  stillExists,
  type MemberLoss,
} from "./steps.js";

const WORKAROUND = "remove the stale etcd member";

/** Forwards only: finishes a wipe that was cut short, and removes the old member if that is what stands in the way. */
async function healMember(
  cluster: Cluster,
  wipe: JournalEntry & { args: MemberLoss & { runId: string } },
  healing: Healing,
): Promise<void> {
  const { victim, witness, home, membersBefore } = wipe.args;
  const loss = { victim, witness, home, membersBefore };
  const isSameHost = await stillExists(cluster, victim);

  // With three healthy members the drill, a person or an earlier recovery has done all that there was to do.
  if ((await awaitEtcdView(cluster, witness)).healthy.length < 3) {
    if (wipe.state === "planned" && isSameHost) {
      const answer = await runOn(cluster, victim, asRoot('[ -e "$1" ] || echo parked', home.manifest));
      if (/^parked$/m.test(answer)) await perform(cluster, emptyVolume, wipe.args);
    }
    await bringMemberBack(cluster, loss);
    const isStale = (await awaitEtcdView(cluster, witness)).members.some(({ id }) => id === oldIdOf(loss));
    if (isStale) {
      healing.tried.push(WORKAROUND);
      await perform(cluster, removeOldMember, loss);
    }
    await awaitThreeMembers(cluster, witness, cluster.deadlines.rollout);
    if (isStale) healing.remedy = WORKAROUND;
  }
  if (!isSameHost || (await awaitOwnApiServer(cluster, loss))) return;
  throw new NoVerdictError(
    `etcd is healthy again, but the API server on ${victim.name} is not ready`,
    "Look at its log.",
  );
}

export const memberLifecycle: Lifecycle = {
  concerns: (journal) => journal.entriesOf(emptyVolume).length > 0,
  damage: (journal) => `the etcd volume of ${journal.entriesOf(emptyVolume)[0]?.args.victim.name} was emptied`,
  async heal(cluster, { step, note }, healing) {
    const wipe = cluster.journal.entriesOf(emptyVolume).findLast(({ state }) => state !== "undone");
    if (!wipe) return;
    await step("heal the cluster", async () => {
      await healMember(cluster, wipe, healing).catch(async (error: unknown) => {
        // An unsafe override must not stay on for that. The data that was set aside stays, and so does the lock.
        await rulesOf(wipe.args.victim)
          .operator?.abandon(cluster)
          .catch(() => undefined);
        throw error;
      });
      note(healing.remedy ?? "the member had rejoined");
    });
  },
};
