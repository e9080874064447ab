import { expect } from "chai";
import { sleep } from "../../lib/support/wait.js";
import { frontFor } from "../support/api-front.js";
import { opsOf, quorumDrill, startDrill } from "../support/cli.js";
import { answerStatus } from "../support/http-front.js";
import { useLab } from "../support/lab.js";
import { TcpProxy } from "../support/tcp-proxy.js";

describe("a drill whose way to the cluster fails", () => {
  const lab = useLab();
  afterEach(() => lab.expectWhole());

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
    const [survivor] = await lab.masters();
    const flag = `--survivor ${survivor.name}`;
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
});
