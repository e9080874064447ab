import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { cacheFolder } from "../../lib/lab/install/cache.js";
import { ensurePrograms } from "../../lib/lab/programs.js";
import { ControlPlane } from "./control-plane.js";
import { prepareMasters, type Master } from "./masters.js";
import { Phases, type Floor } from "./phases.js";
import { Processes } from "./processes.js";

type FiveMasters = [Master, Master, Master, Master, Master];

/** Times a start, a loss of quorum, a restore and a regrowth with the lab's programs and nothing of the harness. */
export async function measureFloor(interrupt: AbortSignal): Promise<Floor> {
  const processes = new Processes(await ensurePrograms(undefined, { signal: interrupt }), interrupt);
  await mkdir(cacheFolder(), { recursive: true });
  // On the labs' disk, since etcd's pace is that of its fsync.
  const folder = await mkdtemp(join(cacheFolder(), "floor-"));
  try {
    const masters = (await prepareMasters(folder, 5)) as FiveMasters;
    return await loseAndRegrow(processes, masters, join(folder, "snapshot.db"));
  } finally {
    await processes.close().finally(() => rm(folder, { recursive: true, force: true }));
  }
}

async function loseAndRegrow(processes: Processes, masters: FiveMasters, snapshot: string): Promise<Floor> {
  const [survivor, firstVictim, secondVictim, second, third] = masters;
  const founders = [survivor, firstVictim, secondVictim];
  const plane = new ControlPlane(processes);
  const phases = new Phases();
  const { phase } = phases;

  const etcds = Promise.all(founders.map((master) => plane.startEtcd(master, founders)));
  const apiServers = inBackground(Promise.all(founders.map((master) => plane.startKubernetes(master))));
  await phase("three etcd serve", etcds);
  await phase("three API servers are ready", apiServers);
  await phase("controller manager and scheduler have leaders", plane.awaitLeaders(survivor, 0));
  phases.endStart();

  await phase("save a snapshot", plane.save(survivor, snapshot));
  await phase("kill two masters", processes.kill([firstVictim, secondVictim]));
  await phase("stop the survivor", processes.kill([survivor]));
  await phase("restore the snapshot", plane.restore(survivor, snapshot));
  const restoredAtMs = Date.now();
  await phase(
    "the survivor is ready",
    Promise.all([plane.startEtcd(survivor, [survivor]), plane.startKubernetes(survivor)]),
  );

  const leaders = inBackground(plane.awaitLeaders(survivor, restoredAtMs));
  await phase("the second member votes", plane.addMember(second, [survivor]));
  const secondIsReady = inBackground(plane.startKubernetes(second));
  await phase("the third member votes", plane.addMember(third, [survivor, second]));
  await phase(
    "three masters are ready again",
    Promise.all([
      ...[plane.startKubernetes(third), secondIsReady, plane.awaitReady(survivor)],
      ...[plane.awaitVoters(survivor, 3), leaders],
    ]),
  );
  return phases.floor;
}

/** For work that is awaited later: a failure meanwhile must not end the process before it has cleaned up. */
function inBackground<T>(work: Promise<T>): Promise<T> {
  work.catch(() => undefined);
  return work;
}
