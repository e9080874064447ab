import { expect } from "chai";
import { randomBytes } from "node:crypto";
import { ignoredOf, Scope } from "../../../lib/explore/compare/scope.js";
import { IdleClock } from "../../../lib/explore/idle-clock.js";
import { releasedLock } from "../../../lib/explore/locks.js";
import { redactorOf } from "../../../lib/explore/secrets.js";
import { clausesOf, referenceOf, Run } from "./recordings.js";

const random = (length = 8) => randomBytes(length).toString("hex").slice(0, length);
const judge = (undisturbed: (run: Run) => Run, perturbed = undisturbed, ...ignored: string[]) =>
  clausesOf(
    referenceOf((run) => undisturbed(run).end(), ...ignored),
    perturbed(new Run()).end(),
  );
const withBody = (body: () => object) => (run: Run) => run.put("Thing/a", body());

describe("the comparison of a run with the undisturbed ones", () => {
  it("names an object that is missing, extra or left behind", () => {
    const undisturbed = (run: Run) => run.put("Secret/a").put("Secret/old").remove("Secret/old");
    expect(judge(undisturbed, (run) => run.put("Secret/old").put("Secret/b"))).to.include.members([
      "it never created Secret a, which every undisturbed run has",
      "it left Secret old behind, which every undisturbed run removes",
      "it created Secret b, which no undisturbed run has",
    ]);
  });

  it("names a field that differs, is missing or is extra", () => {
    expect(
      judge(
        withBody(() => ({ spec: { size: 1, on: true } })),
        withBody(() => ({ spec: { size: 2, off: true } })),
      ),
    ).to.eql([
      "spec.size of Thing a is 2, and 1 in every undisturbed run",
      "spec.on of Thing a is (not set), and true in every undisturbed run",
      "spec.off of Thing a is true, and (not set) in every undisturbed run",
    ]);
  });

  it("lets a value vary by itself, but not go missing", () => {
    const varying = withBody(() => ({ spec: { token: random(), size: 1 } }));
    expect(judge(varying)).to.eql([]);
    expect(
      judge(
        varying,
        withBody(() => ({ spec: { size: 1 } })),
      ),
    ).to.have.length(1);
  });

  it("lets keys vary by themselves, and still compares the fields beside them", () => {
    const body = (size: number) => withBody(() => ({ spec: { size, members: { [random()]: { up: true } } } }));
    expect([judge(body(1)).length, judge(body(1), body(2)).length]).to.eql([0, 1]);
  });

  it("follows names that vary, and counts the objects that have them", () => {
    const one = (run: Run) => {
      const [name, generated] = [`db-${random()}`, `job-${random(5)}`];
      return run
        .put(`Secret/${name}`)
        .put(`Job/${generated}`, { metadata: { generateName: "job-" } })
        .put("Thing/a", { spec: { name } });
    };
    expect(judge(one)).to.eql([]);
    expect(judge(one, (run) => one(one(run)))).to.include.members([
      "there are 2 objects named Secret db-*, where every undisturbed run has 1",
      "there are 2 objects named Job job-*, where every undisturbed run has 1",
    ]);
  });

  it("sees a reference to an object that has been replaced", () => {
    const refer = (run: Run) => run.put("Secret/a").put("Thing/a", { status: { uid: run.uidOf("Secret/a") } });
    expect(judge(refer)).to.eql([]);
    expect(judge(refer, (run) => refer(run).remove("Secret/a").put("Secret/a"))).to.include.members([
      'status.uid of Thing a is "(UID of a deleted Secret a)", and "(UID of Secret a)" in every undisturbed run',
      "it deleted Secret a, and a new one took its place, which no undisturbed run does at that point",
    ]);
  });

  it("takes no notice of times, of the order of lists, or of the way to a state", () => {
    const body = (time: string, generation: number, names: string[], conditions: object[]) =>
      withBody(() => ({
        metadata: { generation, annotations: { "deployment.kubernetes.io/revision": String(generation) } },
        spec: { since: `since ${time}`, names, env: names.map((name) => ({ name, value: name })) },
        status: { observedGeneration: generation, conditions },
      }));
    const ready = { type: "Ready", status: "True", reason: "Created" };
    const undisturbed = body("2026-01-01T00:00:00Z", 1, ["a", "b"], [ready]);
    const conditions = [
      { ...ready, status: "False" },
      { type: "Error", status: "False" },
      { ...ready, reason: "Kept" },
    ];
    expect(judge(undisturbed, body("2026-02-02T02:02:02Z", 5, ["b", "a"], conditions))).to.eql([]);
    expect(judge(undisturbed, body("2026-02-02T02:02:02Z", 5, ["b", "a"], conditions.slice(0, 2)))).to.eql([
      'status.conditions[Ready].status of Thing a is "False", and "True" in every undisturbed run',
    ]);
  });

  it("sees that Ready never came, or that Degraded stayed", () => {
    const having = (...types: string[]) =>
      withBody(() => ({ status: { conditions: types.map((type) => ({ type, status: "True" })) } }));
    const others = [having("Init"), having("Init", "Ready", "Degraded"), having("Ready", "Retrying")];
    expect(others.map((other) => judge(having("Init", "Ready"), other).length)).to.eql([1, 1, 0]);
  });

  it("takes no notice of the order of items without a name", () => {
    const rules = (...resources: string[]) =>
      withBody(() => ({ rules: resources.map((one) => ({ resources: [one] })) }));
    expect([rules("b", "a"), rules("a", "c")].map((other) => judge(rules("a", "b"), other).length)).to.eql([0, 1]);
  });

  it("tells of the making, where an object came back and went again", () => {
    const once = (run: Run) => run.put("Secret/a").remove("Secret/a");
    expect(judge(once, (run) => once(once(run)))).to.eql(["it created Secret a twice, which no undisturbed run does"]);
  });

  it("sees a status that is behind its spec", () => {
    const at = (generation: number) =>
      withBody(() => ({ metadata: { generation }, status: { observedGeneration: 1 } }));
    expect(judge(at(1), at(2)).join()).to.include("status.observedGeneration of Thing a is (behind)");
  });

  it("sees harm to an installed object that no undisturbed run touches", () => {
    const undisturbed = (run: Run) => run.install("ConfigMap/settings", { data: { a: "1" } }).put("Thing/a");
    expect(judge(undisturbed, (run) => undisturbed(run).put("ConfigMap/settings", { data: { a: "1" } }))).to.eql([]);
    expect(
      judge(undisturbed, (run) => undisturbed(run).put("ConfigMap/settings", { data: { a: "2" } })),
    ).to.have.length(1);
    expect(judge(undisturbed, (run) => undisturbed(run).remove("ConfigMap/settings"))[0]).to.include(
      "it lost ConfigMap settings",
    );
  });

  it("blames the loss of a pod that was in place, and not that of one in a rollout", () => {
    const reference = referenceOf((run) => run.put("Pod/old", {}, null).end().put("Pod/new", {}, null).end());
    const replacing = (pod: string) =>
      new Run().put("Pod/old", {}, null).end().put("Pod/new", {}, null).remove(pod, null).put(pod, {}, null).end();
    expect(clausesOf(reference, replacing("Pod/new"))).to.eql([]);
    expect(clausesOf(reference, replacing("Pod/old")).join()).to.include("it caused the deletion of Pod old");
  });

  it("blames an object that is made twice, unless its owner had gone", () => {
    const played = (again: (run: Run, owner: object) => Run) => (run: Run) => {
      const metadata = { ownerReferences: [{ uid: run.put("Thing/a").uidOf("Thing/a") }] };
      return again(run.put("Secret/a", { metadata }).remove("Thing/a", "workload").remove("Secret/a", null), metadata);
    };
    const undisturbed = played((run) => run);
    expect(
      judge(
        undisturbed,
        played((run, metadata) => run.put("Secret/a", { metadata }).remove("Secret/a", null)),
      ),
    ).to.eql([]);
    expect(
      judge(
        undisturbed,
        played((run) => run.put("Secret/a").remove("Secret/a", null)),
      ),
    ).to.eql(["it created Secret a twice, which no undisturbed run does"]);
  });

  it("says where the undisturbed runs disagree", () => {
    const reference = referenceOf((run, index) => (index === 1 ? run.put("Secret/a") : run).end());
    expect(reference.disagreements).to.eql([{ step: 0, alias: "Secret a", counts: [0, 1, 0] }]);
  });

  for (const text of [
    "Thing",
    "thing/a",
    "Thing/default/a",
    "Th*/*",
    "Thing:spec",
    "Thing / a : .spec.size",
    "spec.size",
    "*:spec.*e",
  ]) {
    it(`leaves out --ignore ${text}`, () => {
      expect(
        judge(
          withBody(() => ({ spec: { size: 1 } })),
          withBody(() => ({ spec: { size: 2 } })),
          text,
        ),
      ).to.eql([]);
    });
  }

  for (const text of ["Other", "Thing/b", "Thing:spec.siz", "Other:spec", "status"]) {
    it(`still compares with --ignore ${text}, and knows that it matched nothing`, () => {
      const reference = referenceOf((run) => run.put("Thing/a", { spec: { size: 1 } }).end(), text);
      expect(clausesOf(reference, new Run().put("Thing/a", { spec: { size: 2 } }).end())).to.have.length(1);
      expect(reference.scope.unused).to.eql([text]);
    });
  }

  it("reads no --ignore into other text", () =>
    expect([":x", "a b", "Thing/"].map(ignoredOf)).to.eql([undefined, undefined, undefined]));
});

