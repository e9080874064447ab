// A user's program, written for the released types. It is compiled and never run. It builds each value that a user
// may build, so a field that becomes required breaks it.
import {
  createObject,
  diagnose,
  drill,
  expect,
  NoVerdictError,
  Outage,
  outcomeOf,
  quorumRestore,
  readSnapshot,
  RefusedError,
  UnmetNeedError,
  withChecks,
  type Cause,
  type Check,
  type CheckResult,
  type Drill,
  type Exposure,
  type Finding,
  type Judgement,
  type KubeObject,
  type Manifest,
  type Needs,
  type Outcome,
  type Plan,
  type Preflight,
  type Round,
  type Snapshot,
  type StaleWatch,
  type Status,
  type Survey,
} from "quorum-drill";

const status: Status = "pass";
const cause: Cause = "stale-cache";
const outcome: Outcome = { status, saw: [] };
const result: CheckResult = { id: "own", promise: "it holds", ...outcome };
const evidence = [{ file: "a.log", line: 1, text: "" }];
const finding: Finding = { cause, subjects: [], evidence, inference: "", remedy: "" };
const watch: StaleWatch = { user: "", resource: "", fromRevision: 1, missed: [{ subject: "", revision: 1 }], evidence };
const judgement: Judgement = {
  verdict: status,
  checks: [result],
  findings: [finding],
  staleWatches: [watch],
  warnings: [],
};
const exposure: Exposure = {
  exposed: false,
  reasons: [],
  processSurvived: false,
  revisionWentBack: false,
  createdInGap: false,
  withoutQuorumMs: 0,
  touched: [],
};
const manifest: Manifest = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "own" } };
const check: Check<Snapshot> = { id: "own", promise: "it holds", judge: ({ warnings }) => outcomeOf(warnings) };

export const object: KubeObject = { metadata: { name: "own" } };
export const plan: Plan = { seed: 1 };
export const round: Round = { csr: "renewal", issued: true, lost: false };

const needs: Needs<{ node: string }> = {
  suite: "csr-race",
  harm: "restarts a kubelet of",
  async survey(preflight: Preflight): Promise<Survey<{ node: string }>> {
    await preflight.useSsh();
    await preflight.check("it is OpenShift", () => {
      if (preflight.facts.distribution !== "openshift") throw new UnmetNeedError("it is not", "Use another.");
    });
    const node = await preflight.settle("it is healthy", (problems) => Promise.resolve({ value: "a", problems }));
    if (preflight.plan.victim === node) throw new RefusedError("not that one");
    return { found: { node }, victims: [node], note: node };
  },
  commands: ({ node }) => [{ op: "restart", on: node, command: "systemctl restart kubelet" }],
};

export const ownNeeds = drill(needs, async ({ cluster, evidence, found, monitor, verify }) => {
  await createObject(cluster, manifest);
  await cluster.kube.patch<KubeObject>(`/api/v1/nodes/${found.node}`, { spec: { unschedulable: true } });
  const { code } = await cluster.ssh.run({ name: found.node, address: "10.0.0.1" }, "true", { timeoutMs: 1 });
  if (code !== 0) throw new NoVerdictError("it failed", "Run it again.");
  monitor.enter("master", found.node, "Ready", "Info");
  expect(verify(withChecks(judgement, await evidence.gather("after"), [check]), exposure)).to.hold();
});

/** A helper that is shared by suites does not know what preflight found. */
const outageOf = (run: Drill): Outage => new Outage(run);

export const extendedNeeds = drill({ ...quorumRestore, harm: "also loads" }, async (run) => {
  const { survivor, victims, scripts } = run.found;
  const names: string[] = [survivor.name, survivor.machineName, ...victims.map(({ machineUid }) => machineUid)];
  await run.cluster.ssh.run(survivor, `echo ${names.join()} ${scripts.optionalBump}`, { timeoutMs: 1 });
  await outageOf(run).backUp();
});

export async function countNodes(path: string, signal: AbortSignal): Promise<number | null> {
  return diagnose(await readSnapshot(path, { signal }), { strictWatches: true }).counts.nodes;
}
