import { expect } from "chai";
import { packagePath } from "../../lib/support/package-root.js";
import { causesOf, drill } from "../support/cli.js";
import { controllers, outcomesOf } from "../support/controllers.js";
import { useLab } from "../support/lab.js";

const POLLING = ["--poll", "--retry-after=30000"];

describe("a controller that polls beside its cache, and comes back after 30 s", () => {
  for (const touch of ["", "--touch greetings"]) {
    it(`fails with ${touch || "no --touch"}`, async () => {
      const { run } = await drill(1, `${controllers({ poller: { args: POLLING } })} ${touch}`.trim());
      expect([causesOf(run), outcomesOf(run)]).to.eql([["revision-rewound"], { poller: "stale" }]);
    });
  }

  it("passes a strict gate once it relists", async () => {
    const fixed = controllers({ poller: { args: [...POLLING, "--relist-on=error"] } });
    const { run, text } = await drill(0, `${fixed} --require-exposure`);
    expect(run.exposure).to.include({ exposed: true, recovered: true });
    expect(text).to.include("greeter/poller was exposed, and recovered");
  });
});

describe("a pinned workload", () => {
  it("is not exposed where the API server made it relist", async () => {
    const flags = `${controllers({ web: { args: ["--relist-on=status"] } })} --outage 40s --require-exposure`;
    const { run } = await drill(3, flags);
    expect(run.workloads[0].pods.map(({ fate }) => fate)).to.eql(["forced"]);
  });

  it("may be a DaemonSet, and one that begins to watch late is waited for", async () => {
    const workloads = { agent: { kind: "DaemonSet", args: [] }, late: { args: ["--start-after=13000"] } };
    const { run } = await drill(1, `${controllers(workloads)} --touch greetings --lab-workers 1`);
    expect(outcomesOf(run)).to.eql({ agent: "stale", late: "stale" });
    const fates = run.workloads[0].pods.map(({ fate }) => fate);
    expect(fates).to.have.members(["stale", "stale", "lost", "lost", "new", "new"]);
    expect(run.findings[0].remedy).to.equal("oc -n greeter rollout restart daemonset/agent");
  });
});

describe("pods that reconnect when the lost masters are back", () => {
  it("are judged by what they ask of any master", async () => {
    // kube-proxy picks a master for each connection, so three pods all but never ask the survivor alone.
    const late = controllers({ late: { args: ["--retry-after=45000", "--relist-on=error"], replicas: 3 } });
    const { run } = await drill(0, `${late} --require-exposure --lab-flavor kubeadm`);
    expect(run.workloads[0].pods.map(({ fate }) => fate)).to.eql(Array(3).fill("relisted"));
  });
});

describe("the example operator", () => {
  const example = (file: string) => packagePath("examples", "greeter", file);
  const GATE = `--lab-apply ${example("deploy")} --lab-bin manager=${example("operator.mjs")} --pin greeter/greeter --approver on-survivor --strict-watches --require-exposure`;

  for (const lab of ["--lab-nodes simulated", "--lab-flavor kubeadm"]) {
    it(`is stale as it stands, and recovers with --fixed, on ${lab}`, async () => {
      expect(outcomesOf((await drill(1, `${GATE} ${lab}`)).run)).to.eql({ greeter: "stale" });
      expect(outcomesOf((await drill(0, `${GATE} ${lab} --lab-arg manager=--fixed`)).run)).to.eql({
        greeter: "recovered",
      });
    });
  }
});

describe("on a cluster, the object that the restore removes", () => {
  const [install, pin] = controllers({ web: { args: ["--configmaps"] } }).split(" --pin ");
  const lab = useLab(install);

  it("stays in a stale cache until the drill's end, when it is made and deleted once more", async () => {
    const { run } = await drill(1, `--pin ${pin}`, lab.env);
    const [kept] = run.staleWatches.flatMap((watch) => watch.kept ?? []);
    const log = await lab.kubectl("logs", "-n", "greeter", "deployment/web");
    expect(log.match(/\w+ \S+-removed/g)).to.eql(
      ["add", "delete"].map((event) => `${event} ${kept.split("/").at(-1)}`),
    );
    await lab.expectWhole();
  });
});