describe("the data of a Secret", () => {
  const secret = (password: string) => (run: Run) =>
    run.put("Secret/a", { metadata: { annotations: { copy: password } }, data: { password: btoa(password) } });

  it("is compared, and not shown", () => {
    expect(judge(secret("first one"), secret("other one"))).to.have.members([
      "data.password of Secret a differs from that of every undisturbed run",
      "metadata.annotations.copy of Secret a differs from that of every undisturbed run",
    ]);
  });

  it("is hidden in text, in each form in which a program prints it", () => {
    const password = 'p@ss "word"\nsecond line';
    const redact = redactorOf([secret(password)(new Run()).remove("Secret/a")]);
    const bytes = Buffer.from(password);
    const forms = [
      JSON.stringify(password),
      encodeURIComponent('p@ss "word"'),
      "second line",
      btoa(password),
      bytes.join(" "),
      bytes.toString("hex"),
    ];
    for (const form of [...forms, "eyJhbGciOiJFUzI1NiJ9.eyJzdWIi.c2ln"])
      expect(redact(`is ${form}.`).replaceAll("(hidden)", "")).to.match(/^is ("\\n")?\.$/);
  });
});

describe("a part of a Secret's value", () => {
  const redactor = (value: string) => redactorOf([new Run().put("Secret/a", { data: { value: btoa(value) } })]);
  const cases = [
    ["postgres://app:S3cr3tPw@db/x", "S3cr3tPw"],
    ["user=a\npassword=Hunter22", "Hunter22"],
    ["p&s<w>1", "p\\u0026s\\u003cw\\u003e1"],
    ["top-secret", "74 6f 70 2d 73 65 63 72 65 74"],
    ['a"b"c', 'a\\\\\\"b\\\\\\"c'],
  ];
  for (const [value, printed] of cases)
    it(`is hidden as ${printed}`, () => expect(redactor(value)(printed)).to.equal("(hidden)"));
});

