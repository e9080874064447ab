import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { homedir } from "node:os";
import { KILLS, RESTORES, TOUCH_KINDS } from "../../../lib/cluster/outage-plan.js";
import { readConfig } from "../../../lib/config/config.js";
import { rerunCommand } from "../../../lib/config/rerun.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { APPROVER, settingsOf, type Flags } from "./settings.js";
import fc from "fast-check";

const read = (flags: Flags = {}, env = {}) => readConfig(settingsOf(flags, env));

describe("choosing the target", () => {
  const cases: [string, object, object, string][] = [
    ["nothing", {}, {}, "lab"],
    ["KUBECONFIG alone", {}, { KUBECONFIG: "k" }, "lab"],
    ["an empty KUBE_SSH_ variable", {}, { KUBE_SSH_USER: " " }, "lab"],
    ["any KUBE_SSH_ variable", {}, { KUBE_SSH_USER: "core" }, "cluster"],
    ["--confirm", { confirm: "c" }, {}, "cluster"],
    [
      "--target over every hint",
      { target: "lab", confirm: "c" },
      { KUBE_SSH_USER: "core", KUBECONFIG: "k", CI: "1" },
      "lab",
    ],
    ["CI without KUBECONFIG", {}, { CI: "true" }, "lab"],
  ];
  for (const [given, flags, env, target] of cases) {
    it(`takes ${given} for a ${target}`, () => expect(read(flags, env).target).to.equal(target));
  }

  for (const ci of ["CI", "OPENSHIFT_CI"]) {
    it(`does not guess with KUBECONFIG and ${ci}`, () => {
      expect(() => read({}, { KUBECONFIG: "k", [ci]: "true" })).to.throw(RefusedError, `KUBECONFIG and ${ci} are set`);
    });
  }

  it("refuses a lab flag with a cluster, and says what made it a cluster", () => {
    expect(() => read({ "lab-bug": "stale-cache" }, { KUBE_SSH_BASTION: "b" })).to.throw(
      /--lab-bug stale-cache.*KUBE_SSH_BASTION means a cluster/,
    );
  });

  it("gives each target its own defaults", () => {
    const summary = ({ plans, deadlines }) => [plans.map(({ approver }) => approver), deadlines];
    expect(summary(read())).to.deep.equal([["on-survivor", "off-survivor"], "lab"]);
    expect(summary(read({ target: "cluster" }))).to.deep.equal([["on-survivor"], "cloud"]);
    expect(summary(read({ expect: "stale-cache" }))).to.deep.equal([["on-survivor"], "lab"]);
  });
});

describe("reading flags and variables", () => {
  it("lets a flag beat its variable, and treats an empty variable as unset", () => {
    const env = { QUORUM_DRILL_KILL: "ec2-stop", QUORUM_DRILL_RESTORE: "quorum\n", QUORUM_DRILL_SURVIVOR: "" };
    expect(read({ kill: "machine-delete" }, env).plans[0]).to.include({
      kill: "machine-delete",
      restore: "quorum",
      survivor: undefined,
    });
  });

  it("forgives case and spaces", () => {
    const plan = read({ touch: " Nodes , CSRS", rewind: "AUTO", outage: " 1m 30s " }).plans[0];
    expect(plan).to.deep.include({ touch: ["nodes", "csrs"], rewind: "auto", outageMs: 90_000 });
  });

  it("keeps = and commas in an argument, and expands ~ in a path", () => {
    const env = { QUORUM_DRILL_LAB_ARG: `${APPROVER}=--x=1,2\n${APPROVER}=-v=4` };
    expect(read({ "lab-bin": `${APPROVER}=~/bin/a` }, env).lab).to.deep.include({
      binaries: { [APPROVER]: `${homedir()}/bin/a` },
      args: { [APPROVER]: ["--x=1,2", "-v=4"] },
    });
  });

  const mistakes: [object, object, string][] = [
    [{ kill: "unplug" }, {}, "--kill unplug is not a known value"],
    [{}, { QUORUM_DRILL_SEED: "-1" }, "QUORUM_DRILL_SEED=-1 is not a whole number"],
    [{ rewind: "1e9" }, {}, "--rewind 1e9"],
    [{ rewind: "100001" }, {}, "--rewind 100001"],
    [{ timeout: "90" }, {}, "--timeout 90 is not a duration"],
    [{ outage: "999h" }, {}, "--outage 999h"],
    [{ touch: "none,nodes" }, {}, "mixes none with kinds"],
    [{ rewind: "10,000" }, {}, "--rewind 10,000 is not auto or a whole number"],
    [{ rewind: "," }, {}, "--rewind , is not"],
    [{ "replace-names": "new,same" }, {}, "has several values"],
    [{ "lab-bug": "none,stale-cache" }, {}, "mixes none with causes"],
    [{ survivor: " " }, {}, "--survivor is empty"],
    [{ "lab-bin": "./approver" }, {}, "has no container name"],
    [{ "approver-image": "x" }, {}, "needs a cluster"],
    [{ expect: "gremlins" }, {}, "--expect gremlins"],
    [{}, { QUORUM_DRILL_STRICT_WATCHES: "constructor" }, "neither true nor false"],
    [{ target: "cluster", timeout: "80m", outage: "10m" }, {}, "this plan needs 1h25m"],
  ];
  for (const [flags, env, message] of mistakes) {
    it(`refuses with "${message}"`, () => expect(() => read(flags, env)).to.throw(RefusedError, message));
  }
});

describe("the rerun command", () => {
  it("gives the same plan and lab again after a real shell has read it", () => {
    const text = fc
      .string({ minLength: 1, unit: fc.constantFrom(..."a'\"$`;\\*é (") })
      .filter((value) => value === value.trim());
    const flags = fc.record({
      seed: fc.nat().map(String),
      kill: fc.constantFrom(...KILLS),
      restore: fc.constantFrom(...RESTORES),
      touch: fc.subarray([...TOUCH_KINDS]).map((kinds) => kinds.join() || "none"),
      rewind: fc.constantFrom("auto", "0", "900"),
      "backup-age": fc.constantFrom("0s", "75s", "1.5s", "1.234s", "90.5s"),
      survivor: text,
      "lab-arg": text.map((arg) => `${APPROVER}=${arg}`),
    });
    const property = fc.property(flags, (given) => {
      const commands = { "kill-command": `off ${given.survivor}`, "replace-command": `on ${given.survivor}` };
      const config = read({ ...given, ...(given.kill === "command" && commands) });
      const words = execFileSync("sh", ["-c", `printf '%s\\0' ${rerunCommand(config, config.plans[1])}`])
        .toString()
        .split("\0")
        .slice(3, -1);
      const again = read(
        Object.fromEntries(words.flatMap((word, index) => (index % 2 ? [] : [[word.slice(2), words[index + 1]]]))),
      );
      expect([again.plans, again.lab]).to.deep.equal([[config.plans[1]], config.lab]);
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });
});
