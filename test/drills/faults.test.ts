import { expect } from "chai";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sleep } from "../../lib/support/wait.js";
import { frontFor } from "../support/api-front.js";
import { drill, newFolder, quorumDrill, startDrill } from "../support/cli.js";
import { crashAndRecover } from "../support/crash.js";
import { answerStatus } from "../support/http-front.js";
import { useLab } from "../support/lab.js";
import { TcpProxy } from "../support/tcp-proxy.js";

const opsOf = (journal) => journal.entries.map(({ op }) => op);

describe("a drill that meets trouble", () => {
  const lab = useLab();
  const cast = async () => {
    const [survivor, ...victims] = await lab.masters();
    return { survivor, victims, flag: `--survivor ${survivor.name}` };
  };
  afterEach(() => lab.expectWhole());

  for (const [damage, size] of Object.entries({ empty: "0", cut: "-4096" })) {
    it(`stops before any kill when the backup is ${damage}`, async () => {
      const { survivor, flag } = await cast();
      const mend = await lab.sabotage(
        survivor,
        "cluster-backup.sh",
        `$real "$@" && truncate -s ${size} "$1"/snapshot*.db`,
      );
      const { result, journal } = await drill(3, flag, lab.env).finally(mend);
      expect(result.error.message).to.match(new RegExp(`exited 0.*snapshot is .*${damage}`));
      expect(opsOf(journal)).not.to.include("kill");
    });
  }

  it("gives no verdict when the kill does nothing", async () => {
    const { victims, flag } = await cast();
    const mends = await Promise.all(victims.map((victim) => lab.sabotage(victim, "systemctl", "exit 0")));
    const { result, journal } = await drill(3, `${flag} --rewind 0`, lab.env);
    await Promise.all(mends.map((mend) => mend()));
    expect(result.error.message).to.match(/reported success, but .* still answer; etcd still has quorum/);
    expect(opsOf(journal)).not.to.include("restore");
  });

  it("holds the lock, and on SIGTERM writes its reports and undoes its changes", async () => {
    const running = startDrill("--backup-age 5m --rewind 0", lab.env);
    await running.reaches("marker", "done");
    expect((await drill(2, "", lab.env)).result.error.message).to.include("another drill is under way");
    expect((await quorumDrill(["recover", running.folder], lab.env)).stderr).to.include("still at work");
    running.child.kill("SIGTERM");
    const { result, folder } = await running.finishes(143);
    expect(result).to.nested.include({ verdict: "unknown", "error.kind": "interrupted" });
    expect(readFileSync(join(folder, "junit", readdirSync(join(folder, "junit"))[0]), "utf8")).to.include("<failure");
  });

  it("ends early on a lasting 403, and reports the undo that it could not make", async () => {
    const { front, env } = await frontFor(lab);
    const running = startDrill("--backup-age 2s --rewind 0", env);
    await running.reaches("marker", "done");
    front.fault = (response, pass, request) =>
      request.method === "GET" || request.url.includes("leases")
        ? pass()
        : answerStatus(403, "Forbidden", "no longer allowed")(response, pass, request);
    const { run, folder } = await running.finishes(3).finally(() => front.stop());
    expect(run.error.message)
      .to.match(/permission|forbid|denied/i)
      .and.include("no longer allowed");
    expect(run.warnings.join()).to.include("could not undo marker");
    expect(run.recover).to.equal(`quorum-drill recover ${folder}`);
    expect((await quorumDrill(["run", "--artifacts", folder], lab.env)).stderr).to.include("unfinished journal");
    expect((await quorumDrill(["recover", folder], lab.env)).code).to.equal(0);
  });

  it("survives 20 s of 503s, and a bastion that drops everything in mid-restore; the restore runs once", async () => {
    const { survivor, flag } = await cast();
    const mend = await lab.sabotage(
      survivor,
      "cluster-restore.sh",
      'echo once >>/tmp/restores; sleep 1; exec $real "$@"',
    );
    const bastion = await TcpProxy.start(Number(lab.env.KUBE_SSH_BASTION.split(":")[1]));
    const { front, env } = await frontFor(lab);
    try {
      const planned = JSON.parse(
        (await quorumDrill(["run", "--dry-run", "--json", "--kill", "ec2-terminate", ...flag.split(" ")], env)).stdout,
      );
      const running = startDrill(`${flag} --kill ec2-terminate`, {
        ...env,
        KUBE_SSH_BASTION: `127.0.0.1:${bastion.port}`,
      });
      await running.reaches("lock", "done");
      front.fault = answerStatus(503, "ServiceUnavailable");
      await sleep(20_000);
      front.fault = undefined;

      await running.reaches("restore");
      bastion.mode = "hang-up";
      bastion.dropAll();
      await sleep(1500);
      bastion.mode = "relay";
      const { journal } = await running.finishes(0);
      expect(await lab.on(survivor, "cat /tmp/restores")).to.equal("once\n");
      expect(
        planned.runs[0].commands.map(({ op }) => op),
        "the dry run",
      ).to.include.members([...new Set(opsOf(journal))]);
    } finally {
      await Promise.all([bastion.stop(), front.stop(), mend()]);
    }
  });

  it("is recovered after SIGKILL before the kill, from the copy in $SHARED_DIR", async () => {
    const SHARED_DIR = newFolder();
    const before = await lab.masters();
    await crashAndRecover(lab, "--backup-age 5m --rewind 20", "filler", "done", { SHARED_DIR });
    expect(await lab.masters()).to.deep.equal(before);
    expect(readdirSync(SHARED_DIR)).to.deep.equal(["quorum-drill-journal.json"]);
  });

  it("is recovered after SIGKILL after the kill", async () => {
    const running = startDrill("--outage 5m", lab.env);
    await running.when("quorum is lost", () => running.output.all.includes("are down"));
    running.child.kill("SIGKILL");
    const { code, all } = await quorumDrill(["recover", running.folder], lab.env);
    expect(code, all).to.equal(0);
    expect(all).to.include("etcd has no quorum");
  });

  it("is recovered after SIGKILL in mid-restore, with no second restore", async () => {
    const { journal } = await crashAndRecover(lab, "", "restore", "done");
    expect(opsOf(journal).filter((op) => op === "restore")).to.have.length(1);
  });
});
