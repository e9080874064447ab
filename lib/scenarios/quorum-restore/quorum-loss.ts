// The proof on which a restore rests: both victims are down, and nothing takes a write.
import { outageOf } from "../../cluster/outage.js";
import { currentRevision } from "../../engine/api.js";
import { askAgain, inTime, waitOn, withoutRetries, type Cluster } from "../../engine/cluster.js";
import { hasQuorum, localRevision } from "../../engine/etcd.js";
import { namesOf } from "../../engine/hosts.js";
import { NoVerdictError } from "../../support/errors.js";
import { NotYet, notYet } from "../../support/wait.js";
import { victimsDown } from "./kill.js";

export const apiHasQuorum = (cluster: Cluster): Promise<boolean> =>
  currentRevision(withoutRetries(cluster).kube).then(Boolean, () => false);

/**
 * What speaks against the outage, or "". It is seen from the survivor, so that a fault of our own network cannot pass
 * for it. A liveness probe that needs quorum ends the survivor's etcd, as on OpenShift 4.8 to 4.11. The victims could
 * then have a majority of their own, so the API is asked in its place.
 */
async function doubtsOf(cluster: Cluster): Promise<string> {
  const { survivor, victims } = outageOf(cluster.journal);
  const [down, quorum, revision] = await Promise.all([
    victimsDown(cluster, cluster.deadlines.silence),
    hasQuorum(cluster, survivor),
    localRevision(cluster, survivor),
  ]);
  const up = victims.filter((victim) => !down.includes(victim));
  const doubts = [
    up.length > 0 && `${namesOf(up)} still answer${up.length === 1 ? `s, and ${namesOf(down)} is down` : ""}`,
    quorum && "etcd still has quorum",
  ].filter(Boolean);
  if (doubts.length > 0) return doubts.join("; ");
  return revision === undefined && (await apiHasQuorum(cluster)) ? "the API still has quorum" : "";
}

export async function proveQuorumLost(cluster: Cluster): Promise<void> {
  let saw = "";
  const proof = waitOn(cluster, "the loss of quorum", cluster.deadlines.loseQuorum, async () => {
    const doubts = await doubtsOf(cluster).catch(askAgain);
    saw = doubts instanceof NotYet ? doubts.saw : doubts;
    return saw ? notYet(saw) : undefined;
  });
  if (await inTime(cluster, proof)) return;
  throw new NoVerdictError(
    `the kill reported success, but ${saw || "nothing could be observed"}. No restore was tried`,
    "Check the hosts, or choose another --kill.",
  );
}

/** A restore beside a cluster that has come back would lose its writes, and split it. */
export async function requireQuorumStillLost(cluster: Cluster): Promise<void> {
  const doubts = await waitOn(cluster, "a new look at the outage", cluster.deadlines.loseQuorum, () =>
    doubtsOf(cluster).catch(askAgain),
  );
  if (!doubts) return;
  throw new NoVerdictError(
    `the outage ended before the restore: ${doubts.replaceAll("still", "now")}. No restore was tried`,
    "Find out what started the victims, and keep it from doing so during a drill.",
  );
}
