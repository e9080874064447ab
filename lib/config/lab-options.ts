import { APPROVER, CLOUD_CONTROLLER, ETCD_MANAGER, REMEDIATION, WINDOWS_APPROVER } from "../objects/names.js";
import { LAB_FLAVORS } from "./lab-choices.js";
import type { LabOptions } from "./run-record.js";
import { findScenario, SCENARIOS } from "./scenario.js";
export const labBugs = (): string[] => SCENARIOS.flatMap(({ lab, own }) => (!own && lab?.bug) || []);

export const usualFlavor = (suites: string[]): LabOptions["flavor"] =>
  LAB_FLAVORS.find((flavor) => flavor === findScenario(String(suites))?.lab?.flavor) ?? "openshift-4.8";

export const usualPlatform = (flavor: LabOptions["flavor"]): LabOptions["platform"] =>
  flavor === "kubeadm" ? "none" : "aws";

export const isOpenShiftLab = ({ flavor }: { flavor: string }): boolean => flavor.startsWith("openshift");

/** Whether a new Machine gets a host there. */
export const replacesHosts = (lab: { flavor: string; platform: string }): boolean =>
  isOpenShiftLab(lab) && (lab.platform === "aws" || lab.platform === "gcp");

type Shape = Pick<LabOptions, "flavor" | "suites" | "containers">;

/** A container that can run a process: one that the lab has a reference program for, or one of the user's own. */
export interface LabComponent {
  namespace: string;
  container: string;
  /** For one of the user's own: its Deployment, StatefulSet or DaemonSet. */
  workload?: string;
  /** For any other: the folder of its reference program in `lib/lab`. */
  program?: string;
  /** For each bug, the argument that makes the program behave as it did before that fix. */
  bugs: Partial<Record<LabOptions["bugs"][number], string>>;
}

const COMPONENTS: (LabComponent & { isIn: (lab: Shape) => boolean })[] = [
  {
    ...APPROVER,
    program: "approver",
    bugs: { "stale-cache": "--cache-everything", "approval-loop": "--approve-again" },
    isIn: isOpenShiftLab,
  },
  {
    ...ETCD_MANAGER,
    program: "etcd-manager",
    bugs: { "stale-etcd-member": "--keep-stale-members" },
    isIn: ({ flavor }) => flavor === "kops",
  },
  {
    ...WINDOWS_APPROVER,
    program: "windows-approver",
    bugs: { "approval-loop": "--approve-again" },
    isIn: ({ suites }) => suites.includes("csr-race"),
  },
  {
    ...CLOUD_CONTROLLER,
    program: "cloud-controller",
    bugs: { "stale-vm-cache": "--trust-vm-cache" },
    isIn: ({ suites }) => suites.includes("late-node"),
  },
  {
    ...REMEDIATION,
    program: "remediation-agent",
    bugs: { "unfenced-node": "--ignore-control-plane-verdicts" },
    isIn: ({ suites }) => suites.includes("isolated-master"),
  },
];

export const componentsOf = (lab: Shape): LabComponent[] => [
  ...COMPONENTS.filter(({ isIn }) => isIn(lab)),
  ...(lab.containers ?? []).map((own) => ({ ...own, bugs: {} })),
];

type Named = Pick<LabComponent, "namespace" | "workload" | "container">;

/** What `--lab-bin` and `--lab-arg` may call a container, shortest first. */
export function namesOf({ namespace, workload, container }: Named): string[] {
  const within = workload === undefined ? [namespace] : [workload, namespace, `${namespace}/${workload}`];
  return [container, ...within.map((owner) => `${owner}/${container}`)];
}

export const goesBy = (component: Named, name: string): boolean => namesOf(component).includes(name);

/** Whether `--lab-bin` names it. */
export const isReplaced = (component: Named, { binaries }: Pick<LabOptions, "binaries">): boolean =>
  Object.keys(binaries).some((name) => goesBy(component, name));

/** A bug needs both its component and the suite that can show it. */
export function canHaveBug(lab: Shape, bug: LabOptions["bugs"][number]): boolean {
  return (
    lab.suites.some((suite) => findScenario(suite)?.lab?.bug === bug) &&
    componentsOf(lab).some(({ bugs }) => bug in bugs)
  );
}
