import { expect } from "chai";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { hasAll } from "../../lib/checks/facts.js";
import { currentRevision } from "../../lib/engine/api.js";
import { Evidence } from "../../lib/engine/evidence.js";
import { CLIENT_SIGNER } from "../../lib/objects/names.js";
import { at, paths } from "../../lib/objects/paths.js";
import { RevisionGap } from "../../lib/scenarios/quorum-restore/gap.js";
import { missingAt, takeInventory } from "../../lib/scenarios/quorum-restore/inventory.js";
import { readSnapshot } from "../../lib/snapshot/read.js";
import { nodeCertificateRequest } from "../../lib/support/certificate-request.js";
import { minutes } from "../../lib/support/duration.js";
import { NoVerdictError } from "../../lib/support/errors.js";
import { useBareCluster } from "../support/bare-cluster.js";
import { clockAhead, quorumDrill } from "../support/cli.js";
import { rejection } from "../support/rejection.js";

describe("the evidence of a drill, against kube-apiserver", () => {
  const bare = useBareCluster();

  it("is no verdict when the disk was full for one file, and proves no absence afterwards", async function () {
    if (!existsSync("/dev/full")) this.skip();
    const evidence = new Evidence(bare.cluster(), bare.inFolder("run"), undefined);
    expect(hasAll(await evidence.gather("before"), "namespaces")).to.equal(true);

    const file = bare.inFolder("run/after/namespaces/kube-system/kube-system.yaml");
    mkdirSync(dirname(file), { recursive: true });
    symlinkSync("/dev/full", file);
    const error = await rejection(evidence.gather("after"), NoVerdictError);
    expect(error.message).to.match(/after is incomplete.*ENOSPC/);

    rmSync(file);
    const partial = await readSnapshot(bare.inFolder("run/after"));
    expect(hasAll(partial, "namespaces")).to.equal(false);
    expect(partial.warnings.join()).to.include("was not written to its end");
  });

  it("is dated by the cluster's clock", async () => {
    const folder = bare.inFolder("gathered");
    const fromMs = Date.now();
    const { code, all } = await quorumDrill(["gather", folder], { ...bare.env, ...clockAhead(minutes(15)) });
    expect(code, all).to.equal(0);
    const { capturedAtMs } = await readSnapshot(folder);
    expect(capturedAtMs, readFileSync(`${folder}/timestamp`, "utf8")).to.be.within(fromMs - 1000, fromMs + minutes(10));
  });

  it("tells what etcd lacked at one revision from what was deleted later", async () => {
    const { kube } = bare;
    const services = paths.core("default", "services");
    const create = (name: string) => kube.create(services, { metadata: { name }, spec: { ports: [{ port: 80 }] } });
    const [lost] = [await create("lost"), await create("deleted-later")];
    const inventory = await takeInventory(kube);
    await kube.delete(at(services, "lost"));
    const revision = await currentRevision(kube);
    await kube.delete(at(services, "deleted-later"));
    expect(await missingAt(bare.cluster(), inventory, revision)).to.eql([lost.metadata.uid]);
    expect(await missingAt(bare.cluster(), [{ path: paths.machines, uids: ["a"] }], revision)).to.equal(undefined);
  });

  it("shows a stale watch a CSR that came before the gap was closed", async () => {
    const { kube } = bare;
    const cluster = bare.cluster({ survivor: {}, scripts: {}, plan: { restore: "snapshot", rewind: 20, touch: [] } });
    const { request } = await nodeCertificateRequest("new");
    const spec = { request, signerName: CLIENT_SIGNER, usages: ["digital signature", "client auth"] };
    const staleRevision = (await currentRevision(kube)) + 20;
    const gap = new RevisionGap(cluster, 0);
    gap.seal(staleRevision, 0);
    gap.reopen();

    const early = await kube.create(paths.csrs, { metadata: { name: "early" }, spec });
    await gap.close();
    const late = await kube.create(paths.csrs, { metadata: { name: "late" }, spec });
    expect(await gap.moveCsrsOutside([early, late])).to.eql(["early"]);

    const events = await kube.text(paths.csrs, {
      watch: "true",
      resourceVersion: String(staleRevision),
      timeoutSeconds: "1",
    });
    const seen = events
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).object.metadata.name);
    expect(seen).to.eql(["late", "early"]);
  });
});
