import { expect } from "chai";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ensurePrograms } from "../../lib/lab/programs.js";
import { listLabs } from "../../lib/lab/registry.js";
import { packagePath } from "../../lib/support/package-root.js";
import { BIN, newFolder, quorumDrill, start } from "../support/cli.js";
import { example, exampleFlags, explore, folderWith, oneStep, withBugs } from "../support/explore.js";

const QUICK = ["--settle", "1s"];
const CAUSES = ["crash-unsafe", "retry-unsafe", "acts-on-stale-view", "missed-event", "revision-rewound"];
const titlesOf = ({ runs }) => runs.map(({ title }) => title);
const odd = (...oddities: string[]) => [
  ...exampleFlags({ binary: packagePath("test", "support", "odd-controller.mjs"), workload: oneStep() }),
  ...oddities.flatMap((oddity) => ["--lab-arg", `manager=${oddity}`]),
  ...QUICK,
];

describe("explore, on the example", () => {
  it("finds nothing in the sound form, with every perturbation, on two labs", async () => {
    const { result, text } = await explore(0, [...exampleFlags(), ...QUICK, "--jobs", "2"]);
    expect(new Set(result.runs.map(({ plan }) => plan.perturbation)).size).to.equal(5);
    expect(result.runs.flatMap(({ warnings }) => warnings)).to.eql([]);
    expect(text)
      .to.match(/\(1 of \d+, about \S+ left\)/)
      .and.match(/Covered:\n {2}crash +\d+ plans: \d+ passed/);
  });

  for (const cause of CAUSES) {
    it(`finds ${cause}, and nothing else, with that bug alone`, async () => {
      const { findings } = await explore(1, [...exampleFlags(), ...withBugs(cause), ...QUICK]);
      expect([...new Set(findings.map((finding) => finding.cause))]).to.eql([cause]);
    });
  }

  it("runs in shards the plans that a dry run lists, and merges them", async () => {
    const flags = [
      ...exampleFlags({ workload: oneStep() }),
      ...withBugs("crash-unsafe"),
      ...QUICK,
      "--perturb",
      "crash,stale-view",
    ];
    const listed = await explore(0, [...flags, "--dry-run"]);
    expect(readdirSync(listed.folder)).to.eql([]);
    const folders = [newFolder(), newFolder()];
    for (const [index, folder] of folders.entries())
      await quorumDrill(["explore", ...flags, "--shard", `${index + 1}/2`, "--artifacts", folder]);
    const merge = async (...shards: string[]) => {
      const folder = newFolder();
      const { code, stdout } = await quorumDrill(["merge", ...shards, "--json", "--artifacts", folder]);
      return { code, folder, result: JSON.parse(stdout) };
    };
    const { code, folder, result } = await merge(...folders);
    expect([code, result.exploration.findings.map(({ cause }) => cause)]).to.eql([1, ["crash-unsafe"]]);
    expect(titlesOf(result)).to.have.members(titlesOf(listed.result));
    const [finding] = result.runs.flatMap(({ findings }) => findings);
    expect(finding.remedy).to.include(folder);
    expect(existsSync(join(folder, finding.evidence[0].file))).to.equal(true);
    for (const alone of folders) expect((await merge(alone)).code).not.to.equal(0);
  });

  it("does not ask for the claim of a replica that the controller never saw", async () => {
    const sized = (size: number) =>
      readFileSync(example("workload/1-create.yaml"), "utf8").replace("size: 1", `size: ${size}`);
    const workload = folderWith({ "1.yaml": sized(2), "2.yaml": sized(1) });
    const { result } = await explore(0, [...exampleFlags({ workload }), ...QUICK, "--perturb", "missed-events"]);
    expect(titlesOf(result).join()).to.include("1.yaml and 2.yaml");
  });

  it("asks the user's checks", async () => {
    const flags = [
      ...exampleFlags({ workload: oneStep() }),
      ...withBugs("crash-unsafe"),
      ...QUICK,
      "--perturb",
      "crash",
    ];
    const { result, findings } = await explore(1, [
      ...flags,
      "--checks",
      example("checks.ts"),
      "--ignore",
      "Secret/db-ssl-internal",
    ]);
    expect(findings.map(({ story }) => story.split("; ")[1])).to.eql([
      "after its restart keys-come-in-pairs does not hold: db-ssl is alone",
    ]);
    expect(result.exploration!.ignored).to.eql(["Secret/db-ssl-internal", "Database:status"]);
  });

  it("counts the plans that a signal leaves as not run, and removes its lab", async () => {
    const folder = newFolder();
    const running = start([process.execPath, BIN, "explore", ...exampleFlags(), ...QUICK, "--artifacts", folder]);
    await running.when("the first plan", () => running.output.all.includes("(1 of "));
    running.child.kill("SIGTERM");
    expect((await running.ended).code).to.equal(143);
    const { runs, notRun } = JSON.parse(readFileSync(join(folder, "result.json"), "utf8"));
    expect(runs[0].number).to.equal(1);
    expect(runs.length + notRun.reduce((sum, one) => sum + one.runs, 0)).to.equal(
      Number(/\(1 of (\d+)/.exec(running.output.all)![1]),
    );
    expect(listLabs().map(({ name }) => name)).not.to.include(/lab (explore-\w+)/.exec(running.output.all)![1]);
  });

  it("gives no pass when --timeout ends it", async () => {
    const { result } = await explore(3, [...exampleFlags(), "--timeout", "12s"]);
    expect(result.error!.message).to.equal("--timeout 12s ended the exploration");
  });

  it("refuses a step that the API server rejects", async () => {
    const workload = folderWith({
      "1.yaml": readFileSync(example("workload/1-create.yaml"), "utf8").replace("size: 1", "size: many"),
    });
    expect((await explore(2, [...exampleFlags({ workload }), ...QUICK])).result.error!.message).to.match(
      /^--workload 1.yaml: .*size/,
    );
  });
});

describe("explore, on an odd controller", () => {
  const noVerdicts = {
    exits: /fails in an undisturbed run, at its start: it exited.*the licence file is missing/s,
    idles: /changed nothing within 1s of any step/,
    fickle: /do not agree well enough to judge by: in 1-create.yaml they have [\d, ]+ of Secret shop\/db-\*/,
  };
  for (const [oddity, message] of Object.entries(noVerdicts)) {
    it(`gives no verdict on one that ${oddity === "fickle" ? "is fickle" : oddity}`, async () => {
      expect((await explore(3, odd(oddity))).result.error!.message).to.match(message);
    });
  }

  it("passes one that is slow, polls, draws its names and writes a heartbeat", async () => {
    const { result } = await explore(0, [
      ...odd("slow", "polls", "random-names", "heartbeat"),
      "--settle",
      "2s",
      "--perturb",
      "crash,lost-reply,missed-events",
    ]);
    expect(result.runs).to.have.length(4);
    expect(result.exploration!.varying).to.include.members(["Secret shop/db-key-*", "Database:status.beat"]);
    expect(result.exploration!.notApplicable[0].reason).to.include("it watches nothing");
  });

  it("gives no pass where no perturbation applies", async () => {
    expect((await explore(3, [...odd(), "--perturb", "stale-view"])).result.error!.message).to.include(
      "consistent read",
    );
  });

  it("blames one that exits on an error", async () => {
    const { findings } = await explore(1, [...odd("panics"), "--perturb", "lost-reply"]);
    expect(findings.map(({ story, plans }) => [story.split("; ")[1], plans.length])).to.eql([
      ["after that it exited with code 1", 2],
    ]);
  });

  it("waits for one that starts its watches one by one, and only then does harm", async () => {
    const { findings } = await explore(1, [...odd("lazy"), "--perturb", "crash"]);
    expect(findings[0].story).to.include("after its restart it deleted Secret shop/db-spare");
  });

  it("hides the passwords that it logs", async () => {
    const { result, folder, text } = await explore(1, [...odd("forgets"), "--perturb", "crash"]);
    const { folder: run } = result.runs.find(({ verdict }) => verdict === "fail")!;
    const files = [`${run}/controller.log`, "result.json", "quorum-drill-summary.html"].map((file) =>
      readFileSync(join(folder, file), "utf8"),
    );
    for (const content of [text, ...files])
      expect(content)
        .to.include("is (hidden), or (hidden)")
        .and.not.to.match(/pass-[\da-f]{16}|cGFzcy/);
  });
});

describe("explore, on kube-controller-manager", () => {
  it("finds nothing in a crash, a lost reply or missed events, over HTTP/2 and protobuf", async () => {
    const { paths } = await ensurePrograms(undefined);
    const subject = (path: string) => packagePath("fixtures", "explore", "controller-manager", path);
    const { result } = await explore(0, [
      ...[
        "--lab-apply",
        subject("deploy.yaml"),
        "--lab-bin",
        `manager=${paths["kube-controller-manager"]}`,
        "--pin",
        "subject/manager",
      ],
      ...["--workload", subject("workload"), "--without-controllers", "deployment,statefulset"],
      ...["--settle", "2s", "--perturb", "crash,lost-reply,missed-events", "--shard", "1/3"],
    ]);
    expect(result.exploration!.protocols).to.include("HTTP/2.0 protobuf");
    expect(new Set(result.runs.map(({ plan }) => plan.perturbation)).size).to.equal(3);
  });
});
