import { expect } from "chai";
import { join } from "node:path";
import { readExploreOptions } from "../../../lib/explore/options.js";
import { readExploreReplay } from "../../../lib/explore/replay.js";
import { readWorkload } from "../../../lib/explore/workload.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { quorumDrill } from "../../support/cli.js";
import { example, exampleFlags, folderWith } from "../../support/explore.js";
import { flagsOf, settingsOf, type Flags } from "../config/settings.js";

const usual = flagsOf(exampleFlags().join(" "));
const read = (flags: Flags = {}, env = {}) => readExploreOptions(settingsOf({ ...usual, ...flags }, env));
const map = (name: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: ${name} }\n`;
const checksFile = (text: string) => join(folderWith({ "checks.ts": text }), "checks.ts");

describe("the options of explore", () => {
  const refusals: [string, () => Flags, object?][] = [
    ["--target cluster means a cluster", () => ({ target: "cluster" })],
    ["KUBE_SSH_USER means a cluster", () => ({}), { KUBE_SSH_USER: "core" }],
    ["QUORUM_DRILL_CONFIRM=prod means a cluster", () => ({}), { QUORUM_DRILL_CONFIRM: "prod" }],
    ["QUORUM_DRILL_LAB_NODES=real does not apply", () => ({}), { QUORUM_DRILL_LAB_NODES: "real" }],
    ["explore needs --pin and --workload", () => ({ pin: [], workload: [] })],
    ["Did you mean shop/operator", () => ({ pin: "shop/operater" })],
    ["Did you mean stale-view", () => ({ perturb: "stale-veiw" })],
    ["has no container with a binary", () => ({ "lab-bin": `machine-approver-controller=${example("operator.mjs")}` })],
    ["leaves nothing to start the Deployment operator", () => ({ "without-controllers": "replicaset" })],
    ["names no kind and no field", () => ({ ignore: "a b" })],
    ["leaves the controller no time", () => ({ settle: "0" })],
    ["--workload /nowhere does not exist", () => ({ workload: "/nowhere" })],
    ["holds no manifests", () => ({ workload: folderWith({ "notes.txt": "" }) })],
    ["1.yaml holds no objects", () => ({ workload: folderWith({ "1.yaml": "# later" }) })],
    ["1.yaml is not YAML at line 1", () => ({ workload: folderWith({ "1.yaml": "a: b: c" }) })],
    ["Install it with --lab-apply", () => ({ workload: example("deploy") })],
    ["--checks /nowhere.ts does not exist", () => ({ checks: "/nowhere.ts" })],
    [
      "is wrong at default.checks.0.judge",
      () => ({ checks: checksFile('export default { checks: [{ id: "a", promise: "b" }] };') }),
    ],
    ["cannot be loaded", () => ({ checks: checksFile("export default {") })],
  ];
  for (const [words, flags, env] of refusals) {
    it(`refuse with "${words}"`, async () => {
      const error = await read(flags(), env).catch((thrown) => thrown);
      expect(error).to.be.instanceOf(RefusedError);
      expect(`${error.message} ${error.remedy}`).to.include(words);
    });
  }

  it("take a lab where the environment has a cluster, if --target says so", async () => {
    expect((await read({ target: "lab" }, { KUBE_SSH_USER: "core" })).perturb).to.have.length(5);
  });

  it("come from variables too", async () => {
    const { perturb, ignored } = await read(
      {},
      { QUORUM_DRILL_PERTURB: "Restore, crash", QUORUM_DRILL_IGNORE: "Pod\nSecret, Job" },
    );
    expect([perturb, ignored.map(({ text }) => text)]).to.eql([
      ["crash", "restore"],
      ["Pod", "Secret", "Job"],
    ]);
  });

  it("have a fingerprint that depends on the workload's content, and not on its path or the shard", async () => {
    const of = async (name: string, shard: string) =>
      (await read({ workload: folderWith({ "1.yaml": map(name) }), shard })).fingerprint;
    expect(await of("a", "1/2"))
      .to.equal(await of("a", "2/2"))
      .and.not.to.equal(await of("b", "1/2"));
  });

  it("keep, in a replay, the binaries that are not given again", () => {
    const saved = {
      formatVersion: 1,
      suite: "explore",
      flags: { "lab-bin": ["operator/manager=/old", "helper=/kept"] },
    };
    const replay = folderWith({
      "plan.json": JSON.stringify({ ...saved, plan: { perturbation: "restore", step: 1 } }),
    });
    const { settings } = readExploreReplay(settingsOf({ replay, "lab-bin": "manager=/new" }));
    expect(settings.all("lab-bin")).to.eql(["helper=/kept", "manager=/new"]);
  });

  it("are refused by the command with exit 2, and by run", async () => {
    const refused = await quorumDrill(["explore", ...exampleFlags(), "--target", "cluster", "--json"]);
    expect([refused.code, JSON.parse(refused.stdout).error.kind]).to.eql([2, "refused"]);
    expect((await quorumDrill(["run", "--perturb", "crash"])).code).to.equal(2);
  });
});

describe("a workload", () => {
  it("is in the order of its names, and reads files as people save them", () => {
    const folder = folderWith({
      "10-last.DELETE.yml": map("a"),
      "2-windows.yaml": Buffer.from(`\uFEFF${map("a").replaceAll("\n", "\r\n")}`, "utf16le"),
      "1 first.json": JSON.stringify({
        kind: "List",
        items: [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" } }],
      }),
      ".1.yaml.swp": "",
      "README.md": "",
    });
    const steps = readWorkload(folder);
    expect(steps.map(({ name, deletes }) => [name, deletes])).to.eql([
      ["1 first.json", false],
      ["2-windows.yaml", false],
      ["10-last.DELETE.yml", true],
    ]);
    for (const { objects } of steps) expect(objects).to.eql(steps[0].objects);
  });
});
