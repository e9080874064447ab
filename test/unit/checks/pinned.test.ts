import { expect } from "chai";
import { outcomeOf, unknown } from "../../../lib/checks/check.js";
import { objectsOf, withChecks } from "../../../lib/checks/own-checks.js";
import { judgeRestore } from "../../../lib/scenarios/quorum-restore/checks/judge.js";
import { recovered } from "./drilled.js";

const user = "system:serviceaccount:shop:web";
const WIDGETS = { user, path: "/apis/example.com/v1/widgets" };
const widget = (name: string, revision: number) => ({
  kind: "Widget",
  metadata: { namespace: "shop", name, resourceVersion: String(revision) },
  spec: { size: 3 },
});

/** The approver's Machine watch is stale in each of these, and is not what is judged. */
async function judged(prepare: (cluster) => void, state: object = { ready: true }) {
  const { before, cluster, drill } = await recovered();
  drill.pinned = [{ name: "shop/web", user, watched: ["widgets.example.com"], ...state }];
  cluster.extra["drill-resources/widgets.example.com.json"] = {
    items: [widget("old", 150), widget("missed", 205), widget("later", 700)],
  };
  cluster.watch(103, 648);
  prepare(cluster);
  const after = await cluster.snapshot();
  return { after, judgement: judgeRestore(before, after, { strictWatches: true }) };
}

const stale = (cluster) => cluster.watch(104, 640, WIDGETS);
const sound = (cluster) => cluster.listAndWatch(104, 205, WIDGETS);
const notPassed = ({ checks }) => checks.flatMap(({ id, status }) => (status === "pass" ? [] : `${id} ${status}`));

describe("the verdict on a pinned Deployment", () => {
  it("fails on its stale watch, and names what that missed", async () => {
    const { judgement } = await judged(stale);
    expect(notPassed(judgement)).to.deep.equal(["watches-current fail"]);
    expect(judgement.findings.map(({ subjects }) => subjects)).to.deep.equal([[`user/${user}`, "widget/shop/missed"]]);
  });

  it("passes when it listed afresh, and still lists the stale watches of others", async () => {
    const { judgement } = await judged(sound);
    expect([judgement.verdict, judgement.staleWatches.length]).to.deep.equal(["pass", 1]);
  });

  it("is unknown while its watch has not come back", async () => {
    const { judgement } = await judged((cluster) => cluster.watch(50, 640, WIDGETS));
    expect([judgement.verdict, ...notPassed(judgement)]).to.deep.equal(["unknown", "watches-current unknown"]);
  });

  it("fails if its pods stayed down, and is unknown if nobody looked", async () => {
    expect(notPassed((await judged(sound, { ready: false })).judgement)).to.deep.equal(["pinned-running fail"]);
    expect((await judged(sound, {})).judgement.verdict).to.equal("unknown");
  });
});

describe("a suite's own checks", () => {
  const check = (judge) => [{ id: "own", promise: "it holds", judge }];

  it("read whole objects, and tell those that were not collected from none", async () => {
    const { after } = await judged(sound);
    expect(objectsOf(after, "widgets.example.com")?.[1]).to.nested.include({ "spec.size": 3, "source.line": 3 });
    expect(objectsOf(after, "gadgets.example.com")).to.equal(undefined);
  });

  it("give no verdict if they return anything but an outcome", async () => {
    const { after, judgement } = await judged(sound);
    for (const judge of [
      async () => outcomeOf(["broken"]),
      () => false,
      () => undefined,
      () => ({ status: "failed" }),
    ]) {
      expect(withChecks(judgement, after, check(judge)).verdict, String(judge)).to.equal("unknown");
    }
  });

  it("decide the verdict with the others: a failure, then missing evidence, then a pass", async () => {
    const [good, bad] = [await judged(sound), await judged(stale)];
    const judges = [() => outcomeOf([]), () => unknown("nothing"), () => JSON.parse("{"), () => outcomeOf(["broken"])];
    const verdicts = ({ after, judgement }) =>
      judges.map((judge) => withChecks(judgement, after, check(judge)).verdict);
    expect(verdicts(good)).to.deep.equal(["pass", "unknown", "unknown", "fail"]);
    expect(verdicts(bad)).to.deep.equal(["fail", "fail", "fail", "fail"]);
  });
});
