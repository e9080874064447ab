import { expect } from "chai";
import { lock } from "../../../lib/cluster/lock.js";
import { perform } from "../../../lib/cluster/operation.js";
import { ownObject } from "../../../lib/cluster/own-objects.js";
import { marker } from "../../../lib/cluster/revisions.js";
import { describeLeftovers } from "../../../lib/cluster/undo.js";
import { Interrupted } from "../../../lib/drill/outcome.js";
import { Recorder } from "../../../lib/drill/recorder.js";
import { recoverJournal } from "../../../lib/drill/recovery.js";
import { Session } from "../../../lib/drill/session.js";
import { NoVerdictError } from "../../../lib/support/errors.js";
import { connect } from "../../support/model/connect.js";
import { crashesOf, DRILLS, outageJournal } from "../../support/model/drills.js";
import { STUCK, World } from "../../support/model/world.js";
import { rejection } from "../../support/rejection.js";

const LOCK = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/quorum-drill";

async function locked(patienceMs?: number) {
  const data = outageJournal("poweroff");
  const world = new World(data);
  const cluster = connect(world, data, { patienceMs });
  await perform(cluster, lock, { runId: data.runId });
  const recover = () => recoverJournal(cluster, new Recorder(() => undefined), { tried: [] });
  return { world, cluster, runId: data.runId, recover };
}

describe("an undo", () => {
  it("is not done while a finalizer keeps the object, and the others are made all the same", async () => {
    const { world, cluster, runId, recover } = await locked(1000);
    const annotations = { "quorum-drill/created-by": runId };
    const [plain, kept] = ["plain", "kept"].map((name) => `/api/v1/namespaces/default/configmaps/${name}`);
    for (const [path, finalizers] of [
      [plain, []],
      [kept, [STUCK]],
    ]) {
      const apply = async () => world.put(path, { metadata: { annotations, finalizers } });
      await perform(cluster, { ...ownObject, apply }, { path, runId });
    }
    expect((await rejection(recover(), NoVerdictError)).message)
      .to.include(kept)
      .and.include(STUCK);
    expect(world.problems).to.have.members([LOCK, kept]);
  });

  it("that this release does not know keeps the journal unfinished, and the cluster locked", async () => {
    const { world, cluster, recover } = await locked();
    cluster.journal.plan("later-change", {});
    cluster.journal.plan("lasting-change", {}, true);
    expect((await rejection(recover(), NoVerdictError)).message)
      .to.include("later-change")
      .and.not.include("lasting");
    expect(describeLeftovers(cluster)).to.equal("not undone: later-change");
    expect([cluster.journal.data.finished, world.problems]).to.deep.equal([false, [LOCK]]);
  });

  it("is made although a person has deleted the lock", async () => {
    const { world, cluster, runId, recover } = await locked();
    await perform(cluster, marker, { runId });
    world.remove(LOCK);
    await recover();
    expect(world.problems).to.deep.equal([]);
  });

  it("after an interrupt does not unlock a cluster whose stopped etcd member was not seen to return", async () => {
    const crashes = await crashesOf(DRILLS["etcd-member-loss, as recorded"]());
    const { world, data } = crashes.find(({ after }) => after === "stop-etcd-member was done");
    const trouble = (call: string) => (call.includes("etcdctl") ? "cut" : undefined);
    const session = new Session({ config: {} }, new Recorder(() => undefined));
    session.open = async () => (session.drill = { cluster: connect(world, data, { trouble }), config: {} });
    await session.run({}, undefined, undefined, async () => session.abort(new Interrupted("SIGTERM")));
    expect(session.clusterState).to.equal("left mid-drill; still locked");
    expect(world.problems).to.deep.equal([LOCK]);
  });
});
