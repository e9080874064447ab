import { expect } from "chai";
import { judgeEtcd } from "../../../lib/checks/etcd.js";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import { judgeMemberLoss } from "../../../lib/scenarios/etcd-member-loss/checks.js";
import type { MemberLossRecord } from "../../../lib/scenarios/etcd-member-loss/record.js";
import { read } from "../snapshot/files.js";
import { klog, STUCK } from "../snapshot/wordings.js";
import { at, Cluster, nodeName } from "./cluster.js";
import { drilled, expectJudged, NO_ALARM, offline, podLogFile, stamped, type Expected } from "./suites.js";

const HASHES = "etcd_info/endpoint_hashkv.json";
const MANAGER_LOG = podLogFile("kube-system", "etcd-manager-events-a", "etcd-manager");
const OLD_ID = 255;
const CAUSE = "stale-etcd-member";

interface Member {
  id: number;
  name?: string;
  healthy?: boolean;
  learner?: boolean;
  hash?: number;
  compacted?: number;
}

/** The third member is the victim. */
function setMembers(cluster: Cluster, victim: Partial<Member> | undefined, second: Partial<Member> = {}): void {
  const members: Member[] = [
    { id: 1, name: "etcd-events-a" },
    { id: 2, name: "etcd-events-b", ...second },
    ...(victim ? [{ id: 4, name: "etcd-events-c", ...victim }] : []),
  ];
  const url = (id: number): string => `https://10.0.9.${id}:4002`;
  cluster.extra["etcd_info/member_list.json"] = {
    members: members.map(({ id, name, learner }) => ({ ID: id, name, isLearner: learner, clientURLs: [url(id)] })),
  };
  cluster.extra["etcd_info/endpoint_health.json"] = members.map(({ id, healthy = true }) => ({
    endpoint: url(id),
    health: healthy,
  }));
  cluster.extra[HASHES] = members
    .filter(({ healthy = true }) => healthy)
    .map(({ id, hash = 7, compacted = -1 }) => ({
      Endpoint: url(id),
      HashKV: { header: { member_id: id, revision: 9 + id }, hash, compact_revision: compacted },
    }));
}

async function rejoined(changes: Partial<MemberLossRecord> = {}): Promise<Cluster> {
  const membersBefore = Object.entries({ a: 1, b: 2, c: OLD_ID }).map(([name, id]) => ({
    name: `etcd-events-${name}`,
    id: String(id),
  }));
  const cluster = await drilled({
    memberLoss: {
      etcdCluster: "events",
      node: nodeName(2),
      member: "etcd-events-c",
      membersBefore,
      emptiedAt: at(3500),
      rejoinedAt: at(3512),
      readsEarlierData: true,
      apiServerReady: true,
      ...changes,
    },
  });
  setMembers(cluster, {});
  return cluster;
}

function stuckLog(from: number, until: number): string {
  const cycle = [klog(`health-check unable to reach member ${OLD_ID} on [https://c:4002]: refused`), klog(STUCK)];
  return Array.from({ length: (until - from) / 10 + 1 }, (_, index) => stamped(from + index * 10, ...cycle)).join("");
}

