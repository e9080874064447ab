import { expect } from "chai";
import { load } from "js-yaml";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ensurePrograms, type ProgramName } from "../../lib/lab/programs.js";
import { packagePath } from "../../lib/support/package-root.js";
import { runAction } from "../support/action.js";
import { newFolder } from "../support/cli.js";
import { ReleaseSite } from "../support/release-site.js";

describe("the GitHub Action's steps", () => {
  const [cache, store] = [newFolder(), newFolder()];
  const { jobs } = load(readFileSync(packagePath("examples/ci/controller-gate.yaml"), "utf8"));
  const inputsOf = (job: string) => jobs[job].steps.find(({ uses }) => uses === "./").with;
  let site: ReleaseSite;
  before(async () => {
    const { paths } = await ensurePrograms(process.env.QUORUM_DRILL_PROGRAMS || undefined);
    site = await ReleaseSite.start((name) => readFileSync(paths[name as ProgramName]));
  });
  after(() => site.stop());

  /** As on a new runner. */
  async function job(inputs: Record<string, string>) {
    rmSync(join(cache, "quorum-drill"), { recursive: true, force: true });
    site.seen.length = 0;
    const artifacts = newFolder();
    const env = { ...site.mirrors(), XDG_CACHE_HOME: cache, QUORUM_DRILL_PROGRAMS: "" };
    const ended = await runAction({ ...inputs, artifacts }, env, store, packagePath());
    expect(existsSync(join(artifacts, "result.json")), ended.log).to.equal(true);
    return ended;
  }

  it("fail the faulty operator and cache the programs, and then pass the fixed one with no download", async () => {
    const { args } = inputsOf("restore");
    const faulty = await job({ args: args.replace("--lab-arg manager=--fixed", "") });
    expect([faulty.code, faulty.outputs.verdict, faulty.outputs["exit-code"]], faulty.log).to.eql([1, "fail", "1"]);
    expect(faulty.summary).to.include("quorum-drill: FAIL").and.include("<b>revision-rewound</b>");
    expect(site.seen).not.to.eql([]);
    expect(readdirSync(store)).to.have.length(1);

    const fixed = await job({ args });
    expect([fixed.code, fixed.outputs.verdict], fixed.log).to.eql([0, "pass"]);
    expect(fixed.summary).to.include("quorum-drill: PASS").and.include("exposed, and recovered");
    expect(fixed.log).not.to.include("install the lab's programs");
    expect(fixed.ran).not.to.include("Save the lab's programs");
    expect(site.seen).to.eql([]);
  });

  it("run an exploration, and put its finding into the summary", async () => {
    const args = `${inputsOf("explore").args} --lab-arg manager=--bug=crash-unsafe --perturb crash --settle 1s`;
    const { code, summary, log } = await job({ command: "explore", args });
    expect(code, log).to.equal(1);
    expect(summary).to.include("crash-unsafe").and.include("db-ssl-internal");
  });
});
