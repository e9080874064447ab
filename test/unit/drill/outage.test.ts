import { expect } from "chai";
import { NoVerdictError, Outage } from "../../../lib/index.js";
import { at, paths } from "../../../lib/objects/paths.js";
import { restore } from "../../../lib/scenarios/quorum-restore/restore.js";
import { Subjects } from "../../../lib/subjects/subjects.js";
import { connect } from "../../support/model/connect.js";
import { outageJournal, upToTheKill } from "../../support/model/drills.js";
import { World } from "../../support/model/world.js";
import { rejection } from "../../support/rejection.js";

describe("an outage", () => {
  function outageOn(distribution: string) {
    const data = outageJournal("poweroff", distribution);
    const world = new World(data);
    const cluster = connect(world, data);
    const evidence = { observed: {}, snapshots: {} };
    return {
      cluster,
      world,
      outage: new Outage({ cluster, plan: data.plan, evidence, config: {}, note: () => undefined }),
    };
  }

  it("takes a backup without touching a victim, and keeps its revision for the later steps", async () => {
    const { cluster, outage } = outageOn("openshift");
    await outage.backUp();
    expect(outage.revisions.backup).to.be.above(0);
    expect(JSON.stringify(cluster.journal.data.entries)).not.to.include(cluster.journal.data.victims[0].name);
  });

  it("pauses a health check before the backup, although it has nothing to place", async () => {
    const { cluster, outage, world } = outageOn("kubeadm");
    const path = at(paths.nodeHealthChecks, "masters");
    world.put(path, { spec: { selector: {} } });
    await outage.backUp();
    expect(cluster.journal.data.entries.map(({ op }) => op)).to.eql(["pause-node-health-check", "backup"]);
    expect(world.objects[path].spec.pauseRequests).to.eql(["quorum-drill"]);
  });

  it("has one restore in its journal after it has reattached to that", async () => {
    const data = outageJournal("stop-services", "kubeadm");
    const cluster = connect(new World(data), data);
    await upToTheKill(cluster);
    await restore(cluster, 1);
    await restore(cluster, 1);
    expect(cluster.journal.data.entries.filter(({ op }) => op === "restore")).to.have.length(1);
  });

  it("refuses a step that comes too early, before it changes anything", async () => {
    const { cluster, outage } = outageOn("openshift");
    const steps = {
      replaceMasters: "openGap",
      awaitReplacements: "openGap",
      tryNodes: "plantProbes",
      plantProbes: "openGap",
    };
    for (const [step, earlier] of Object.entries(steps)) {
      expect((await rejection(outage[step](), Error)).message, step).to.include(`${earlier}() must come before`);
    }
    expect((await rejection(outage.loseQuorum(), NoVerdictError)).remedy).to.include("Nothing was killed.");
    expect((await rejection(outage.restore(), NoVerdictError)).message).to.include("quorum");
    expect(cluster.journal.data.entries).to.eql([]);
  });

  it("claims no exposure before its restore", () => {
    for (const distribution of ["openshift", "kubeadm"]) {
      const { exposed, reasons } = outageOn(distribution).outage.exposure();
      expect(exposed).to.equal(false);
      expect(reasons).to.include("the revision did not go back");
    }
  });
});

describe("the subjects of an outage", () => {
  const calls: string[] = [];
  const subject = (title: string, survives: boolean) => ({
    title,
    place: async () => void calls.push(`place ${title}`),
    warm: async () => void calls.push(`warm ${title}`),
    survived: async () => survives,
  });

  it("are all placed before any is warmed", async () => {
    await new Subjects(subject("approver", true), [subject("a", true)]).place([]);
    expect(calls).to.eql(["place approver", "place a", "warm approver", "warm a"]);
  });

  it("count as survivors only if each that is judged has survived", async () => {
    const fateOf = async (approver, ...pins) => {
      const subjects = new Subjects(approver, pins);
      return [await subjects.anySurvived(), subjects.judgedSurvived];
    };
    expect(await fateOf(subject("approver", true), subject("a", true), subject("b", false))).to.eql([true, false]);
    expect(await fateOf(subject("approver", false), subject("a", true))).to.eql([true, true]);
    expect(await fateOf(subject("approver", true))).to.eql([true, true]);
    expect(await fateOf(undefined)).to.eql([false, false]);
  });
});
