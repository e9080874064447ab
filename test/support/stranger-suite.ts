// A user's suite that has one of everything: an option, a cause, a fault on a host, and a change through the API.
import {
  drill,
  emptyJudgement,
  expect,
  hostFault,
  letTimePass,
  needs,
  option,
  outcomeOf,
  patchObject,
  withChecks,
} from "quorum-drill";

const BALLAST = "/var/lib/quorum-drill-ballast";
const mood = option.choice("mood", ["good", "bad", "stuck", "careless", "hasty"], {
  help: "how it goes",
  default: "good",
});

const ballast = needs({
  name: "ballast",
  harm: "fills a disk of",
  options: [mood],
  causes: { "bad-mood": { inference: "It was told to fail.", remedy: "echo cheer up" } },
});

it(
  "carries its ballast",
  drill(ballast, async (run) => {
    const { cluster, evidence, found, plan, step, verify } = run;
    const [host] = found.masters;
    const [change, back] = ["yes", null].map((value) => ({
      metadata: { annotations: { "quorum-drill/ballast": value } },
    }));
    if (mood.of(plan) === "careless") {
      await cluster.kube.patch(`/api/v1/nodes/${host.name}`, change);
      await cluster.ssh.run(host, `touch ${BALLAST}`, { timeoutMs: 30_000 });
    }
    const patch = () => patchObject(cluster, `/api/v1/nodes/${host.name}`, change, back);
    if (mood.of(plan) === "hasty") await Promise.all([patch(), Promise.reject(new Error("it gave up"))]);
    await patch();
    await step("fill the disk", () =>
      hostFault(run, {
        name: "ballast",
        host,
        inject: `touch ${BALLAST}`,
        heal: `rm -f ${BALLAST}`,
        isActive: `test -e ${BALLAST}`,
      }),
    );
    if (mood.of(plan) === "stuck") await letTimePass(cluster, 600_000);
    const judge = () => outcomeOf(mood.of(plan) === "bad" ? ["it is in a bad mood"] : []);
    const check = { id: "cheerful", promise: "all is well", cause: "bad-mood", judge };
    expect(verify(withChecks(emptyJudgement(), await evidence.gather("after"), [check]))).to.hold();
  }),
);
