import { expect } from "chai";
import { REMEDIATION } from "../../../lib/objects/names.js";
import { judgeIsolation } from "../../../lib/scenarios/isolated-master/checks.js";
import type { IsolationRecord } from "../../../lib/scenarios/isolated-master/record.js";
import { followedLogFile } from "../../../lib/snapshot/layout.js";
import { agentCycle, IGNORING, ORDINARY_REBOOT, zapConsole } from "../snapshot/wordings.js";
import { at, nodeName, stamp, type Cluster } from "./cluster.js";
import { listOf, setEtcd } from "./drilled.js";
import { drilled, expectJudged, NO_ALARM, NO_TRACE, offline, stamped, type Expected } from "./suites.js";

const AGENT = { namespace: "fencing", pod: "self-node-remediation-ds-1" };
const FOLLOWED = followedLogFile(AGENT.namespace, AGENT.pod, REMEDIATION.container);
const MARKS = "namespaces/fencing/self-node-remediation.medik8s.io/selfnoderemediations.yaml";
const NODE = nodeName(2);
const CAUSE = "unfenced-node";
const REBOOTING = zapConsole("we are unhealthy, triggering a reboot");
const TOLD = agentCycle(2).slice(0, 2);
const STAYED_UP = { lastSeenOnOldBootAt: at(3590), silentSince: undefined, newBoot: undefined };

function setAgent(cluster: Cluster, startedAt: number, name = AGENT.pod): void {
  const containerStatuses = [{ name: REMEDIATION.container, state: { running: { startedAt: stamp(startedAt) } } }];
  cluster.extra[`namespaces/fencing/pods/${name}/${name}.yaml`] = {
    metadata: { name, namespace: "fencing" },
    spec: { nodeName: NODE },
    status: { containerStatuses },
  };
}

function setMark(cluster: Cluster, assumedRebootedAt: number, naming = {}): void {
  const metadata = { name: NODE, namespace: "fencing", creationTimestamp: stamp(3400), ...naming };
  cluster.extra[MARKS] = listOf({ metadata, status: { timeAssumedRebooted: stamp(assumedRebootedAt) } });
}

/** Marked at second 3400, and taken as rebooted from 3580. */
async function isolated(changes: Partial<IsolationRecord> = {}, lines = [...TOLD, REBOOTING]): Promise<Cluster> {
  const cluster = await drilled({
    isolation: {
      node: NODE,
      agent: AGENT,
      bootIdBefore: "old",
      markedAt: at(3400),
      assumedRebootedAt: at(3580),
      lastSeenOnOldBootAt: at(3489),
      silentSince: at(3490),
      newBoot: { id: "new", seenAt: at(3595) },
      ...changes,
    },
  });
  setEtcd(cluster, [{ host: 0 }, { host: 1 }, { host: 2 }]);
  setMark(cluster, 3580);
  cluster.extra[FOLLOWED] = stamped(3480, ...lines);
  return cluster;
}

