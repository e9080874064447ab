import { expect } from "chai";
import { lock } from "../../../lib/engine/lock.js";
import { perform } from "../../../lib/engine/operation.js";
import { Outage } from "../../../lib/scenarios/quorum-restore/outage.js";
import { Recorder } from "../../../lib/engine/recorder.js";
import { recoverJournal } from "../../../lib/engine/recovery.js";
import { ExplainedError, NoVerdictError } from "../../../lib/support/errors.js";
import { connect, type ModelOptions } from "../../support/model/connect.js";
import { crashesOf, DRILLS, outageJournal } from "../../support/model/drills.js";
import { World } from "../../support/model/world.js";
import { opsOf } from "../../support/cli.js";
import { rejection } from "../../support/rejection.js";

const WRITE = "/api/v1/namespaces/default/configmaps/written-late";
const KINDS = [
  ["poweroff", "openshift"],
  ["stop-services", "openshift"],
  ["stop-services", "kubeadm"],
];
const nothing = () => undefined;

const recover = (world: World, data, options?: ModelOptions) =>
  recoverJournal(connect(world, data, options), new Recorder(nothing), { tried: [] });

/** A drill on the model, with its gap open. `on` sees each call before it is made, and may refuse it. */
async function begin(kill: string, distribution: string, options: ModelOptions = {}) {
  const data = outageJournal(kill, distribution);
  delete data.facts.approverImage;
  Object.assign(data.plan, { rewind: 0, touch: [] });
  const world = new World(data);
  const hooks: { on?: ModelOptions["trouble"] } = {};
  const cluster = connect(world, data, { ...options, trouble: (call) => hooks.on?.(call) });
  const { journal } = cluster;
  const outage = new Outage({
    config: {},
    cluster,
    plan: journal.data.plan,
    note: nothing,
    requireTimeLeft: nothing,
    evidence: { observed: {}, add: nothing, keepLogs: nothing, keepCsrs: nothing },
    monitor: { revision: nothing, enter: nothing, leave: nothing },
  });
  await perform(cluster, lock, { runId: data.runId });
  await outage.backUp();
  await outage.openGap();
  return { world, outage, journal, hooks, victims: data.victims.map(({ name }) => name) };
}

describe("a quorum restore whose proofs grow old", () => {
  for (const [kill, distribution] of KINDS) {
    describe(`with --kill ${kill} on ${distribution}`, () => {
      it("makes no restore, and loses nothing, when the victims are started during --outage", async () => {
        const { world, outage, journal, victims } = await begin(kill, distribution);
        journal.data.plan.outageMs = 150;
        await outage.loseQuorum();
        world.startAgain(...victims);
        world.put(WRITE, {});
        const { message } = await rejection(outage.restore(), NoVerdictError);
        expect(message).to.include(victims.join(" and ")).and.include("No restore was tried");
        await recover(world, journal.data);
        expect([world.harm, world.problems, WRITE in world.objects]).to.deep.equal([[], [], true]);
      });

      for (const moment of ["as the restore begins", "after the restore"]) {
        it(`names victims that are started ${moment}, and recover heals`, async () => {
          const { world, outage, journal, hooks, victims } = await begin(kill, distribution);
          await outage.loseQuorum();
          hooks.on = () => {
            if (moment === "after the restore" || world.witness.data !== "restored") return undefined;
            hooks.on = undefined;
            world.startAgain(...victims);
          };
          const rest = async () => {
            await outage.restore();
            world.startAgain(...victims);
            await outage.replaceMasters();
          };
          expect((await rejection(rest(), NoVerdictError)).message).to.include(victims.join(" and "));
          world.harm = [];
          await recover(world, journal.data);
          expect([world.harm, world.problems]).to.deep.equal([[], []]);
        });
      }

      it("goes on when the survivor's etcd has been ended for its lack of quorum", async () => {
        const { world, outage, hooks } = await begin(kill, distribution);
        hooks.on = () => void (world.etcdIsGone ||= !world.hasQuorum && world.witness.data === "old");
        await outage.loseQuorum();
        await outage.restore();
        expect([world.harm, world.hasQuorum]).to.deep.equal([[], true]);
      });
    });
  }

  it("kills nothing once the backup is gone", async () => {
    const { world, outage, journal } = await begin("poweroff", "openshift");
    world.witness.litter = [];
    expect((await rejection(outage.loseQuorum(), NoVerdictError)).message).to.include("snapshot is missing");
    expect(opsOf(journal.data)).not.to.include("kill");
  });

  it("takes no failed command for the loss of quorum", async () => {
    const { outage, hooks, journal } = await begin("poweroff", "openshift", { patienceMs: 1000 });
    hooks.on = (call) => (call.includes("crictl") ? "refused" : undefined);
    expect((await rejection(outage.loseQuorum(), NoVerdictError)).message).to.include("unable to allocate memory");
    expect(opsOf(journal.data)).to.include("kill");
  });
});

describe("recover, after a person has started the victims", () => {
  for (const name of Object.keys(DRILLS).filter((one) => one.startsWith("quorum-restore"))) {
    it(`heals ${name} from any point, and keeps what was written if nothing was restored`, async () => {
      for (const { after, data, world } of await crashesOf(DRILLS[name]())) {
        const stopped = world.hosts.filter((host) => !(host.power && host.services));
        const withNode = stopped.filter((host) => world.objects[`/api/v1/nodes/${host.name}`]);
        if (withNode.length === 0) continue;
        world.startAgain(...withNode.map((host) => host.name));
        const isWritten = world.witness.data === "old" && world.hasQuorum && Boolean(world.put(WRITE, {}));
        await recover(world, data).catch((error) => expect.fail(`after ${after}: ${error.stack}`));
        expect([world.harm, world.problems, WRITE in world.objects], after).to.deep.equal([[], [], isWritten]);
      }
    });
  }

  it("replaces no master after a restore that failed and changed nothing", async () => {
    const { world, outage, journal, victims } = await begin("poweroff", "openshift");
    world.restoreExit = 1;
    await outage.loseQuorum();
    await rejection(outage.restore(), NoVerdictError);
    world.startAgain(...victims);
    await recover(world, journal.data);
    expect([world.harm, world.problems, world.hosts.length]).to.deep.equal([[], [], 3]);
  });

  it("makes no second attempt beside victims that have a cluster of their own", async () => {
    const { world, outage, journal, victims } = await begin("poweroff", "openshift");
    world.restoreExit = 1;
    await outage.loseQuorum();
    await rejection(outage.restore(), NoVerdictError);
    Object.assign(world, { restoreExit: 0, etcdIsGone: true }).startAgain(...victims);
    const { message } = await rejection(recover(world, journal.data, { patienceMs: 300 }), ExplainedError);
    expect(world.harm).to.deep.equal([]);
    expect(message).to.include(victims.join(" and "));
  });
});
