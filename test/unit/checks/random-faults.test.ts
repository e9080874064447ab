import { expect } from "chai";
import { judgeRandomFaults } from "../../../lib/index.js";
import type { History } from "../../../lib/scenarios/random-faults/record.js";
import { setEtcd } from "./drilled.js";
import { drilled, expectJudged, type Expected } from "./suites.js";

const HASHES = "etcd_info/endpoint_hashkv.json";
const event = (number: number) => ({ id: `w${number}`, revision: 100 + number });
const span = (order: number, listedAt: number, ...seen: number[]) => ({
  watcher: "first",
  order,
  listedAt,
  events: seen.map(event),
});

/** Writes 1 to 4 were acknowledged, and 5 got no answer. */
async function afterFaults(changes: Partial<History>) {
  const writes = [...[1, 2, 3, 4].map((number) => ({ ...event(number), order: 10 * number })), { id: "w5", order: 50 }];
  const history = {
    schedule: ["compact"],
    survived: 1,
    writes,
    spans: [span(1, 100, 1, 2, 3, 4)],
    stored: ["w1", "w2", "w3", "w4"],
  };
  const cluster = await drilled({ suite: "random-faults", history: { ...history, ...changes } });
  setEtcd(cluster, [{ host: 0 }, { host: 1 }, { host: 2 }]);
  cluster.extra[HASHES] = [0, 1, 2].map((host) => ({ Endpoint: `https://10.0.0.${host}:2379`, HashKV: { hash: 7 } }));
  return cluster;
}

describe("the verdict of random-faults", () => {
  const broken: Expected = { checks: { "watches-whole": "fail" }, cause: "watch-broken" };
  const cases: [string, Partial<History>, Expected?, string?][] = [
    ["passes without a write whose outcome is unknown", {}],
    ["passes with it", { stored: ["w1", "w2", "w3", "w4", "w5"], spans: [span(1, 100, 1, 2, 3, 4, 5)] }],
    ["passes a gap that a relist covers", { spans: [span(1, 100, 1), span(35, 103, 4)] }],
    [
      "fails a lost write",
      { stored: ["w1", "w3", "w4"] },
      { checks: { "writes-kept": "fail" }, cause: "write-lost" },
      "1 of 4 acknowledged writes are gone: w2",
    ],
    ["fails a skipped change", { spans: [span(1, 100, 1, 3, 4)] }, broken, "missed w2"],
    [
      "fails a skipped change, although a relist came later",
      { spans: [span(1, 100, 2), span(35, 103, 4)] },
      broken,
      "missed w1",
    ],
    ["fails a watch that fell silent", { spans: [span(1, 100, 1, 2)] }, broken, "missed w3 at revision 103, w4"],
    ["fails a change that came twice", { spans: [span(1, 100, 1, 2, 2, 3, 4)] }, broken, "saw w2 twice"],
    [
      "fails changes out of order",
      { spans: [span(1, 100, 1, 3, 2, 4)] },
      broken,
      "saw w2 at revision 102 after revision 103",
    ],
    [
      "fails a watch from a revision that a restore took away",
      { spans: [span(1, 100, 1), span(15, 900)] },
      broken,
      "missed w2",
    ],
    [
      "fails masters that did not return",
      { survived: 0 },
      { checks: { "masters-return": "fail" } },
      "after fault 1, compact",
    ],
    ["is none if what is stored was not read", { stored: undefined }, { checks: { "writes-kept": "unknown" } }],
    [
      "is none if nothing was written",
      { writes: [], spans: [span(1, 100)] },
      { checks: { "writes-kept": "unknown", "watches-whole": "unknown" } },
    ],
    ["is none if nothing watched", { spans: [] }, { checks: { "watches-whole": "unknown" } }],
  ];
  for (const [name, changes, expected, summary = ""] of cases) {
    it(name, async () => {
      expect((await expectJudged(await afterFaults(changes), judgeRandomFaults, expected)).summary).to.include(summary);
    });
  }

  it("fails members whose hashes differ, and is none without hashes", async () => {
    const cluster = await afterFaults({});
    cluster.extra[HASHES][1].HashKV.hash = 8;
    await expectJudged(cluster, judgeRandomFaults, { checks: { "members-agree": "fail" }, cause: "etcd-diverged" });
    delete cluster.extra[HASHES];
    await expectJudged(cluster, judgeRandomFaults, { checks: { "members-agree": "unknown" } });
  });
});
