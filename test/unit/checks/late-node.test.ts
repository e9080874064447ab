import { expect } from "chai";
import { CLOUD_CONTROLLER } from "../../../lib/objects/names.js";
import { judgeLateNode } from "../../../lib/scenarios/late-node/checks.js";
import type { BalancerRecord } from "../../../lib/scenarios/late-node/record.js";
import { followedLogFile } from "../../../lib/snapshot/layout.js";
import { klog, vmFault } from "../snapshot/wordings.js";
import { nodeName, stamp, type Cluster } from "./cluster.js";
import { listOf } from "./drilled.js";
import { drilled, expectJudged, NO_ALARM, NO_TRACE, offline, stamped } from "./suites.js";

const { namespace, container } = CLOUD_CONTROLLER;
const CAUSE = "stale-vm-cache";
const SERVICES = "namespaces/shop/core/services.yaml";
const FAULT = vmFault("shop/second");
const NO_ADDRESS = { addressMs: undefined, backends: undefined };

type Event = [service: string, reason: string, message?: string];
const synced = (service: string): Event => [service, "EnsuredLoadBalancer"];
const failed = (service: string, message: string): Event => [service, "SyncLoadBalancerFailed", message];

interface Run {
  first?: Partial<BalancerRecord>;
  second?: Partial<BalancerRecord>;
  readsBackends?: boolean;
  log?: string;
  inTime?: boolean;
  /** All in the same second, so that only their revisions order them. */
  events?: Event[];
}

async function ran({
  readsBackends = true,
  log = "started",
  inTime = true,
  events = [],
  ...changes
}: Run): Promise<Cluster> {
  const balancer = (name: "first" | "second", addressMs: number): BalancerRecord => ({
    namespace: "shop",
    name,
    addressMs,
    backends: readsBackends ? ["i-old", "i-new"] : undefined,
    ...changes[name],
  });
  const [first, second] = [balancer("first", 1000), balancer("second", 2000)];
  const controller = { namespace, pod: "leader" };
  const cluster = await drilled({
    lateNode: {
      controller,
      node: nodeName(2),
      instance: "i-new",
      first,
      second,
      readsBackends,
      deadlineMs: 10_000,
      delayMs: inTime ? 2500 : undefined,
    },
  });
  cluster.extra[followedLogFile(namespace, "leader", container)] = stamped(3590, klog(log));
  cluster.extra[SERVICES] = listOf(
    ...[first, second].map(({ name, addressMs }) => ({
      metadata: { name, namespace: "shop", uid: name, creationTimestamp: stamp(3500) },
      spec: { type: "LoadBalancer" },
      status: { loadBalancer: addressMs ? { ingress: [{ ip: "192.0.2.9" }] } : {} },
    })),
  );
  cluster.extra["namespaces/shop/core/events.yaml"] = listOf(
    ...events.map(([name, reason, message], index) => ({
      metadata: { name: `event-${9 - index}`, namespace: "shop", resourceVersion: String(index + 1) },
      involvedObject: { kind: "Service", namespace: "shop", name, uid: name },
      lastTimestamp: stamp(3590),
      reason,
      message,
    })),
  );
  return cluster;
}