describe("the idle clock", () => {
  const play = (beats: number) => {
    const [clock, run] = [new IdleClock(new Scope([]), true), new Run().put("Thing/a")];
    for (let beat = 0; beat < 12; beat++) {
      if (beat < beats) clock.see(run.put("Thing/a", { status: { beat } }).changes.at(-1));
      clock.tick(100);
    }
    return clock;
  };

  it("goes on through a heartbeat, and names it", () =>
    expect([play(12).quietMs, play(12).heartbeats]).to.eql([800, ["Thing:status.beat"]]));
  it("takes a count that ends for no heartbeat", () => expect(play(7).heartbeats).to.eql([]));
});

describe("a killed leader's lock", () => {
  it("is released, as a Lease and as an annotation", () => {
    expect(releasedLock({ kind: "Lease", metadata: { name: "a" }, spec: { holderIdentity: "pod" } }).spec).to.eql({
      holderIdentity: "",
    });
    const annotations = {
      "control-plane.alpha.kubernetes.io/leader": '{"holderIdentity":"pod","leaderTransitions":1}',
    };
    expect(
      Object.values(releasedLock({ kind: "ConfigMap", metadata: { name: "a", annotations } }).metadata.annotations),
    ).to.eql(['{"holderIdentity":"","leaderTransitions":1}']);
    expect(releasedLock({ kind: "ConfigMap", metadata: { name: "a" } })).to.equal(undefined);
  });
});
