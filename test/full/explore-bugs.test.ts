import { expect } from "chai";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { quorumDrill } from "../support/cli.js";
import { exampleFlags, explore, withBugs } from "../support/explore.js";
import { parseJunit } from "../unit/report/parse-junit.js";

const STORIES = {
  "crash-unsafe":
    /^killed after it created Secret shop\/db-ssl; after its restart it never created Secret shop\/db-ssl-internal, which every undisturbed run has$/,
  "retry-unsafe":
    /^it created Service shop\/db-\*, and got a timeout in reply; after that there are 2 objects named Service/,
  "acts-on-stale-view":
    /^restarted with its cache of databases.example.com as .*; then it deleted StatefulSet shop\/db-reports, and a new one/,
  "missed-event":
    /missed \d events? of .*4-database.delete.yaml, and expired; after that it left PersistentVolumeClaim shop\/data-db-0 behind/,
  "revision-rewound":
    /^etcd was restored from revision \d+ to \d+, and 1-create.yaml was applied again; after that it never created/,
};

describe("explore, on the example with a bug of each kind", () => {
  let found: Awaited<ReturnType<typeof explore>>;
  before(async () => {
    found = await explore(1, [...exampleFlags(), ...withBugs(...Object.keys(STORIES)), "--settle", "1s"]);
  });

  for (const [cause, story] of Object.entries(STORIES)) {
    it(`finds ${cause}`, () => {
      const stories = found.findings.filter((finding) => finding.cause === cause).map((finding) => finding.story);
      expect(
        stories.some((one) => story.test(one)),
        stories.join("\n"),
      ).to.equal(true);
    });
  }

  it("repeats every alarm, and reports those with one root once", () => {
    const failed = found.result.runs.filter(({ verdict }) => verdict === "fail");
    for (const run of failed) expect(run.measured!.runs, run.title).to.be.at.least(2);
    expect(found.findings.flatMap(({ plans }) => plans)).to.have.members(failed.map(({ number }) => number));
    expect(found.findings.length).to.be.below(failed.length);
    expect(found.text.match(/^FAIL revision-rewound/gm)).to.have.length(1);
  });

  it("passes every plan that does not reach a bug", () => {
    const failing = (perturbation: string) =>
      found.result.runs.filter((run) => run.plan.perturbation === perturbation && run.verdict !== "pass");
    expect([failing("crash").length, failing("lost-reply").length]).to.eql([1, 1]);
  });

  it("cites lines that its files have", () => {
    const citations = found.result.runs.flatMap(({ findings }) => findings.flatMap(({ evidence }) => evidence));
    expect(new Set(citations.map(({ file }) => file.split("/")[2]))).to.have.keys("requests.log", "controller.log");
    for (const { file, line, text } of citations)
      expect(readFileSync(join(found.folder, file), "utf8").split("\n")[line - 1]).to.equal(text);
  });

  it("has a JUnit case for each perturbation", () => {
    const [file] = readdirSync(join(found.folder, "junit"));
    const { cases } = parseJunit(readFileSync(join(found.folder, "junit", file), "utf8"));
    expect(cases.slice(0, -1).map(({ name, outcome }) => `${name} ${outcome}`)).to.eql(
      ["crash", "lost-reply", "stale-view", "missed-events", "restore"].map(
        (name) => `[explore shop/operator] ${name} failure`,
      ),
    );
  });

  it("replays one plan, which passes once its bug is gone", async () => {
    const run = found.result.runs.find(({ findings }) => findings[0]?.cause === "crash-unsafe")!;
    const folder = join(found.folder, run.folder!);
    expect(run.rerun).to.equal(`quorum-drill explore --replay ${folder}`);
    const { result } = await explore(0, ["--replay", folder, ...withBugs("revision-rewound")]);
    expect(result.runs.map(({ title, verdict }) => [title, verdict])).to.eql([[run.title, "pass"]]);

    const asDrill = await quorumDrill(["run", "--replay", folder]);
    expect([asDrill.code, asDrill.all]).to.satisfy(([code, text]) => code === 2 && text.includes("explore --replay"));
  });
});