describe("the verdict on an isolated master", () => {
  it("passes a host that went silent in time and came back later", async () => {
    const { summary, measured } = await expectJudged(await isolated(), judgeIsolation);
    expect(summary).to.include("1m30s after it was marked unhealthy, of the 3m");
    expect(measured).to.eql({ allowedMs: 180_000, downAfterMs: 90_000, backAfterMs: 195_000 });
  });

  it("names an unfenced node, and quotes the verdict that it ignored", async () => {
    const cluster = await isolated(STAYED_UP, [...agentCycle(1), ...agentCycle(2)]);
    const checks = { "fenced-in-time": "fail", "host-came-back": "unknown" } as const;
    const [finding] = (await expectJudged(cluster, judgeIsolation, { checks, cause: CAUSE })).findings;
    expect(finding?.evidence.filter(({ file }) => file === FOLLOWED).map(({ line }) => line)).to.eql([5, 6]);
  });

  const unsure: Expected = { checks: { "fenced-in-time": "unknown" } };
  const records: [string, Partial<IsolationRecord>, Expected][] = [
    ["a reboot between two probes", { silentSince: undefined, newBoot: { id: "new", seenAt: at(3500) } }, {}],
    [
      "a late reboot",
      { lastSeenOnOldBootAt: at(3581), silentSince: at(3582) },
      { checks: { "fenced-in-time": "fail" }, cause: CAUSE },
    ],
    ["probes on both sides of the deadline", { lastSeenOnOldBootAt: at(3579), silentSince: at(3581) }, unsure],
    [
      "a host that SSH has lost while its Node is Ready",
      { newBoot: undefined },
      { checks: { "fenced-in-time": "unknown", "host-came-back": "unknown" } },
    ],
  ];
  for (const [name, changes, expected] of records) {
    it(`judges ${name}`, async () => void (await expectJudged(await isolated(changes), judgeIsolation, expected)));
  }

  it("is unknown after an ordinary reboot, or without the log or the record", async () => {
    const cluster = await isolated({}, [zapConsole(ORDINARY_REBOOT)]);
    await expectJudged(cluster, judgeIsolation, unsure);
    delete cluster.extra[FOLLOWED];
    await expectJudged(cluster, judgeIsolation, unsure);
    expect(judgeIsolation(await (await drilled({})).snapshot()).verdict).to.equal("unknown");
  });

  const logs: [string, string[], Expected][] = [
    ["ends on its peers' verdict", TOLD, {}],
    ["heeds the second verdict", [...agentCycle(2), ...TOLD, REBOOTING], {}],
    ["never hears a peer", [zapConsole("failed to check api server")], unsure],
    ["reboots because its peers are silent", [...agentCycle(1), TOLD[0]!, REBOOTING], unsure],
    ["ignores its peers until they are silent", [...agentCycle(2), TOLD[0]!, REBOOTING], unsure],
    ["ignores its peers until a new pod takes over", [...agentCycle(2), ...TOLD], unsure],
  ];
  for (const [name, lines, expected] of logs) {
    it(`judges a timely reboot after a log that ${name}`, async () => {
      const cluster = await isolated({}, lines);
      setAgent(cluster, 3595);
      await expectJudged(cluster, judgeIsolation, expected);
    });
  }

  it("fails a host that never came back", async () => {
    const cluster = await isolated({ newBoot: undefined });
    cluster.nodes[2]!.status!.conditions = [{ type: "Ready", status: "Unknown" }];
    const { checks } = judgeIsolation(await cluster.snapshot());
    expect(checks.filter(({ status }) => status === "fail").map(({ id }) => id)).to.eql(["host-came-back"]);
  });

  it("wants the Node and etcd back", async () => {
    const cluster = await isolated();
    cluster.nodes[2]!.status!.nodeInfo = { bootID: "old" };
    await expectJudged(cluster, judgeIsolation, { checks: { "victim-node-ready": "unknown" } });
    cluster.nodes[2]!.status!.conditions = [{ type: "Ready", status: "Unknown" }];
    setEtcd(cluster, [{ host: 0 }, { host: 1 }, { host: 2, healthy: false }]);
    await expectJudged(cluster, judgeIsolation, { checks: { "victim-node-ready": "fail", "etcd-healthy": "fail" } });
  });
});

describe("an unfenced node without a drill", () => {
  const CHECK = "unhealthy-nodes-reboot";
  const TWICE = [...agentCycle(2), ...agentCycle(2)];

  it("is known by an ignored verdict past the assumed reboot", async () => {
    const cluster = await isolated({}, agentCycle(2));
    setAgent(cluster, 0);
    const { causes, remedy } = await offline(cluster, CHECK);
    expect(causes).to.eql([CAUSE]);
    expect(remedy).to.include(`node/${NODE}`);
    setMark(cluster, 3700);
    expect(await offline(cluster, CHECK)).to.eql(NO_ALARM);
  });

  it("is known by a remediation that names its Node in an annotation", async () => {
    const cluster = await isolated({}, TWICE);
    setAgent(cluster, 0);
    setMark(cluster, 3580, { name: `${NODE}-6lwkb`, annotations: { [REMEDIATION.nodeAnnotation]: NODE } });
    expect((await offline(cluster, CHECK)).causes).to.eql([CAUSE]);
  });

  it("is known by two ignored verdicts where remediations were not collected", async () => {
    const cluster = await isolated({}, TWICE);
    delete cluster.extra[MARKS];
    expect((await offline(cluster, CHECK)).causes).to.eql([CAUSE]);
  });

  it("is not seen in healthy answers, or across two cycles", async () => {
    const across = [...TOLD, zapConsole("failed to check api server"), zapConsole(IGNORING)];
    for (const lines of [agentCycle(1), across])
      expect(await offline(await isolated({}, lines), CHECK)).to.eql(NO_TRACE);
  });

  const endings: Record<string, (cluster: Cluster) => unknown> = {
    "the agent reboots": (cluster) => (cluster.extra[FOLLOWED] = stamped(3480, ...TWICE, REBOOTING)),
    "the agent has restarted": (cluster) => setAgent(cluster, 3550),
    "its pod was replaced": (cluster) => setAgent(cluster, 3550, "self-node-remediation-ds-2"),
    "the remediation is gone": (cluster) => (cluster.extra[MARKS] = listOf()),
  };
  for (const [name, end] of Object.entries(endings)) {
    it(`has ended when ${name}`, async () => {
      const cluster = await isolated({}, TWICE);
      end(cluster);
      expect(await offline(cluster, CHECK)).to.eql(NO_ALARM);
    });
  }
});