describe("the verdict on a lost etcd volume", () => {
  it("passes a member that is back with a new ID", async () => {
    const { summary, measured } = await expectJudged(await rejoined(), judgeMemberLoss);
    expect(summary).to.include("etcd-events-c rejoined from an empty volume in 12s");
    expect(measured).to.eql({ rejoinMs: 12_000 });
  });

  it("names the stale member, and holds back the echoes", async () => {
    const cluster = await rejoined({ rejoinedAt: undefined, readsEarlierData: undefined, apiServerReady: false });
    setMembers(cluster, { id: OLD_ID, healthy: false });
    cluster.extra[MANAGER_LOG] = stuckLog(3580, 3590);
    const { findings } = await expectJudged(cluster, judgeMemberLoss, {
      checks: {
        "member-rejoined": "fail",
        "earlier-data-readable": "unknown",
        "key-hashes-agree": "unknown",
        "victim-api-server-ready": "unknown",
      },
      cause: CAUSE,
    });
    expect(findings[0]?.remedy).to.equal("etcdctl member remove ff");
    expect(findings[0]?.evidence.at(-1)?.text).to.include(STUCK);
  });

  const members: [string, Partial<Member> | undefined, Partial<Member>, Expected["checks"]][] = [
    ["a healthy member under its old ID", { id: OLD_ID }, {}, { "member-rejoined": "fail" }],
    ["a learner", { learner: true }, {}, { "member-rejoined": "fail" }],
    ["a member that never started", { name: undefined }, {}, { "member-rejoined": "fail" }],
    ["a missing member", undefined, {}, { "member-rejoined": "fail" }],
    ["an unhealthy new member", { healthy: false }, {}, { "member-rejoined": "fail", "key-hashes-agree": "unknown" }],
    ["another member's new ID", {}, { id: 9 }, { "other-members-unchanged": "fail" }],
    ["a different hash", { hash: 8 }, {}, { "key-hashes-agree": "fail" }],
    ["hashes that do not compare", { hash: 8, compacted: 5 }, {}, { "key-hashes-agree": "unknown" }],
  ];
  for (const [name, victim, second, checks] of members) {
    it(`does not pass ${name}`, async () => {
      const cluster = await rejoined();
      setMembers(cluster, victim, second);
      await expectJudged(cluster, judgeMemberLoss, { checks });
    });
  }

  it("fails on what the victim answered, and on its Node", async () => {
    const cluster = await rejoined({ readsEarlierData: false, apiServerReady: false });
    cluster.nodes[2]!.status!.conditions = [{ type: "Ready", status: "Unknown" }];
    await expectJudged(cluster, judgeMemberLoss, {
      checks: { "earlier-data-readable": "fail", "victim-node-ready": "fail", "victim-api-server-ready": "fail" },
    });
  });

  it("is unknown without hashes or answers", async () => {
    const cluster = await rejoined({ apiServerReady: undefined });
    delete cluster.extra[HASHES];
    await expectJudged(cluster, judgeMemberLoss, {
      checks: { "key-hashes-agree": "unknown", "victim-api-server-ready": "unknown" },
    });
  });

  it("is unknown without a valid record", async () => {
    const snapshot = await (await rejoined({ emptiedAt: "soon" })).snapshot();
    expect(snapshot.warnings.join()).to.include("no valid memberLoss.emptiedAt");
    expect(judgeMemberLoss(snapshot).verdict).to.equal("unknown");
  });

  it("lets hashes fail etcd's health only where they compare", async () => {
    const cluster = await rejoined();
    setMembers(cluster, { hash: 8 });
    expect(judgeEtcd(await cluster.snapshot()).status).to.equal("fail");
    setMembers(cluster, { hash: 8, compacted: 5 });
    expect(judgeEtcd(await cluster.snapshot()).status).to.equal("unknown");
  });
});

describe("a stale etcd member without a drill", () => {
  const CHECK = "etcd-members-rejoin";
  const ALARM = { status: "fail", causes: [CAUSE], remedy: "etcdctl member remove ff" };
  const logging = async (log: string, file = MANAGER_LOG): Promise<Cluster> =>
    Object.assign(await Cluster.healthy(), { extra: { [file]: log } });

  it("is known by minutes of etcd-manager's lines", async () => {
    expect(await offline(await logging(stuckLog(3300, 3590)), CHECK)).to.eql(ALARM);
  });

  it("is known from a host's log alone, however long ago it was copied", async () => {
    const log = [10, 11, 12, 13].map((minute) => klog(STUCK).replace("13:00", `13:${minute}`)).join("\n");
    expect(diagnose(await read({ "a/etcd-events.log": log })).findings[0]?.cause).to.equal(CAUSE);
  });

  const harmless = {
    "a minute and a half": stuckLog(3500, 3590),
    "two short spells": stuckLog(3000, 3060) + stuckLog(3530, 3590),
    "lines that stopped": stuckLog(3000, 3300) + stamped(3590, klog("controller loop complete")),
  };
  for (const [name, log] of Object.entries(harmless)) {
    it(`is not seen in ${name}`, async () => expect(await offline(await logging(log), CHECK)).to.eql(NO_ALARM));
  }

  it("has ended once the member is removed", async () => {
    const logged = await logging(stuckLog(3300, 3580) + stamped(3590, klog("Adding member to cluster: c")));
    expect((await offline(logged, CHECK)).causes).to.eql([]);
    const listed = await logging(stuckLog(3300, 3590));
    setMembers(listed, undefined);
    expect(await offline(listed, CHECK)).to.deep.include({ status: "pass", causes: ["etcd-membership"] });
  });

  it("is known by etcd's exit, until the member is replaced", async () => {
    const exit = stamped(3590, '{"level":"fatal","error":"member ff has already been bootstrapped"}');
    const cluster = await logging(exit, podLogFile("openshift-etcd", "etcd-c", "etcd", "previous"));
    expect(await offline(cluster, CHECK)).to.eql(NO_ALARM);
    setMembers(cluster, { id: OLD_ID, healthy: false });
    expect(await offline(cluster, CHECK)).to.eql(ALARM);
    setMembers(cluster, {});
    expect(await offline(cluster, CHECK)).to.eql(NO_ALARM);
    expect(await offline(await logging(exit, podLogFile("openshift-etcd", "etcd-c", "etcd")), CHECK)).to.eql(ALARM);
  });
});
