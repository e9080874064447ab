import {
  addWorker,
  awaitBalancers,
  Balancer,
  drill,
  expect,
  judgeLateNode,
  lateNode,
  NoVerdictError,
  requireSameLeader,
  requireUnexpiredCache,
  restartCloudController,
} from "../lib/index.js";

describe("late node", () => {
  it(
    "puts a worker that joined after the cache was filled behind every balancer",
    drill(lateNode, async ({ cluster, evidence, found: { leader: former, set, region }, note, step, verify }) => {
      const { deadlines } = cluster;
      await step("gather the before snapshot", () => evidence.gather("before"));

      const leader = await step("restart the cloud controller", () => restartCloudController(cluster, former));
      const log = await evidence.follow(leader.pod, leader.container);
      const first = await step("warm its cache with a first balancer", async () => {
        const balancer = await Balancer.create(cluster, "first", region);
        const lack = await awaitBalancers(cluster, [balancer]);
        if (lack) throw new NoVerdictError(`balancers do not work even before a node is added: ${lack}`);
        return balancer;
      });

      const { metadata, spec } = await step("add a worker", () => addWorker(cluster, set));
      const instance = spec?.providerID?.split("/").at(-1) ?? "";
      const { second, delayMs } = await step("ask for a second balancer", async () => {
        const second = await Balancer.create(cluster, "second", region);
        const lack = await awaitBalancers(cluster, [first, second], instance);
        note(lack ?? `both serve ${metadata.name}`);
        return { second, delayMs: lack ? undefined : Date.now() - second.createdAtMs };
      });

      // Either of these gives the controller a fresh cache, and a faulty one would pass.
      await requireSameLeader(cluster, leader);
      if (delayMs !== undefined) requireUnexpiredCache(cluster, leader);

      await log.read();
      evidence.observed.lateNode = {
        controller: { namespace: log.namespace, pod: log.pod },
        node: metadata.name,
        instance,
        first: first.record,
        second: second.record,
        readsBackends: region !== undefined,
        deadlineMs: deadlines.balancer,
        delayMs,
      };
      const after = await step("gather the after snapshot", () => evidence.gather("after"));
      expect(verify(judgeLateNode(after))).to.hold();
    }),
  );
});
