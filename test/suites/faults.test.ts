import { expect } from "chai";
import { copyFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../lib/support/package-root.js";
import { causesOf, drill, expectSameDiagnosis, newFolder, opsOf, quorumDrill, startDrill } from "../support/cli.js";
import { dryRuns, expectAsListed } from "../support/dry-run.js";
import { useLab } from "../support/lab.js";
import { until } from "../support/loopback.js";

const EXAMPLE = packagePath("examples", "leader-partition.suite.ts");
const STRANGER = packagePath("test", "support", "stranger-suite.ts");
const SCHEDULE =
  "partition:2380@2+1s,pause:kube-apiserver@1+1s,restart:kube-scheduler@3,compact,leader-kill:etcd,leader-kill:kube-scheduler";

describe("faults", () => {
  const lab = useLab();
  afterEach(() => lab.expectWhole());

  const rulesOn = async (master) => (await lab.on(master, "sudo ip rule")).match(/blackhole/g)?.length ?? 0;

  async function recover(folder: string) {
    const { code, all } = await quorumDrill(["recover", folder], lab.env);
    expect(code, all).to.equal(0);
  }

  /** Starts the example, and returns once its partition is in effect. */
  async function partitioned(cutFor: string) {
    const leader = await lab.etcdLeader();
    const running = startDrill([EXAMPLE, "--cut-for", cutFor], lab.env);
    await running.reaches("host-fault", "done");
    expect(await rulesOn(leader)).to.equal(2);
    return { running, leader };
  }

  it("random-faults injects each kind as its dry run listed, and shows it as a lane", async () => {
    const flags = `random-faults --schedule ${SCHEDULE}`;
    const untouched = await lab.fingerprint();
    const listed = await dryRuns(flags, lab.env);
    expect(await lab.fingerprint()).to.eql(untouched);

    const outcome = await drill(0, flags, lab.env);
    const lanes = outcome.run.timeline.intervals.filter(({ kind, to }) => kind === "fault" && to);
    expect([...new Set(lanes.map(({ subject }) => subject))]).to.eql([
      "partition",
      "pause",
      "restart",
      "compact",
      "leader-kill",
    ]);
    expect(readFileSync(join(outcome.folder, "quorum-drill-summary.html"), "utf8")).to.include(lanes[0].state);
    expectAsListed(outcome, listed, ["unjournalled"]);
    const unjournalled = listed["random-faults"].filter(({ op }) => op === "unjournalled");
    expect(unjournalled.map(({ command }) => command)).to.eql(
      [..."abcd"].map((writer) => `PATCH /api/v1/namespaces/default/configmaps/quorum-drill-RUN-${writer}`),
    );
    await expectSameDiagnosis(outcome);
  });

  it("refuses a fault that is not possible, or that would cut its own way in", async () => {
    const refusals = {
      "pause:sshd": "own SSH access",
      "restart:nothing": "no process named nothing",
      "leader-kill:nobody": "no Lease named nobody",
      "partition:http": "not a TCP port",
    };
    const { code, all } = await quorumDrill(
      ["doctor", "random-faults", "--schedule", Object.keys(refusals).join()],
      lab.env,
    );
    expect(code).to.equal(2);
    for (const reason of Object.values(refusals)) expect(all.replace(/\s+/g, " ")).to.include(reason);
  });

  it("refuses to partition the master that its bastion runs on, but for one port", async () => {
    const [master] = await lab.masters();
    const status = JSON.stringify({ status: { loadBalancer: { ingress: [{ ip: "127.0.0.1" }] } } });
    const overrides = JSON.stringify({ spec: { nodeName: master.name, automountServiceAccountToken: false } });
    await lab.kubectl("create", "service", "loadbalancer", "ssh-bastion", "--tcp=22");
    await lab.kubectl("patch", "service", "ssh-bastion", "--subresource=status", "--type=merge", "-p", status);
    await lab.kubectl("run", "ssh-bastion", "--image=bastion", "--overrides", overrides);
    try {
      const reason = `SSH reaches the hosts through ${master.name}`;
      expect((await drill(2, "random-faults --schedule partition@2", lab.env)).result.error.message).to.include(reason);
      const { run, journal } = await drill(3, [EXAMPLE], lab.env);
      expect(run.error.message).to.include(reason);
      expect(opsOf(journal)).not.to.include("host-fault");
      expect((await quorumDrill(["doctor", "random-faults", "--schedule", "partition:2380"], lab.env)).code).to.equal(
        0,
      );
    } finally {
      await lab.kubectl("delete", "service/ssh-bastion", "pod/ssh-bastion", "--force", "--wait=false");
    }
  });

  describe("the example that partitions etcd's leader", () => {
    it("has under 40 lines, and passes", async () => {
      expect(readFileSync(EXAMPLE, "utf8").trimEnd().split("\n").length).to.be.below(40);
      const leader = await lab.etcdLeader();
      const { run } = await drill(0, [EXAMPLE, "--cut-for", "3s"], lab.env);
      expect(run.suite).to.equal("leader-partition");
      expect(await lab.etcdLeader()).not.to.eql(leader);
    });

    it("is healed by recover after SIGKILL", async () => {
      const { running, leader } = await partitioned("10m");
      running.child.kill("SIGKILL");
      await running.ended;
      expect(await rulesOn(leader)).to.equal(2);
      await recover(running.folder);
    });

    it("is healed by its host if nobody recovers", async () => {
      const { running, leader } = await partitioned("2s");
      running.child.kill("SIGKILL");
      await running.ended;
      expect(await rulesOn(leader)).to.equal(2);
      await until("the host to heal it", async () => (await rulesOn(leader)) === 0);
      await recover(running.folder);
    });

    it("heals and unlocks by itself after SIGTERM", async () => {
      const { running } = await partitioned("10m");
      running.child.kill("SIGTERM");
      await running.ended;
      expect(running.journal().finished).to.equal(true);
    });
  });

  describe("a stranger's suite", () => {
    it("has its own option, cause and rerun command, and what it leaves is undone", async () => {
      const { run } = await drill(1, [STRANGER], { ...lab.env, QUORUM_DRILL_MOOD: "bad" });
      expect([run.suite, ...causesOf(run), run.findings[0].remedy]).to.eql(["ballast", "bad-mood", "echo cheer up"]);
      expect(run.rerun).to.include("--mood bad");
    });

    it("can make no change once it has ended", async () => {
      const { journal } = await drill(3, [STRANGER, "--mood", "hasty"], lab.env);
      expect(opsOf(journal)).to.eql(["lock"]);
    });

    it("asks for consent in its own words", async () => {
      const { result } = await drill(2, [STRANGER], { ...lab.env, QUORUM_DRILL_CONFIRM: undefined });
      expect(result.error.message).to.include("fills a disk of");
    });

    it("changes nothing in a dry run, even by calls that are not journalled", async () => {
      const { ballast } = await dryRuns(`${STRANGER} --mood careless`, lab.env);
      const ops = ballast.map(({ op }) => op).join();
      expect(ops).to.include("unjournalled,unjournalled,patch-object,host-fault");
    });

    it("is undone by recover when its file is gone", async () => {
      const file = join(newFolder(), "ballast.ts");
      copyFileSync(STRANGER, file);
      const running = startDrill([file, "--mood", "stuck"], lab.env);
      await running.reaches("host-fault", "done");
      running.child.kill("SIGKILL");
      await running.ended;
      rmSync(file);
      const { host } = running.journal().entries.at(-1).args;
      expect(await lab.on(host, "ls /var/lib")).to.include("ballast");
      await recover(running.folder);
    });
  });
});
