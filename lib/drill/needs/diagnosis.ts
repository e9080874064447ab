// A drill must not be blamed for a fault that was there before it. These look for one as `diagnose` does.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { approverObstacles, newHostObstacles } from "../../checks/admission.js";
import { differingHashes, raisedAlarms } from "../../checks/etcd.js";
import { clusterTime } from "../../cluster/clock.js";
import { etcdProblems } from "../../cluster/health.js";
import { gatherEtcdInfo } from "../../cluster/host-evidence.js";
import type { EtcdHost } from "../../cluster/masters.js";
import { Gatherer } from "../../snapshot/gather.js";
import { readSnapshot } from "../../snapshot/read.js";
import type { Snapshot } from "../../snapshot/snapshot.js";
import { writeWhole } from "../../snapshot/unfinished.js";
import { messageOf, RefusedError } from "../../support/errors.js";
import { refuseUnhealthy, type Preflight } from "../preflight.js";

async function temporarySnapshot(
  { access, facts }: Preflight,
  gather: (gatherer: Gatherer) => Promise<void>,
): Promise<Snapshot> {
  const folder = await mkdtemp(join(tmpdir(), "quorum-drill-preflight-")).catch((error: unknown) => {
    throw new RefusedError(
      `preflight has no temporary folder: ${messageOf(error)}`,
      "Set TMPDIR to a writable folder.",
    );
  });
  try {
    const gatherer = new Gatherer(access.kube, folder, () => clusterTime(facts));
    await writeWhole(gatherer, () => gather(gatherer));
    // With nothing written, the folder would be refused as no snapshot at all.
    const snapshot = await readSnapshot(folder, { signal: access.signal }).catch((error: unknown) => {
      refuseUnhealthy(gatherer.warnings);
      throw error;
    });
    return { ...snapshot, warnings: [...gatherer.warnings, ...snapshot.warnings] };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** For a drill that needs the machine approver, if the cluster has one: for a CSR, or to admit a new host. */
export async function requireApprovals(preflight: Preflight, of: "a CSR" | "a new host"): Promise<void> {
  if (preflight.facts.approverImage === undefined) return;
  await preflight.check(`nothing keeps the approver from approving ${of}`, async () => {
    const snapshot = await temporarySnapshot(preflight, (gatherer) => gatherer.gatherCore());
    const obstacles = (of === "a CSR" ? approverObstacles : newHostObstacles)(snapshot);
    if (obstacles.length === 0) return;
    throw new RefusedError(
      `the cluster is not healthy: ${obstacles.join("; ")}`,
      "Repair it first. quorum-drill gather and quorum-drill diagnose name the cause and its remedy.",
    );
  });
}

/** Three healthy voters with the same keys, and no alarm, in the etcd cluster of each of these members. */
export async function requireSoundEtcd(preflight: Preflight, members: EtcdHost[]): Promise<void> {
  const { access } = preflight;
  const faultsInData = async (member: EtcdHost): Promise<string[]> => {
    const { etcd, warnings } = await temporarySnapshot(preflight, (gatherer) =>
      gatherEtcdInfo(access, member, gatherer),
    );
    return [...(etcd.alarms ? raisedAlarms(etcd) : warnings), ...differingHashes(etcd)];
  };
  const problems = await Promise.all(members.flatMap((member) => [etcdProblems(access, member), faultsInData(member)]));
  refuseUnhealthy(problems.flat());
}
