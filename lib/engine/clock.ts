// Times in a snapshot are compared with the cluster's own, so they must not come from this machine's clock.
import type { Kube } from "../access/kube.js";
import { formatDuration, seconds } from "../support/duration.js";
import type { Facts } from "./facts.js";

const NOTICEABLE_MS = seconds(30);

type Clocked = Pick<Facts, "clockOffsetMs">;

/** The server gives whole seconds, so this is the least offset that its answer allows: 0 where the clocks agree. */
export async function readClockOffset(kube: Kube): Promise<number> {
  const askedMs = Date.now();
  const serverMs = await kube.serverTime();
  if (serverMs === undefined) return 0;
  const [least, most] = [serverMs - Date.now(), serverMs + seconds(1) - askedMs];
  return Math.min(Math.max(0, least), most);
}

export const clusterTime = ({ clockOffsetMs = 0 }: Clocked): Date => new Date(Date.now() + clockOffsetMs);

export function clockWarnings({ clockOffsetMs = 0 }: Clocked): string[] {
  if (Math.abs(clockOffsetMs) < NOTICEABLE_MS) return [];
  const difference = `${formatDuration(Math.abs(clockOffsetMs))} ${clockOffsetMs < 0 ? "ahead of" : "behind"}`;
  return [
    `this machine's clock is ${difference} the cluster's. Snapshots have the cluster's time, and steps have this machine's`,
  ];
}
