import {
  awaitOwnApiServer,
  awaitReadyNode,
  awaitRejoin,
  bringMemberBack,
  decimalIdOf,
  drill,
  expect,
  etcdMemberLoss,
  holdsKey,
  judgeMemberLoss,
  loseVolume,
  writeEarlierData,
} from "../lib/index.js";

// If the member does not come back, `drill` applies the workaround, removing the old member, and says whether it healed.
describe("etcd member loss", () => {
  it(
    "takes back a member whose volume is empty",
    drill(etcdMemberLoss, async ({ cluster, evidence, found: loss, note, step, verify }) => {
      const { victim, home, membersBefore } = loss;
      await step("gather the before snapshot", () => evidence.gather("before"));
      const key = await step("write something to read later", () => writeEarlierData(cluster, loss));

      await step("empty the member's volume", () => loseVolume(cluster, loss));
      const emptiedAt = new Date().toISOString();

      // From here on a wait that runs out is not an error: the checks say what it means.
      await step("let the member come back", () => bringMemberBack(cluster, loss));
      const rejoinedAt = await step("wait for three healthy members", async () => {
        if (await awaitRejoin(cluster, loss)) return new Date().toISOString();
        return void note(`${home.member} has not rejoined`);
      });
      const seenOnVictim =
        rejoinedAt !== undefined &&
        (await step("ask the master itself", async () => {
          const apiServerReady = await awaitOwnApiServer(cluster, loss);
          await awaitReadyNode(cluster, victim.name);
          return { apiServerReady, readsEarlierData: await holdsKey(cluster, victim, key) };
        }));

      evidence.observed.memberLoss = {
        etcdCluster: victim.etcd.cluster,
        node: victim.name,
        member: home.member,
        emptiedAt,
        rejoinedAt,
        membersBefore: membersBefore.map((member) => ({ name: member.name, id: decimalIdOf(member) })),
        ...seenOnVictim,
      };
      const after = await step("gather the after snapshot", () => evidence.gather("after"));
      expect(verify(judgeMemberLoss(after))).to.hold();
    }),
  );
});
