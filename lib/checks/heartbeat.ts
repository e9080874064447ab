// A Node stays Ready in the API until a controller manager notices its silence, and none may be running.

import { conditionOf, isReady, nameOf } from "../objects/read.js";
import type { Node } from "../objects/types.js";
import type { Snapshot, Stored } from "../snapshot/snapshot.js";
import { latest, parseTime } from "../snapshot/times.js";
import { formatDuration, minutes } from "../support/duration.js";
import { evidenceOf, oncePerSnapshot, rfc3339 } from "./facts.js";
import type { Citation } from "./types.js";

/** A kubelet posts an unchanged status about every five minutes, and the Nodes may have been read before the logs. */
const FRESH_MS = minutes(20);

const renewals = oncePerSnapshot(
  ({ leases = [] }) => new Map(leases.map((lease) => [nameOf(lease), parseTime(lease.spec?.renewTime)])),
);

export function lastHeardMs(node: Node, snapshot: Snapshot): number | undefined {
  return latest([parseTime(conditionOf(node, "Ready")?.lastHeartbeatTime), renewals(snapshot).get(nameOf(node))]);
}

function isStale(node: Node, snapshot: Snapshot): boolean {
  return (snapshot.startedAtMs ?? snapshot.capturedAtMs) - (lastHeardMs(node, snapshot) ?? Infinity) > FRESH_MS;
}

/** Ready, and heard from lately. */
export const isLive = (node: Node, snapshot: Snapshot): boolean => isReady(node) && !isStale(node, snapshot);

/** Its kubelet no longer reaches the API. One that reports a problem is not silent. */
export const isSilent = (node: Node, snapshot: Snapshot): boolean =>
  conditionOf(node, "Ready")?.status === "Unknown" || isStale(node, snapshot);

export const silentNodes = oncePerSnapshot((snapshot) =>
  (snapshot.nodes ?? []).filter((node) => isSilent(node, snapshot)),
);

export const isEveryNodeDown = (snapshot: Snapshot): boolean =>
  Boolean(snapshot.nodes?.length) && silentNodes(snapshot).length === snapshot.nodes?.length;

export function describeUnready(node: Node, snapshot: Snapshot): string {
  const ready = conditionOf(node, "Ready");
  if (!isReady(node))
    return `Node ${nameOf(node)} is not Ready: ${ready?.message ?? ready?.reason ?? "it reports no reason"}`;
  const silence = formatDuration(snapshot.capturedAtMs - (lastHeardMs(node, snapshot) ?? 0));
  return `Node ${nameOf(node)} still reads Ready, but its last heartbeat is ${silence} older than the snapshot`;
}

export function citeSilence(node: Stored<Node>, snapshot: Snapshot): Citation {
  const heardMs = lastHeardMs(node, snapshot);
  return evidenceOf(node, `Node ${nameOf(node)} is silent${heardMs === undefined ? "" : ` since ${rfc3339(heardMs)}`}`);
}
