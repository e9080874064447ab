import { expect } from "chai";
import { judgeRace } from "../../../lib/scenarios/csr-race/checks.js";
import { WINDOWS_APPROVER } from "../../../lib/objects/names.js";
import { followedLogFile } from "../../../lib/snapshot/layout.js";
import { conflict, duplicate, klog, windowsError } from "../snapshot/wordings.js";
import type { Cluster } from "./cluster.js";
import { drilled, expectJudged, NO_ALARM, NO_TRACE, offline, podLogFile, stamped, type Expected } from "./suites.js";

const { namespace, deployment, container } = WINDOWS_APPROVER;
const POD = `${deployment}-1`;
const [FOLLOWED, OWN] = [followedLogFile(namespace, POD, container), podLogFile(namespace, POD, container)];
const CSR = "race-2";
const LOST = windowsError(CSR, conflict(CSR));
const REFUSED = windowsError(CSR, duplicate(CSR));
const OTHER = windowsError(CSR, "timeout");
const attempts = (count: number): string[] => Array(count).fill(klog(`Reconciling CSR: ${CSR}`));

/** The lines are in both logs, as they are after a drill. */
async function raced(lines: string[], lost = true): Promise<Cluster> {
  const rounds = [
    { csr: "race-1", lost: false },
    { csr: CSR, approvedBy: "NodeCSRApprove", lost },
  ];
  const approver = { namespace, deployment, pod: POD, container };
  const cluster = await drilled({ race: { approver, rival: "machine-approver", rounds, watchedMs: 5000 } });
  await cluster.addCsr(CSR, "serving", 1, { time: 3580, approvedBy: "NodeCSRApprove" });
  cluster.extra[FOLLOWED] = cluster.extra[OWN] = stamped(3590, klog("started"), ...lines);
  return cluster;
}

describe("the verdict on racing approvers", () => {
  it("passes one conflict, and counts it once", async () => {
    const { summary, measured } = await expectJudged(await raced([LOST]), judgeRace);
    expect(summary).to.equal(
      `${deployment} lost round 2 to machine-approver and stopped, with 1 conflict logged in 5s`,
    );
    expect(measured).to.eql({ rounds: 2, watchedMs: 5000, conflicts: 1, errors: 1 });
  });

  const loop: Expected = { checks: { "loser-stops": "fail" }, cause: "approval-loop" };
  const logs: [string, string[], Expected][] = [
    ["the CSR found approved", [klog(`${CSR}: CSR is already approved`)], {}],
    ["the CSR's name alone", [klog(`skipping /${CSR}.`)], { checks: { "loser-stops": "unknown" } }],
    ["errors about an earlier round", [LOST, windowsError("race-1", duplicate("race-1"))], {}],
    ["one duplicate approval", [REFUSED], loop],
    ["three errors of any kind", [LOST, OTHER, OTHER], loop],
    ["attempt after attempt, and no error", attempts(6), loop],
    ["one conflict, and then attempt after attempt", [LOST, ...attempts(6)], loop],
    ["a few attempts, and no outcome", attempts(5), { checks: { "loser-stops": "unknown" } }],
    ["attempts that end on the approval", [...attempts(6), klog(`${CSR}: CSR is already approved`)], {}],
    ["only other errors", [OTHER, OTHER], { checks: { "loser-stops": "unknown" } }],
    ["a conflict, and then another error", [LOST, OTHER], { checks: { "loser-stops": "unknown" } }],
    ["another error, and then the approval", [OTHER, klog(`${CSR}: CSR is already approved`)], {}],
    ["two conflicts", [LOST, LOST], { checks: { "loser-stops": "fail" } }],
    ["only a longer name", [klog(`Reconciling CSR: ${CSR}0`)], { checks: { "loser-stops": "unknown" } }],
  ];
  for (const [name, lines, expected] of logs) {
    it(`judges a log with ${name}`, async () => void (await expectJudged(await raced(lines), judgeRace, expected)));
  }

  it("is unknown for a round that was not lost, or without the followed log", async () => {
    const unfollowed = await raced([LOST]);
    delete unfollowed.extra[FOLLOWED];
    for (const cluster of [await raced([LOST], false), unfollowed]) {
      await expectJudged(cluster, judgeRace, { checks: { "loser-stops": "unknown" } });
    }
  });

  it("judges the CSR itself", async () => {
    const cluster = await raced([LOST]);
    const csr = cluster.csrs.at(-1)!;
    const conditions = csr.status!.conditions!;
    csr.status = { ...csr.status, conditions: [...conditions, { ...conditions[0]! }] };
    await expectJudged(cluster, judgeRace, { checks: { "approved-once": "fail" } });
    csr.status = { conditions };
    await expectJudged(cluster, judgeRace, { checks: { "certificate-issued": "fail" } });
    csr.status = {};
    await expectJudged(cluster, judgeRace, { checks: { "approved-once": "fail", "certificate-issued": "unknown" } });
    cluster.csrs.pop();
    await expectJudged(cluster, judgeRace, { checks: { "approved-once": "unknown", "certificate-issued": "unknown" } });
  });

  it("is unknown without a record", async () => {
    expect(judgeRace(await (await drilled({})).snapshot()).verdict).to.equal("unknown");
  });
});

describe("an approval loop without a drill", () => {
  const CHECK = "approvers-stop";
  const ALARM = { status: "fail", causes: ["approval-loop"], remedy: `kubectl delete csr ${CSR}` };

  it("is known in WMCO's log and in the machine approver's", async () => {
    expect(await offline(await raced([LOST, REFUSED, REFUSED]), CHECK)).to.eql(ALARM);
    const cluster = await raced([]);
    cluster.log(3590, `${CSR}: Reconciler error: ${duplicate(CSR)}`);
    expect(await offline(cluster, CHECK)).to.eql(ALARM);
  });

  it("is not seen in a conflict, or in other errors", async () => {
    expect(await offline(await raced([LOST, OTHER, OTHER]), CHECK)).to.eql(NO_TRACE);
  });

  it("has ended when the CSR is gone, the approver has restarted or the errors are old", async () => {
    const [deleted, restarted, old] = [await raced([REFUSED]), await raced([]), await raced([REFUSED])];
    deleted.csrs.pop();
    restarted.extra[podLogFile(namespace, POD, container, "previous")] = stamped(3585, REFUSED);
    old.now += 3000;
    expect(await offline(deleted, CHECK)).to.eql(NO_ALARM);
    expect(await offline(restarted, CHECK)).to.eql(NO_TRACE);
    expect(await offline(old, CHECK)).to.eql(NO_ALARM);
  });
});
