import { expect } from "chai";
import { load, loadAll } from "js-yaml";
import { readFileSync, writeFileSync } from "node:fs";
import { delimiter } from "node:path";
import { Kube, KubeError } from "../../lib/access/kube.js";
import { loadKubeTarget } from "../../lib/access/kubeconfig.js";
import { packagePath } from "../../lib/support/package-root.js";
import { commandLine } from "../../lib/support/shell.js";
import { base64, startApiServer, writeKubeconfig, type ApiServer } from "../support/api-server.js";
import { BIN, start, type Env } from "../support/cli.js";
import { suiteFolder, until } from "../support/loopback.js";
import { rejection } from "../support/rejection.js";

const example = (name: string) => readFileSync(packagePath("examples", "ci", name), "utf8");
const [claim, job] = loadAll(example("indexed-job.yaml"));

describe("the example Jobs on kube-apiserver", () => {
  const JOBS = "/apis/batch/v1/namespaces/default/jobs?fieldValidation=Strict";
  let api: ApiServer | undefined;
  let kube: Kube | undefined;

  before(async () => {
    api = await startApiServer(at());
    const cluster = { server: api.url, "certificate-authority-data": base64(api.serving.cert) };
    const KUBECONFIG = writeKubeconfig(at("kubeconfig"), cluster, { token: api.adminToken });
    kube = new Kube(await loadKubeTarget({ KUBECONFIG }), { requestTimeoutMs: 60_000, retryForMs: 120_000 });
    await kube.text("/readyz");
    await until("the default namespace", async () => (await kube.get("/api/v1/namespaces/default")) !== undefined);
  });
  after(async () => {
    kube?.close();
    await api?.stop();
  });
  const at = suiteFolder();

  it("are accepted, with no field lost", async () => {
    await kube.create("/api/v1/namespaces/default/persistentvolumeclaims?fieldValidation=Strict", claim);
    await kube.create(JOBS, load(example("merge-job.yaml")));
    const { spec } = await kube.create(JOBS, job);
    expect(spec).to.include({ completionMode: "Indexed", backoffLimitPerIndex: 0 });
    expect(spec.template.spec.hostUsers).to.equal(false);
    expect(spec.template.spec.containers[0].securityContext).to.deep.equal(
      job.spec.template.spec.containers[0].securityContext,
    );
  });

  it("are accepted with the change for NFS that the Job describes", async () => {
    const changed = structuredClone({ ...job, metadata: { name: "on-nfs" } });
    delete changed.spec.template.spec.hostUsers;
    const halfway = await rejection(kube.create(JOBS, changed), KubeError);
    expect(halfway.message, "the Job asks for both steps").to.include("procMount");
    changed.spec.template.spec.containers[0].securityContext = { privileged: true };
    await kube.create(JOBS, changed);
  });

  it("would be refused with a misspelt field", async () => {
    const misspelt = { ...job, metadata: { name: "misspelt" }, spec: { ...job.spec, completionmode: "Indexed" } };
    expect((await rejection(kube.create(JOBS, misspelt), KubeError)).message).to.include("completionmode");
  });
});

describe("the examples' shard commands", () => {
  const at = suiteFolder();

  /** Runs each shard's shell command as a dry run, and expects every planned run to be in exactly one. */
  async function expectWholePlan(command: string[], environments: Env[]) {
    const programs = {
      "quorum-drill": `exec ${commandLine([process.execPath, BIN])} "$@" --dry-run --json`,
      npx: 'shift 2; exec "$@"',
    };
    for (const [name, script] of Object.entries(programs))
      writeFileSync(at(name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    const shards = [];
    for (const env of environments) {
      const { code, stdout, all } = await start(command, { ...env, PATH: at() + delimiter + process.env.PATH }).ended;
      expect(code, all).to.equal(0);
      shards.push(JSON.parse(stdout));
    }
    const runs = shards.flatMap((shard) => shard.runs);
    expect(runs.map(({ number }) => number)).to.have.members(
      Array.from({ length: shards[0].plannedRuns }, (_, n) => n + 1),
    );
    expect(new Set(runs.map(({ plan }) => plan.seed)).size, "one seed for each repeat, in all shards").to.equal(10);
  }

  it("cover the plan in the Indexed Job", async () => {
    const [{ command, args, env }] = job.spec.template.spec.containers;
    const variables = Object.fromEntries(env.map(({ name, value }) => [name, value]));
    const pods = Array.from({ length: job.spec.completions }, (_, index) => ({
      ...variables,
      JOB_COMPLETION_INDEX: `${index}`,
    }));
    await expectWholePlan([...command, ...args], pods);
  });

  it("cover the plan in the GitHub matrix", async () => {
    const { steps, strategy } = load(example("github-actions.yaml")).jobs.hunt;
    const { run, env } = steps.find(({ name }) => name === "Run this shard");
    expect(env).to.include({ SHARD: "${{ matrix.shard }}", SHARDS: "${{ strategy.job-total }}" });
    const { shard } = strategy.matrix;
    const runners = shard.map((index) => ({ SHARD: `${index}`, SHARDS: `${shard.length}`, GITHUB_RUN_NUMBER: "42" }));
    await expectWholePlan(["sh", "-c", run], runners);
  });
});