describe("the verdict on a late node", () => {
  const noAddress = { "address-in-time": "fail", "new-node-is-backend": "unknown" } as const;

  it("passes, with the delay beside the first Service's", async () => {
    const { summary, measured, warnings } = await expectJudged(await ran({}), judgeLateNode);
    expect(summary).to.include("2.5s after the second Service was made, against 1s for the first");
    expect(measured).to.eql({ firstAddressMs: 1000, secondAddressMs: 2000, delayMs: 2500 });
    expect(warnings).to.eql([]);
  });

  it("names the cache by the fault in the log or in an event", async () => {
    for (const run of [{ log: FAULT }, { events: [failed("second", `Error syncing load balancer: ${FAULT}`)] }]) {
      await expectJudged(await ran({ second: NO_ADDRESS, ...run }), judgeLateNode, { checks: noAddress, cause: CAUSE });
    }
  });

  it("names the cache when only the new instance is left out, in silence", async () => {
    const cluster = await ran({ first: { backends: ["i-old"] } });
    await expectJudged(cluster, judgeLateNode, { checks: { "new-node-is-backend": "fail" }, cause: CAUSE });
  });

  it("quotes any other failure, and names no cause", async () => {
    const quota = await ran({
      second: NO_ADDRESS,
      log: "w is not a vmss instance",
      events: [failed("second", "quota exceeded")],
    });
    const { checks } = await expectJudged(quota, judgeLateNode, { checks: noAddress });
    expect(checks[0]?.saw.join()).to.include("SyncLoadBalancerFailed: quota exceeded");
    for (const run of [
      { first: { backends: [] } },
      { first: { backends: ["i-old"] }, events: [failed("first", "denied")] },
    ]) {
      await expectJudged(await ran(run), judgeLateNode, { checks: { "new-node-is-backend": "fail" } });
    }
  });

  it("fails an address that came late", async () => {
    await expectJudged(await ran({ second: { addressMs: 10_001 } }), judgeLateNode, {
      checks: { "address-in-time": "fail" },
    });
  });

  it("is unknown without backends, events or a record", async () => {
    for (const run of [{ second: { backends: undefined } }, { readsBackends: false }]) {
      await expectJudged(await ran(run), judgeLateNode, { checks: { "new-node-is-backend": "unknown" } });
    }
    expect(judgeLateNode(await (await drilled({})).snapshot()).verdict).to.equal("unknown");
  });

  it("goes by the latest events where backends are not read, and says so", async () => {
    const events = [synced("first"), failed("second", "throttled"), synced("second")];
    const { checks, summary, warnings } = await expectJudged(
      await ran({ readsBackends: false, events }),
      judgeLateNode,
    );
    for (const text of [checks[1]?.promise, summary, warnings[0]]) expect(text).to.include("judged by events");

    const unsynced: Event[][] = [
      [...events, failed("first", "denied")],
      [synced("first"), ["second", "EnsuringLoadBalancer"]],
    ];
    for (const events of unsynced) {
      await expectJudged(await ran({ readsBackends: false, events }), judgeLateNode, {
        checks: { "new-node-is-backend": "fail" },
      });
    }
  });

  it("wants a sync of the first balancer that is newer than the Node, and in time", async () => {
    const warm = { readsBackends: false, first: { warmRevision: 1 }, events: [synced("first"), synced("second")] };
    const updated: Run = { ...warm, events: [...warm.events, ["first", "UpdatedLoadBalancer"]] };
    await expectJudged(await ran(updated), judgeLateNode);
    for (const run of [warm, { ...updated, inTime: false }]) {
      await expectJudged(await ran(run), judgeLateNode, { checks: { "new-node-is-backend": "fail" } });
    }
  });
});

describe("a stale VM cache without a drill", () => {
  const CHECK = "balancers-sync";

  it("is known by the fault, in the log or an event, about a Service with no address", async () => {
    expect(await offline(await ran({ second: NO_ADDRESS, log: FAULT }), CHECK)).to.eql({
      status: "fail",
      causes: [CAUSE],
      remedy: `kubectl -n ${namespace} delete pod/leader`,
    });
    const reported = await ran({ second: NO_ADDRESS, events: [failed("second", FAULT)] });
    expect((await offline(reported, CHECK)).causes).to.eql([CAUSE]);
  });

  it("is known by a failed update of a Service that has its address, until one works", async () => {
    const events: Event[] = [synced("second"), ["second", "UpdateLoadBalancerFailed", FAULT]];
    expect((await offline(await ran({ events }), CHECK)).causes).to.eql([CAUSE]);
    expect(await offline(await ran({ events: [...events, synced("second")] }), CHECK)).to.eql(NO_ALARM);
  });

  it("is not seen in the harmless line", async () => {
    expect(await offline(await ran({ second: NO_ADDRESS, log: "w is not a vmss instance" }), CHECK)).to.eql(NO_TRACE);
  });

  it("has ended when the Service has its address, is gone or fails otherwise", async () => {
    const runs = [
      { log: FAULT },
      { log: vmFault("shop/gone") },
      { second: NO_ADDRESS, log: FAULT, events: [failed("second", "quota")] },
    ];
    for (const run of runs) expect(await offline(await ran(run), CHECK)).to.eql(NO_ALARM);
  });

  it("is unknown when the Service's namespace was not collected", async () => {
    expect(await offline(await ran({ log: vmFault("other/web") }), CHECK)).to.eql({ status: "unknown", causes: [] });
  });
});
