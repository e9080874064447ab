import { expect } from "chai";
import { ownObject } from "../../../lib/cluster/own-objects.js";
import { lock } from "../../../lib/engine/lock.js";
import { perform } from "../../../lib/engine/operation.js";
import { Interrupted } from "../../../lib/engine/outcome.js";
import { describeState, putBack } from "../../../lib/engine/put-back.js";
import { Recorder } from "../../../lib/engine/recorder.js";
import { recoverJournal } from "../../../lib/engine/recovery.js";
import { describeLeftovers } from "../../../lib/engine/undo.js";
import { marker } from "../../../lib/scenarios/quorum-restore/revisions.js";
import { DeadlineError, NoVerdictError } from "../../../lib/support/errors.js";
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
    const cluster = connect(world, data, { trouble, signal: AbortSignal.abort(new Interrupted("SIGTERM")) });
    await rejection(
      putBack(cluster, new Recorder(() => undefined), { onFailure: "heal", healing: { tried: [] } }),
      DeadlineError,
    );
    expect(await describeState(cluster)).to.equal("left mid-drill; still locked");
    expect(world.problems).to.deep.equal([LOCK]);
  });
});
