import { expect } from "chai";
import { Interrupted } from "../../../lib/engine/outcome.js";
import { APPROVER } from "../config/settings.js";
import {
  BROKEN,
  FAIL,
  failWith,
  hunt,
  inTurn,
  PASS,
  refusal,
  staleCache,
  type Extras,
  type Script,
} from "./scripted.js";

async function minimize(line: string, script: Script, extras?: Extras) {
  const { result, started } = await hunt(`--minimize --seed 7 ${line}`, script, extras);
  const having = (status: string) =>
    result.minimized.conditions.filter((one) => one.status === status).map(({ condition }) => condition);
  const flags = result.minimized?.command.replace(/^.* --seed 7 ?/, "");
  return { result, started, having, flags };
}

/** The stale cache, with another outcome for some plans. */
const unless =
  (script: (planned: Parameters<Script>[0]) => ReturnType<Script> | false): Script =>
  (planned) =>
    script(planned) || staleCache(planned);

describe("--minimize", () => {
  it("takes the default stale-cache plan down to the placement and one kind, in ten runs", async () => {
    const { result, started, having, flags } = await minimize("--lab-bug stale-cache", staleCache);
    expect(flags).to.equal("--approver on-survivor --touch machines --lab-bug stale-cache");
    expect(having("necessary")).to.deep.equal(["--touch machines", "--rewind auto", "--approver on-survivor"]);
    expect(having("dropped")).to.deep.equal(["--touch nodes"]);
    expect(result.minimized).to.deep.include({ complete: true, failure: { cause: "stale-cache" } });
    expect(result.minimized.conditions.at(-1).counts).to.include({ sameCause: 0, passed: 2 });
    expect([result.exitCode, ...started.map(({ number }) => number)]).to.deep.equal([1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
    expect(new Set(started.map(({ plan }) => plan.seed))).to.deep.equal(new Set([7]));
  });

  it("starts from the placement that fails, and finds the same with several jobs", async () => {
    const { flags } = await minimize("--approver off-survivor,on-survivor --jobs 2 --repeat 3", staleCache);
    expect(flags).to.equal("--approver on-survivor --touch machines");
  });

  it("drops everything that the failure does not need, and never the build", async () => {
    const plan = "--kill ec2-stop --restore quorum --replace-names same --outage 9s --backup-age 1m --survivor a";
    const lab = `--lab-flavor openshift-4.20 --lab-platform gcp --lab-bin ${APPROVER}=/a --require-exposure`;
    const args = ["-x", "-y"].map((arg) => `--lab-arg ${APPROVER}=${arg}`).join(" ");
    const script: Script = ({ config }) => (config.lab.args[APPROVER]?.includes("-y") ? FAIL : PASS);
    expect((await minimize(`${plan} ${lab} ${args}`, script)).flags).to.equal(
      `--approver off-survivor --rewind 0 --touch none --lab-bin ${APPROVER}=/a --lab-arg ${APPROVER}=-y`,
    );
  });

  it("tries a condition again once another has gone", async () => {
    const script = unless(({ plan }) => plan.touch.includes("nodes") && plan.kill === "poweroff" && PASS);
    expect((await minimize("--kill ec2-stop", script)).flags).to.equal("--approver on-survivor --touch machines");
  });

  it("does not follow a failure with another cause", async () => {
    const other = failWith("csr-unseen", "revision-rewound");
    const { result, having } = await minimize(
      "",
      unless(({ plan }) => plan.touch.length === 0 && other),
    );
    expect(having("necessary")).to.include("--touch machines");
    expect(
      result.minimized.conditions.find(({ condition }) => condition === "--touch machines").counts.otherCause,
    ).to.equal(2);
  });

  it("goes by the check where no cause is known", async () => {
    const { result, flags } = await minimize("", ({ plan }) => (plan.approver === "on-survivor" ? failWith() : FAIL));
    expect(result.minimized.failure).to.deep.equal({ check: "machines-have-nodes" });
    expect(flags).to.equal("--approver on-survivor --rewind 0 --touch none");
  });

  it("takes no verdict, or a refusal, as not shown, and spends one run on it", async () => {
    for (const outcome of [() => BROKEN, (planned) => refusal(planned, "no")] as Script[]) {
      const script = unless((planned) => planned.plan.rewind === 0 && outcome(planned));
      const { result, having, started, flags } = await minimize("", script);
      expect([having("not-shown"), started.length, result.error]).to.deep.equal([["--rewind auto"], 9, undefined]);
      expect(flags).not.to.include("--rewind");
    }
  });

  it("keeps a condition without which a sure failure becomes a flake", async () => {
    const { having, flags } = await minimize(
      "",
      unless(({ plan, repeat }) => plan.rewind === 0 && repeat === 1 && FAIL),
    );
    expect([having("likelier"), flags.includes("--rewind")]).to.deep.equal([["--rewind auto"], false]);
  });

  it("works on a failure that is itself a flake", async () => {
    const { result, flags } = await minimize(
      "--repeat 4",
      unless(({ repeat }) => repeat % 2 === 1 && PASS),
    );
    expect([flags, result.minimized.counts.sameCause]).to.deep.equal(["--approver on-survivor --touch machines", 2]);
  });

  it("shrinks the amounts that it cannot drop, to values that it saw fail", async () => {
    const script = unless(({ plan }) => (plan.backupAgeMs < 60_000 && PASS) || (plan.rewind < 400 && BROKEN));
    const { having, flags } = await minimize("--rewind 100000 --backup-age 4m", script);
    expect(flags).to.equal("--approver on-survivor --rewind 1333 --touch machines --backup-age 1m");
    expect(having("shrunk")).to.deep.equal(["--backup-age 4m", "--rewind 100000"]);
    expect(having("necessary")).to.include("--backup-age 1m");
  });

  it("works for another suite", async () => {
    const script: Script = ({ plan }) => (plan.balancer === "nlb" ? failWith("stale-vm-cache") : PASS);
    const { flags } = await minimize("--balancer nlb --worker-set a", script, { suites: ["late-node"] });
    expect(flags).to.equal("--balancer nlb");
  });

  it("has no verdict on a plan that does not fail", async () => {
    const { result } = await minimize("", () => PASS);
    expect([result.exitCode, result.minimized]).to.deep.equal([3, undefined]);
    expect(result.error.message).to.equal("there is nothing to minimise: no failure in 4 runs");
  });

  it("is exit 2 for a plan that is refused", async () => {
    const { result } = await minimize("", (planned) => refusal(planned, "no"));
    expect([result.exitCode, result.runs.length]).to.deep.equal([2, 1]);
  });

  it("with --expect is exit 0 only for that failure", async () => {
    const exitOf = async (cause: string) => (await minimize(`--expect ${cause}`, staleCache)).result.exitCode;
    expect([await exitOf("stale-cache"), await exitOf("no-csr")]).to.deep.equal([0, 1]);
  });

  it("gives what it has when it is interrupted, or the cluster is not put back", async () => {
    const aborter = new AbortController();
    const script = unless(({ number }) => number === 5 && (aborter.abort(new Interrupted("SIGINT")), BROKEN));
    const cut = await minimize("", script, { signal: aborter.signal });
    const stranded = await minimize("--target cluster", inTurn(FAIL, FAIL, FAIL, FAIL, { ...BROKEN, recover: "x" }));
    expect([cut.result.exitCode, stranded.result.exitCode]).to.deep.equal([130, 1]);
    for (const { result, flags, started } of [cut, stranded]) {
      expect([result.minimized.complete, started.length]).to.deep.equal([false, 5]);
      expect(flags).to.equal("--approver on-survivor --touch machines");
    }
  });
});
