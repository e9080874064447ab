// What the service controller's events say about a LoadBalancer Service.

import { createdMs, evidenceOf } from "../../checks/facts.js";
import type { Citation } from "../../checks/types.js";
import { revisionOf } from "../../objects/read.js";
import { signIn } from "../../snapshot/signs.js";
import type { Snapshot } from "../../snapshot/snapshot.js";
import { latest, parseTime } from "../../snapshot/times.js";

export type ServiceEvent = NonNullable<Snapshot["events"]>[number];

export interface ServiceName {
  namespace?: string;
  name?: string;
}

const FAILURES = ["SyncLoadBalancerFailed", "UpdateLoadBalancerFailed"];
const SUCCESSES = ["EnsuredLoadBalancer", "UpdatedLoadBalancer"];

export const keyOf = ({ namespace = "", name = "" }: ServiceName): string => `${namespace}/${name}`;
const isFailure = ({ reason = "" }: ServiceEvent): boolean => FAILURES.includes(reason);
export const isSuccess = ({ reason = "" }: ServiceEvent): boolean => SUCCESSES.includes(reason);
export const blamesVmCache = ({ message = "" }: ServiceEvent): boolean => signIn(message)?.kind === "vm-not-in-cache";
export const describeEvent = ({ reason, message }: ServiceEvent): string => `${reason}: ${message ?? ""}`;
export const quotedEvent = (event: ServiceEvent): Citation => evidenceOf(event, describeEvent(event));

/** Oldest first, without those about an earlier Service of the same name. `key` is `namespace/name`. */
export function eventsAbout(key: string, { events = [], services = [] }: Snapshot): ServiceEvent[] {
  const uid = services.find(({ metadata }) => keyOf(metadata) === key)?.metadata.uid;
  return (
    events
      .filter(({ involvedObject: about }) => about?.kind === "Service" && keyOf(about) === key)
      .filter(({ involvedObject: about }) => !uid || !about?.uid || about.uid === uid)
      // Times are in whole seconds, and a retry can follow sooner.
      .sort((a, b) => lastSeenMs(a) - lastSeenMs(b) || revisionOf(a) - revisionOf(b))
  );
}

/** The failure of the latest sync, if it failed. */
export function standingFailure(key: string, snapshot: Snapshot): ServiceEvent | undefined {
  const last = eventsAbout(key, snapshot).findLast((event) => isFailure(event) || isSuccess(event));
  return last && isFailure(last) ? last : undefined;
}

function lastSeenMs(event: ServiceEvent): number {
  const { lastTimestamp, series, eventTime } = event;
  return latest([lastTimestamp, series?.lastObservedTime, eventTime].map(parseTime)) ?? createdMs(event);
}
