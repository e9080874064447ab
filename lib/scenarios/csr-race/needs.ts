import { describePods, podsOf } from "../../cluster/placement.js";
import type { Workload } from "../../cluster/workload.js";
import type { Preflight } from "../../engine/preflight.js";
import { chooseVictim } from "../../engine/preflight-masters.js";
import { APPROVER, HARNESS_APPROVAL, WINDOWS_APPROVER } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import { containerStatusOf, isDeleting, isReady, nameOf } from "../../objects/read.js";
import type { Node, Pod } from "../../objects/types.js";
import { requireApprovals } from "../../subjects/approver/preflight.js";
import { builtInNeeds } from "../../suite/needs.js";
import { RefusedError, UnmetNeedError } from "../../support/errors.js";
import { scenario } from "./scenario.js";
import { servingNamesOf, type Contestant, type Race } from "./steps.js";

const KNOWN: Record<string, Contestant> = { wmco: WINDOWS_APPROVER, "machine-approver": APPROVER };

export const csrRace = builtInNeeds<Race>(scenario, {
  harm: "has short-lived certificates issued in the name of a node of",

  async survey(preflight) {
    const { plan } = preflight;
    const approver = await preflight.need("the approver under test is installed", () => findContestant(preflight));
    const rival = await preflight.need("it has a rival", () => findRival(preflight, approver));
    const label = approver.deployment === WINDOWS_APPROVER.deployment ? `${WINDOWS_APPROVER.hostLabel}=true` : "";
    const { pods, nodes } = await preflight.settle("the approvers run, and so does a Node of theirs", () =>
      readField(preflight, rival.name === "harness" ? [approver] : [approver, APPROVER], label),
    );
    if ([approver, rival].some(({ approvalReason }) => approvalReason === APPROVER.approvalReason))
      await requireApprovals(preflight, "a CSR");
    const node = await preflight.need("there is a Node whose CSRs it handles", () =>
      chooseVictim(
        plan,
        nodes.map((one) => ({ name: nameOf(one), names: servingNamesOf(one) })),
        label ? `Ready and labelled ${label}` : "a Ready Node",
      ),
    );
    const image = pods[0] && containerStatusOf(pods[0], approver.container)?.imageID;
    return {
      found: { approver, pods, rival, node: node.name, names: node.names },
      victims: [node.name],
      note: `${approver.deployment} (${image || "image unknown"}) against the ${rival.name}, for ${node.name}`,
    };
  },
});

const runs = (pods: Pod[]): boolean => pods.length > 0 && pods.every((pod) => isReady(pod) && !isDeleting(pod));

/** The pods of the first approver, and the Ready Nodes among those that `labelSelector` gives it. */
async function readField(
  { access }: Preflight,
  approvers: Workload[],
  labelSelector: string,
): Promise<{ value: { pods: Pod[]; nodes: Node[] }; problems: string[] }> {
  const all = await Promise.all(approvers.map(async (workload) => (await podsOf(access, workload)) ?? []));
  const readyNodes = (await access.kube.list<Node>(paths.nodes)).items.filter(isReady).map(nameOf);
  const problems = all.flatMap((own, index) => {
    const state = `${approvers[index]?.deployment} has ${describePods(own)}`;
    if (!runs(own)) return state;
    // A pod goes on saying that it is ready for up to a minute after its Node has gone.
    const isStranded = own.some(({ spec }) => !readyNodes.includes(spec?.nodeName ?? ""));
    return isStranded ? `${state}, but its Node is gone or not Ready` : [];
  });
  const { items: handled } = await access.kube.list<Node>(paths.nodes, { labelSelector });
  const nodes = handled.filter(isReady);
  if (nodes.length === 0) problems.push(...handled.map((one) => `Node ${nameOf(one)} is not Ready`));
  return { value: { pods: all[0] ?? [], nodes }, problems };
}

async function findContestant({ access, plan: { csrApprover = "wmco" } }: Preflight): Promise<Contestant> {
  const [namespace = "", deployment = "", named] = csrApprover.split("/");
  const known = Object.entries(KNOWN).find(
    ([alias, one]) => alias === csrApprover || (one.namespace === namespace && one.deployment === deployment),
  )?.[1];
  const workload = { namespace: known?.namespace ?? namespace, deployment: known?.deployment ?? deployment };
  const pods = await podsOf(access, workload);
  if (!pods) {
    throw new UnmetNeedError(
      `the cluster has no Deployment ${workload.namespace}/${workload.deployment}`,
      "Install it, or name the approver to test with --csr-approver.",
    );
  }
  const containers = (pods[0]?.spec?.containers ?? []).map(({ name }) => name);
  const container = named ?? known?.container ?? (containers.length > 1 ? undefined : (containers[0] ?? ""));
  if (container !== undefined && (pods.length === 0 || containers.includes(container))) {
    return { ...workload, container, approvalReason: known?.approvalReason };
  }
  throw new RefusedError(
    `--csr-approver ${csrApprover} does not name one of its pod's containers: ${containers.join(", ")}`,
    `Use --csr-approver ${workload.namespace}/${workload.deployment}/<container>.`,
  );
}

async function findRival({ access, plan }: Preflight, approver: Contestant): Promise<Race["rival"]> {
  const canBeRival =
    approver.approvalReason !== APPROVER.approvalReason && (await podsOf(access, APPROVER)) !== undefined;
  const name = plan.csrRival ?? (canBeRival ? "machine-approver" : "harness");
  if (name === "harness") return { name, approvalReason: HARNESS_APPROVAL };
  if (canBeRival) return { name, approvalReason: APPROVER.approvalReason };
  throw new RefusedError(
    "--csr-rival machine-approver is not possible: it is not installed, or is the one under test",
    "Use --csr-rival harness.",
  );
}
