// How long a Machine may take to come and to go.

import { isDeleting, isMasterMachine, nameOf } from "../objects/read.js";
import type { Machine } from "../objects/types.js";
import type { Snapshot, Stored } from "../snapshot/snapshot.js";
import { parseTime } from "../snapshot/times.js";
import { formatDuration, minutes } from "../support/duration.js";
import { platformOf } from "./distribution.js";
import { evidenceOf, joinMs, subjectOf } from "./facts.js";
import { conditionsOf, isFailure, machineWords } from "./own-words.js";
import type { Recogniser, Sighting } from "./recogniser.js";
import type { Citation } from "./types.js";

/** A server is inspected, wiped and imaged, and boots several times on the way. */
const BARE_METAL_MS = minutes(60);
/** A master waits for its replacement to join etcd. */
const DELETION_MS = { worker: minutes(30), master: minutes(60) };

/** The time that a Machine has until its host asks for a certificate. */
export function bootMs(machine: Machine, snapshot: Snapshot): number {
  const platform = platformOf(snapshot);
  const mayBeImaging = machine.status?.phase === "Provisioning" && !conditionsOf(machine).some(isFailure);
  const isSlow = platform === undefined ? mayBeImaging : platform === "BareMetal";
  return isSlow && !snapshot.drill ? BARE_METAL_MS : joinMs(snapshot);
}

/** In the order in which the machine controller waits for them. */
function holdsOn(machine: Stored<Machine>): Citation[] {
  const hooks = Object.entries(machine.spec?.lifecycleHooks ?? {}).flatMap(([stage, all]) =>
    all.map(({ name, owner }) => `the ${stage} hook ${name} of ${owner}`),
  );
  const finalizers = (machine.metadata.finalizers ?? []).map((name) => `the finalizer ${name}`);
  const holds = [...hooks, ...finalizers].join(", ");
  return holds ? [evidenceOf(machine, `Machine ${nameOf(machine)} is held by ${holds}`)] : [];
}

export const stuckDeleting: Recogniser = {
  cause: "machine-stuck-deleting",
  id: "machines-deleted",
  promise: "every Machine that is deleted goes away",
  sightings: (snapshot) =>
    (snapshot.machines ?? []).filter(isDeleting).map((machine): Sighting => {
      const tookMs = Math.max(0, snapshot.capturedAtMs - (parseTime(machine.metadata.deletionTimestamp) ?? Infinity));
      const allowedMs =
        platformOf(snapshot) === "BareMetal"
          ? BARE_METAL_MS
          : DELETION_MS[isMasterMachine(machine) ? "master" : "worker"];
      const saw = `Machine ${nameOf(machine)} has been deleting for ${formatDuration(tookMs)}`;
      if (tookMs <= allowedMs) return { is: "unknown", saw: `${saw}, and has ${formatDuration(allowedMs)}` };
      const evidence = [evidenceOf(machine, saw), ...machineWords(machine), ...holdsOn(machine)];
      return { is: "ongoing", saw, subjects: [subjectOf("machines", machine)], evidence };
    }),
};
