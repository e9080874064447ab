import { expect } from "chai";
import { createHash } from "node:crypto";
import { Elb } from "../../../lib/access/elb.js";
import { Recorder } from "../../../lib/engine/recorder.js";
import { recoverJournal } from "../../../lib/engine/recovery.js";
import { ExplainedError } from "../../../lib/support/errors.js";
import { connect, type ModelOptions, type Trouble } from "../../support/model/connect.js";
import { crashesOf, DRILLS, type Crash } from "../../support/model/drills.js";
import type { World } from "../../support/model/world.js";

/** More, for a longer search. */
const SEEDS = Number(process.env.RECOVER_SEEDS ?? 1);
const TOOLS = [
  "etcdctl",
  "member list",
  "endpoint health",
  "crictl",
  "systemctl",
  "rm -rf",
  "bash -s",
  "DELETE",
  "PATCH",
];

const chance = (...words: unknown[]) => createHash("sha256").update(words.join()).digest().readUInt32BE() / 2 ** 32;

function nowAndThen(seed: string): Trouble {
  let calls = 0;
  const rate = 0.2 * chance(seed) ** 2;
  return () => {
    const drawn = chance(seed, calls++);
    return drawn < rate ? (drawn < rate / 3 ? "cut" : "refused") : undefined;
  };
}

function oneToolBroken(seed: string): Trouble {
  const tool = TOOLS[Math.floor(chance(seed) * TOOLS.length)];
  return (call) => (call.includes(tool) ? "refused" : undefined);
}

describe("recover, after a crash at any point and with calls that fail", () => {
  let cloud: World;
  const { connect: realElb } = Elb;
  before(() => (Elb.connect = async () => ({ find: async ({ name }) => cloud.balancers[name], close() {} })));
  after(() => (Elb.connect = realElb));

  /** One `recover`, whose claims are held against the model. Returns the journal that it leaves. */
  async function recover(world: World, data, title: string, options?: ModelOptions) {
    const exit = new AbortController();
    const cluster = connect((cloud = world), data, { ...options, signal: exit.signal });
    const error = await recoverJournal(cluster, new Recorder(() => undefined), { tried: [] }).catch((thrown) => thrown);
    exit.abort(new Error("the process has ended"));
    const { entries, finished } = cluster.journal.data;

    expect(world.harm, title).to.deep.equal([]);
    expect(finished, `${title}: ${error?.message}`).to.equal(error === undefined);
    if (error === undefined) expect(world.problems, title).to.deep.equal([]);
    else {
      expect(options, `${title}: with no trouble, ${error.stack}`).not.to.equal(undefined);
      expect(error, `${title}: ${error.stack}`).to.be.instanceOf(ExplainedError);
      const left = entries.filter(({ op, state }) => op in TRACES && state !== "undone").map(({ op }) => op);
      for (const op of left) expect(error.message.split("\n").at(-1), title).to.include(op);
    }
    for (const [op, trace] of Object.entries(TRACES)) {
      const own = entries.filter((entry) => entry.op === op);
      if (own.length > 0 && own.every(({ state }) => state === "undone")) {
        expect(
          world.problems.filter((one) => trace.test(one)),
          `${title}: ${op} is marked undone`,
        ).to.deep.equal([]);
      }
    }
    return cluster.journal.data;
  }

  for (const [name, drill] of Object.entries(DRILLS)) {
    it(`heals ${name}, or names what is left`, async () => {
      const crashes: Crash[] = await crashesOf(drill());
      expect(crashes.length).to.be.above(5);
      for (const [index, crash] of crashes.entries()) {
        for (let round = 0; round < SEEDS; round++) {
          const seed = `${name}/${index}/${round}`;
          const title = `seed ${seed}, after ${crash.after}`;
          const world = crash.world.clone();
          const troubled =
            chance(seed, "kind") < 0.2
              ? { trouble: oneToolBroken(seed), patienceMs: 30 }
              : { trouble: nowAndThen(seed), patienceMs: 300 };
          const data = await recover(world, crash.data, title, troubled);
          if (!data.finished) await recover(world, data, `${title}, the second time`);
        }
      }
    });
  }
});

/** What the model shows for as long as an operation is in effect. */
const TRACES = {
  lock: /leases\/quorum-drill$/,
  backup: /^\/(home\/core|var\/tmp)\/.* on .*-12\b/,
  "set-aside": /^\/var\/lib\/quorum-drill/,
  marker: /configmaps\/quorum-drill-\w+$/,
  filler: /filler/,
  probes: /pods\/quorum-drill/,
  "probe-csr": /-wake$/,
  "renewal-csr": /-renewal-/,
  "guard-off": /etcds\/cluster/,
  "earlier-data": /-earlier$/,
  "stop-etcd-member": /^\/etc\/kubernetes/,
  "empty-etcd-volume": /^\/mnt/,
  "balancer-service": /services\//,
  "aws-balancer": /^a[0-9a-f]{31}$/,
  "worker-set": /machine(set)?s\/quorum-drill/,
  "cut-pod-routes": /^routes/,
  "mark-unhealthy": /selfnoderemediations/,
};
