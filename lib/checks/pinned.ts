// The verdict on the Deployments of `--pin`.
import { qualifiedName } from "../objects/discovery.js";
import type { PinnedRecord } from "../snapshot/drill-record.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import { parseTime } from "../snapshot/times.js";
import { staleWatchesOf } from "./census.js";
import { outcomeOf, type Check } from "./check.js";
import type { StaleWatch } from "./types.js";

export const pinnedIn = ({ drill }: Snapshot): PinnedRecord[] => drill?.pinned ?? [];

export const pinnedRunning: Check<Snapshot> = {
  id: "pinned-running",
  promise: "every pinned Deployment has its pods Ready at the end",
  judge(snapshot) {
    const namesWhere = (state: boolean | undefined): string[] =>
      pinnedIn(snapshot).flatMap(({ name, ready }) => (ready === state ? name : []));
    return outcomeOf(
      namesWhere(false).map((name) => `the pods of ${name} did not become Ready`),
      namesWhere(undefined).map((name) => `the drill did not wait for ${name}`),
    );
  },
};

/** Those of the pinned Deployments, or all where nothing is pinned. */
export function watchesUnderTest(snapshot: Snapshot): StaleWatch[] {
  const users = pinnedIn(snapshot).map(({ user }) => user);
  return staleWatchesOf(snapshot).filter(({ user }) => users.length === 0 || users.includes(user));
}

/** A watch that has not come back is not in the audit log, and may be stale when it does. */
export function watchesNotBack(snapshot: Snapshot): string[] {
  const restoredMs = parseTime(snapshot.drill?.restore?.at) ?? Infinity;
  return pinnedIn(snapshot).flatMap(({ name, user, watched }) => {
    const back = (snapshot.traffic?.requests ?? [])
      .filter(({ stream, verb, atMs }) => stream.user === user && verb.startsWith("watch") && atMs >= restoredMs)
      .map(({ stream }) => qualifiedName(stream.resource, stream.group));
    const away = watched.filter((resource) => !back.includes(resource));
    return away.length > 0 ? `the audit log shows no watch of ${away.join(", ")} by ${name} since the restore` : [];
  });
}
