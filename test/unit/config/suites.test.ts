import { expect } from "chai";
import { readConfig, readConfigs, readSuites } from "../../../lib/config/config.js";
import { readLab } from "../../../lib/config/read-lab.js";
import { suiteNames } from "../../../lib/config/scenario.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { APPROVER, flagsOf, settingsOf } from "./settings.js";

const read = (suites: string[], line = "") => readConfigs(settingsOf(flagsOf(line)), suites);

describe("choosing suites", () => {
  it("takes the arguments, else the variable, else quorum-restore", () => {
    const settings = settingsOf({}, { QUORUM_DRILL_SUITE: "late-node, CSR-race" });
    expect(readSuites(settings, ["isolated-master"]).suites).to.deep.equal(["isolated-master"]);
    expect(readSuites(settings, []).suites).to.deep.equal(["late-node", "csr-race"]);
    expect(readSuites(settingsOf(), []).suites).to.deep.equal(["quorum-restore"]);
  });

  it("may skip what came with all, but not what was named too", () => {
    const { suites, optional } = readSuites(settingsOf(), ["csr-race", "all"]);
    expect(optional).to.eql(["quorum-restore", "etcd-member-loss", "late-node", "isolated-master"]);
    expect(suites).to.eql(["csr-race", ...optional]);
  });

  it("refuses an unknown or empty name", () => {
    for (const name of ["restore", " "]) expect(() => readSuites(settingsOf(), [name])).to.throw("no suite named");
  });
});

describe("the flags of several suites", () => {
  it("go only to the suites that read them, which share a seed", () => {
    const [restore, race] = read(["quorum-restore", "csr-race"], "--kill ec2-stop --victim Worker-0 --strict-watches");
    expect(restore.plans[0]).to.include({ kill: "ec2-stop" }).and.not.have.property("victim");
    expect(race.plans[0]).to.include({ victim: "worker-0", seed: restore.plans[0].seed }).and.not.have.property("kill");
    expect([restore.strictWatches, race.strictWatches]).to.deep.equal([true, false]);
  });

  it("give each suite's lab its own flavor, bug and binary", () => {
    const configs = read(suiteNames(), "--lab-bug stale-vm-cache --lab-bin etcd-manager=/bin/true");
    const having = (test) => configs.filter(({ lab }) => test(lab)).map(({ suite }) => suite);
    expect(having(({ flavor }) => flavor === "kops")).to.deep.equal(["etcd-member-loss"]);
    expect(having(({ bugs }) => bugs.length > 0)).to.deep.equal(["late-node"]);
    expect(having(({ binaries }) => "etcd-manager" in binaries)).to.deep.equal(["etcd-member-loss"]);
  });

  const mistakes: [string[], string, string][] = [
    [["csr-race"], "--kill poweroff", "--kill poweroff is for quorum-restore, not for csr-race"],
    [["quorum-restore"], "--balancer nlb", "--balancer nlb is for late-node, not for quorum-restore"],
    [["quorum-restore", "late-node"], "--victim a", "not for quorum-restore or late-node"],
    [["quorum-restore"], "--lab-bug approval-loop", "--lab-bug approval-loop matches nothing"],
    [["etcd-member-loss"], "--lab-bug stale-etcd-member --lab-flavor openshift-4.8", "matches nothing"],
    [["etcd-member-loss"], `--lab-bin ${APPROVER}=a`, "which the lab does not have"],
    [["quorum-restore"], "--lab-arg etcd-manager=-v", "which the lab does not have"],
    [["csr-race", "isolated-master"], "--lab-bin manager=a", "which the lab has twice"],
    [["csr-race"], "--csr-approver a/b/c/d", "names no approver"],
    [["late-node"], "--target cluster --timeout 30m", "this plan needs 45m"],
  ];
  for (const [suites, line, message] of mistakes) {
    it(`refuses ${suites.join(" ")} ${line}`, () => expect(() => read(suites, line)).to.throw(RefusedError, message));
  }

  it("asks less time for a shorter suite", () => {
    const settings = settingsOf({ target: "cluster", timeout: "20m" });
    expect(readConfig(settings, "csr-race").timeoutMs).to.equal(1_200_000);
  });
});

describe("several binaries for one container", () => {
  const bins = (...paths: string[]) => paths.map((path) => `--lab-bin ${APPROVER}=${path}`).join(" ");
  const namesOf = (line: string) => read(["quorum-restore"], line).map(({ plans }) => plans[0].builds?.[APPROVER]);

  it("are one configuration each, named by the shortest ending that sets the path apart", () => {
    const line = bins("/ci/7/old/approver", "/ci/7/new/approver", "/ci/7/other");
    expect(namesOf(line)).to.deep.equal(["old/approver", "new/approver", "other"]);
    expect(read(["quorum-restore"], line)[1].lab.binaries).to.deep.equal({ [APPROVER]: "/ci/7/new/approver" });
  });

  it("are one build when the path is the same, and two when only the container's spelling differs", () => {
    expect(namesOf(bins("/a", "/a"))).to.deep.equal([undefined]);
    expect(namesOf(`${bins("/a")} --lab-bin openshift-cluster-machine-approver/${APPROVER}=/b`)).to.deep.equal([
      "a",
      "b",
    ]);
  });

  it("do not multiply a suite whose lab lacks that container", () => {
    const suites = read(["quorum-restore", "etcd-member-loss"], bins("/a", "/b")).map(({ suite }) => suite);
    expect(suites).to.deep.equal(["quorum-restore", "quorum-restore", "etcd-member-loss"]);
  });

  it("are refused for a lab that stays up", () => {
    const lab = (line: string) => readLab(settingsOf(flagsOf(line)), ["quorum-restore"]);
    expect(lab(bins("/a")).binaries).to.deep.equal({ [APPROVER]: "/a" });
    expect(() => lab(bins("/a", "/b"))).to.throw(RefusedError, "names one container twice");
  });
});
