// A drill must not be blamed for a fault that was there before it. These look for one as `diagnose` does.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { faultsInEtcdData } from "../checks/etcd.js";
import { Gatherer } from "../snapshot/gather.js";
import { readSnapshot } from "../snapshot/read.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import { writeWhole } from "../snapshot/unfinished.js";
import { messageOf, RefusedError } from "../support/errors.js";
import { clusterTime } from "./clock.js";
import { etcdProblems } from "./health.js";
import { gatherEtcdInfo } from "./host-evidence.js";
import type { EtcdHost } from "./hosts.js";
import { refuseUnhealthy, type Preflight } from "./preflight.js";

export async function temporarySnapshot(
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

/** Three healthy voters with the same keys, and no alarm, in the etcd cluster of each of these members. */
export async function requireSoundEtcd(preflight: Preflight, members: EtcdHost[]): Promise<void> {
  const { access } = preflight;
  const faultsInData = async (member: EtcdHost): Promise<string[]> => {
    const { etcd, warnings } = await temporarySnapshot(preflight, (gatherer) =>
      gatherEtcdInfo(access, member, gatherer),
    );
    return [...(etcd.alarms ? [] : warnings), ...faultsInEtcdData(etcd)];
  };
  const problems = await Promise.all(members.flatMap((member) => [etcdProblems(access, member), faultsInData(member)]));
  refuseUnhealthy(problems.flat());
}
