// What the tests of the suites that judge one snapshot share.

import { expect } from "chai";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import type { Judgement, Status } from "../../../lib/checks/types.js";
import type { DrillRecord } from "../../../lib/snapshot/drill-record.js";
import type { Snapshot } from "../../../lib/snapshot/snapshot.js";
import { at, Cluster } from "./cluster.js";

export interface Expected {
  /** The checks that do not pass. */
  checks?: Record<string, Status>;
  cause?: string;
}

export async function drilled(records: Partial<DrillRecord>): Promise<Cluster> {
  const cluster = await Cluster.healthy();
  const basics = { suite: "any", capturedAt: at(cluster.now), plan: { seed: 1 }, deadlines: { joinMs: 600_000 } };
  cluster.drill = { formatVersion: 1, stage: "after", ...basics, ...records };
  return cluster;
}

export const podLogFile = (namespace: string, pod: string, container: string, instance = "current"): string =>
  `namespaces/${namespace}/pods/${pod}/${container}/${container}/logs/${instance}.log`;

/** As the kubelet serves them. */
export const stamped = (time: number, ...lines: string[]): string =>
  lines.map((line) => `${at(time)} ${line}\n`).join("");

const causesOf = ({ findings }: Judgement): string[] => findings.map(({ cause }) => cause);

/** Also holds `diagnose` to the same checks and the same cause. */
export async function expectJudged(
  cluster: Cluster,
  judge: (after: Snapshot) => Judgement,
  { checks = {}, cause }: Expected = {},
): Promise<Judgement> {
  const snapshot = await cluster.snapshot();
  const [judgement, diagnosis] = [judge(snapshot), diagnose(snapshot)];
  const others = judgement.checks.filter(({ status }) => status !== "pass");
  const statuses = Object.values(checks);
  expect(snapshot.warnings).to.eql([]);
  expect(Object.fromEntries(others.map(({ id, status }) => [id, status]))).to.eql(checks);
  expect(judgement.verdict).to.equal(statuses.includes("fail") ? "fail" : (statuses[0] ?? "pass"));
  expect(causesOf(judgement)).to.eql(cause ? [cause] : []);
  expect(diagnosis.checks).to.deep.include.members(judgement.checks);
  expect(diagnosis.findings).to.eql(judgement.findings);
  if (judgement.verdict !== "unknown") expect(diagnosis.verdict).to.equal(judgement.verdict);
  return judgement;
}

/** What `diagnose` makes of the cluster without its `drill.json`. */
export async function offline(
  cluster: Cluster,
  check: string,
): Promise<{ status?: Status; causes: string[]; remedy?: string }> {
  cluster.drill = undefined;
  const diagnosis = diagnose(await cluster.snapshot());
  const status = diagnosis.checks.find(({ id }) => id === check)?.status;
  const remedy = diagnosis.findings[0]?.remedy;
  return { status, causes: causesOf(diagnosis), ...(remedy && { remedy }) };
}

export const NO_ALARM = { status: "pass", causes: [] };
export const NO_TRACE = { status: undefined, causes: [] };
