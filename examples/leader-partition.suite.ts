import { awaitThreeMasters, drill, emptyJudgement, etcdLeader, expect, inTime } from "quorum-drill";
import { letTimePass, membersAgree, needs, nodesReady, option, outcomeOf, partition } from "quorum-drill";
import { unknown, withChecks, type Check, type Snapshot } from "quorum-drill";

const cutFor = option.duration("cut-for", { help: "how long the leader is cut off. Default: 5s", default: 5_000 });
const inference = "two etcd members had a quorum, but chose no leader in time";
const causes = { "no-election": { inference, remedy: "kubectl get pods -A -o wide | grep etcd" } };
const suite = needs({ name: "leader-partition", harm: "cuts off the etcd leader of", options: [cutFor], causes });

const elected: Check<Snapshot> = {
  id: "leader-elected",
  promise: "the other two members elect a leader during the cut",
  cause: "no-election",
  judge({ drill }) {
    if (typeof drill?.own !== "boolean") return unknown("the snapshot does not say who led during the cut");
    return outcomeOf(drill.own ? [] : ["neither of them came to lead during the cut"]);
  },
};

const body = drill(suite, async (run) => {
  const { cluster, evidence, found, plan, step, verify } = run;
  const leader = await step("find etcd's leader", () => etcdLeader(cluster, found.masters));
  const others = found.masters.filter(({ name }) => name !== leader.name);
  await step(`cut off ${leader.name}`, async () => {
    const cut = await partition(run, { hosts: [leader], from: others, healAfterMs: cutFor.of(plan) + 30_000 });
    const election = inTime(cluster, etcdLeader(cluster, others, cutFor.of(plan)));
    // The cut lasts its whole time, even if the election comes early.
    const [hasLeader] = await Promise.all([election, letTimePass(cluster, cutFor.of(plan))]);
    evidence.observed.own = hasLeader;
    await cut.heal();
  });
  await step("wait for three masters", () => inTime(cluster, awaitThreeMasters(cluster)));
  const after = await step("gather the after snapshot", () => evidence.gather("after"));
  expect(verify(withChecks(emptyJudgement(), after, [elected, membersAgree, nodesReady]))).to.hold();
});

it("elects a new leader, and is whole after healing", body);
