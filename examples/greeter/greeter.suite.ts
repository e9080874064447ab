import {
  awaitObject,
  drill,
  expect,
  judgeRestore,
  objectsOf,
  Outage,
  outcomeOf,
  quorumRestore,
  unknown,
  withChecks,
  type Check,
  type Manifest,
  type Snapshot,
} from "quorum-drill";

interface Greeting extends Manifest {
  spec: { name: string };
  status?: { message?: string };
}

const GREETINGS = "greetings.example.com";
const LATE: Greeting = {
  apiVersion: "example.com/v1",
  kind: "Greeting",
  metadata: { namespace: "greeter", name: "late" },
  spec: { name: "latecomer" },
};

const isAnswered = ({ spec, status }: Greeting): boolean => status?.message === `Hello, ${spec.name}!`;

const greetingsAnswered: Check<Snapshot> = {
  id: "greetings-answered",
  promise: "every Greeting has its answer",
  judge(snapshot) {
    const greetings = objectsOf<Greeting>(snapshot, GREETINGS);
    if (!greetings?.length) return unknown("the snapshot has no Greetings");
    return outcomeOf(
      greetings.flatMap((one) => (isAnswered(one) ? [] : `Greeting ${one.metadata.name} has no answer`)),
    );
  },
};

describe("the greeter", () => {
  it(
    "answers a Greeting that is made just after a restore",
    drill(quorumRestore, async (run) => {
      const { cluster, config, evidence, plan, step, verify } = run;
      expect(plan.pin ?? [], "--pin").to.include("greeter/greeter");
      await evidence.include(GREETINGS, ["spec.name", "status.message"]);
      const before = await step("gather the before snapshot", () => evidence.gather("before"));
      const outage = new Outage(run);

      await step("place the operator", () => outage.placeSubjects());
      await step("back up etcd", () => outage.backUp());
      await step("open the revision gap", () => outage.openGap());
      await step("kill two masters", () => outage.loseQuorum());
      await step("restore the survivor", () => outage.restore());
      await step("ask for a greeting", () => outage.createInGap(LATE));

      const placed = await step("replace the Machines", () => outage.replaceMasters());
      const joined = placed && (await step("wait for the new masters", () => outage.awaitReplacements()));
      const regrown = joined && (await step("grow etcd to three members", () => outage.regrowEtcd()));
      if (regrown) await step("settle the control plane", () => outage.settle());
      await step("wait for the operator's watch", () => outage.awaitWatchers());
      await step("wait for the answer", () => awaitObject(cluster, LATE, isAnswered, 5000));

      const after = await step("gather the after snapshot", () => evidence.gather("after"));
      const judgement = withChecks(judgeRestore(before, after, config), after, [greetingsAnswered]);
      expect(verify(judgement, outage.exposure())).to.hold();
    }),
  );
});
