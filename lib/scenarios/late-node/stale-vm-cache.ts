import { createdMs, gapsIn, hasAll, quoted } from "../../checks/facts.js";
import { isRecent, latestLogs, podSubject, talliesOf } from "../../checks/logged.js";
import { HARMLESS, type Recogniser, type Sighting } from "../../checks/recogniser.js";
import type { Citation } from "../../checks/types.js";
import { ingressOf, isDeleting } from "../../objects/read.js";
import type { Snapshot } from "../../snapshot/snapshot.js";
import { blamesVmCache, eventsAbout, keyOf, quotedEvent, standingFailure } from "./balancer-events.js";

export const staleVmCache: Recogniser = {
  cause: "stale-vm-cache",
  id: "balancers-sync",
  promise: "no LoadBalancer Service waits for its address or its backends on a stale list of VMs",
  sightings(snapshot) {
    const logged = latestLogs(snapshot).flatMap((log) => talliesOf(log, "vm-not-in-cache"));
    const reported = (snapshot.events ?? []).filter(blamesVmCache);
    const keys = [
      ...logged.map(({ subject = "" }) => subject),
      ...reported.map((one) => keyOf(one.involvedObject ?? {})),
    ];
    return [...new Set(keys)].map((key) => sightingOf(key, snapshot));
  },
};

function sightingOf(key: string, snapshot: Snapshot): Sighting {
  const service = snapshot.services?.find(({ metadata }) => keyOf(metadata) === key);
  if (service ? isDeleting(service) : hasAll(snapshot, "services") && isCollected(key, snapshot)) return HARMLESS;
  const failure = standingFailure(key, snapshot);
  const hasAddress = service && ingressOf(service);
  // The log does not say when a sync works again, so only an address can show that, and only an event the contrary.
  if (hasAddress && !failure) return HARMLESS;
  if (failure && !blamesVmCache(failure)) return HARMLESS;

  const sinceMs = service ? createdMs(service) : 0;
  const logged = latestLogs(snapshot).flatMap((log) =>
    talliesOf(log, "vm-not-in-cache")
      .filter(({ subject, last }) => subject === key && isRecent(last, snapshot) && (last.atMs ?? sinceMs) >= sinceMs)
      .map(({ last }) => ({ pod: podSubject(log), line: quoted(last) })),
  );
  if (!failure && logged.length === 0) return HARMLESS;
  if (!service) {
    const gap = gapsIn(snapshot, "services")[0] ?? "its namespace was not collected";
    return { is: "unknown", saw: `Service ${key} failed to sync on a VM that was not in the cache, but ${gap}` };
  }
  if (service.spec?.type !== "LoadBalancer") return HARMLESS;
  return {
    is: "ongoing",
    saw: `Service ${key} ${hasAddress ? "gets no new backends" : "has no address"}, and its sync fails on a VM that is not in the cache`,
    subjects: [`service/${key}`, ...logged.map(({ pod }) => pod)],
    evidence: [...logged.map(({ line }) => line), ...vmCacheEvents(key, snapshot)],
  };
}

/** A must-gather holds the Services of the platform's namespaces only. A drill lists them all. */
function isCollected(key: string, { drill, namespaces = [], services = [] }: Snapshot): boolean {
  const [namespace] = key.split("/");
  return (
    drill !== undefined ||
    namespaces.some(({ metadata }) => metadata.name === namespace) ||
    services.some(({ metadata }) => metadata.namespace === namespace)
  );
}

export function vmCacheEvents(key: string, snapshot: Snapshot): Citation[] {
  return eventsAbout(key, snapshot).filter(blamesVmCache).slice(-1).map(quotedEvent);
}
