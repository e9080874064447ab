import { heldBack, outcomeOf, runCheck, type Check } from "../../checks/check.js";
import type { FindingPart } from "../../checks/findings.js";
import { judgementOf, recorded, withoutRecord } from "../../checks/judgement.js";
import { firstAndLast, followedLog, latestLogs, podSubject, talliesOf } from "../../checks/logged.js";
import type { Citation, Judgement } from "../../checks/types.js";
import { revisionOf } from "../../objects/read.js";
import type { Snapshot } from "../../snapshot/snapshot.js";
import { formatDuration } from "../../support/duration.js";
import { describeEvent, eventsAbout, isSuccess, keyOf, standingFailure } from "./balancer-events.js";
import type { BalancerRecord, LateNodeRecord } from "./record.js";
import { vmCacheEvents } from "./stale-vm-cache.js";

interface LateNode {
  after: Snapshot;
  record: LateNodeRecord;
}

const BY_EVENTS = "judged by events, since this platform's backends are not read";

const addressInTime: Check<LateNode> = {
  id: "address-in-time",
  promise: "a LoadBalancer Service made after the new Node gets its address in time",
  judge({ after, record: { second, deadlineMs } }) {
    if (second.addressMs !== undefined && second.addressMs <= deadlineMs) return outcomeOf([]);
    const late = `Service ${keyOf(second)} got no address within ${formatDuration(deadlineMs)}`;
    return outcomeOf([late, ...failureOf(second, after)]);
  },
};

const newNodeIsBackend: Check<LateNode> = {
  id: "new-node-is-backend",
  promise: "the new instance is a backend of both load balancers",
  judge({ after, record }) {
    const faults = lackingInstance(record).flatMap((service) => [
      describeLack(service, record),
      ...failureOf(service, after),
    ]);
    const unread = servicesOf(record).filter(({ backends }) => !backends);
    return outcomeOf(
      faults,
      unread.map((service) => `the backends of Service ${keyOf(service)} were not read`),
    );
  },
};

const bothBalancersSynced: Check<LateNode> = {
  id: newNodeIsBackend.id,
  promise: `both load balancers are in sync with the new Node (${BY_EVENTS})`,
  judge({ after, record }) {
    const faults: string[] = [];
    const missing: string[] = [];
    for (const service of servicesOf(record)) {
      const events = eventsAbout(keyOf(service), after);
      const failure = failureOf(service, after);
      if (events.length === 0) missing.push(`the snapshot has no events about Service ${keyOf(service)}`);
      else if (failure.length > 0) faults.push(...failure);
      else if (!events.some((event) => isSuccess(event) && revisionOf(event) > (service.warmRevision ?? -1))) {
        faults.push(`no sync of Service ${keyOf(service)} has succeeded since Node ${record.node} was made`);
      }
    }
    // The snapshot is later than the deadline, and by then the cache may have expired.
    if (faults.length + missing.length === 0 && record.delayMs === undefined) {
      faults.push(`the Services were not both in sync within ${formatDuration(record.deadlineMs)}`);
    }
    return outcomeOf(faults, missing);
  },
};

/** The verdict of `late-node`. */
export function judgeLateNode(after: Snapshot): Judgement {
  const record = after.drill?.lateNode;
  if (!record) return withoutRecord(after, [addressInTime, newNodeIsBackend]);

  const input = { after, record };
  const { first, second, readsBackends, delayMs } = record;
  const address = runCheck(addressInTime, input);
  const backend = runCheck(readsBackends ? newNodeIsBackend : bothBalancersSynced, input);
  const firstFailsToo = readsBackends ? lackingInstance(record).includes(first) : failureOf(first, after).length > 0;
  const echoes = second.addressMs === undefined && !firstFailsToo && "the second Service got no address";

  const took = formatDuration(delayMs ?? second.addressMs ?? 0);
  const baseline = first.addressMs === undefined ? "" : `, against ${formatDuration(first.addressMs)} for the first`;
  const shown = readsBackends
    ? `${record.node} was behind both load balancers ${took} after the second Service was made${baseline}`
    : `the Service made after ${record.node} joined was in sync after ${took}${baseline} (${BY_EVENTS})`;
  return judgementOf(after, {
    checks: [address, heldBack(backend, echoes)],
    parts: staleCacheParts(input),
    shown,
    measured: { firstAddressMs: first.addressMs, secondAddressMs: second.addressMs, delayMs },
    warnings: readsBackends
      ? []
      : [`the load balancers were ${BY_EVENTS}: a Node that is left out without an error is not detected`],
  });
}

const servicesOf = ({ first, second }: LateNodeRecord): BalancerRecord[] => [first, second];

function lackingInstance(record: LateNodeRecord): BalancerRecord[] {
  return servicesOf(record).filter(({ backends }) => backends && !backends.includes(record.instance));
}

function describeLack(service: BalancerRecord, { instance, node }: LateNodeRecord): string {
  return `instance ${instance} (Node ${node}) is not a backend of Service ${keyOf(service)}`;
}

function failureOf(service: BalancerRecord, after: Snapshot): string[] {
  const failure = standingFailure(keyOf(service), after);
  return failure ? [`the latest sync of Service ${keyOf(service)} failed with ${describeEvent(failure)}`] : [];
}

function staleCacheParts(input: LateNode): FindingPart[] {
  const { record } = input;
  const stated = statedFaults(input);
  const evidence = stated.length > 0 ? stated : silentOmissions(input);
  if (evidence.length === 0) return [];
  const services = servicesOf(record).map((service) => `service/${keyOf(service)}`);
  const subjects = [`node/${record.node}`, ...services, podSubject(record.controller)];
  return [{ cause: "stale-vm-cache", subjects, evidence }];
}

function statedFaults({ after, record }: LateNode): Citation[] {
  const keys = servicesOf(record).map(keyOf);
  const followed = followedLog(after, record.controller);
  // A pod's own log reaches back before the drill, so only its lines about the drill's Services count.
  const lines = followed
    ? talliesOf(followed, "vm-not-in-cache")
    : latestLogs(after).flatMap((log) =>
        talliesOf(log, "vm-not-in-cache").filter(({ subject = "" }) => keys.includes(subject)),
      );
  return [...firstAndLast(lines), ...keys.flatMap((key) => vmCacheEvents(key, after))];
}

/** The AWS provider skips an instance that it cannot find, and reports success. */
function silentOmissions({ after, record }: LateNode): Citation[] {
  const worksOtherwise = (service: BalancerRecord): boolean =>
    service.addressMs !== undefined && Boolean(service.backends?.length) && failureOf(service, after).length === 0;
  if (!servicesOf(record).every(worksOtherwise)) return [];
  return lackingInstance(record).map((service) => recorded(describeLack(service, record)));
}
