import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { componentsOf, isReplaced } from "../config/lab-options.js";
import type { LabOptions } from "../config/run-record.js";
import { findScenario } from "../config/scenario.js";
import { messageOf, RefusedError, UnmetNeedError } from "../support/errors.js";
import { findSystemTool } from "./install/executables.js";
import { minorOf } from "./install/versions.js";
import type { NodePrograms } from "./node-programs.js";
import { readOperatorScripts } from "./openshift-nodes/operator-scripts.js";
import { requireRunnableBinaries } from "./own/binaries.js";
import { requireArchive } from "./own/image-archives.js";

export const NAMESPACES = [
  "--user",
  "--map-root-user",
  "--net",
  "--mount",
  "--pid",
  "--fork",
  "--kill-child",
  "--mount-proc",
];

const SYSTEM_TOOLS = {
  unshare: "util-linux",
  mount: "mount",
  setsid: "util-linux",
  nsenter: "util-linux",
  ip: "iproute2",
  bash: "bash",
  tar: "tar",
  gzip: "gzip",
};
/** An OpenShift lab has the parts for every suite. */
const SUITES_OF: Partial<Record<LabOptions["flavor"], LabOptions["suites"]>> = {
  kops: ["etcd-member-loss"],
  kubeadm: ["quorum-restore", "etcd-member-loss"],
};

/** Refuses, with the remedy, a machine that cannot run a lab. Returns the path of `unshare`. */
export async function requireLabMachine(platform: string = process.platform, find = findSystemTool): Promise<string> {
  if (platform !== "linux") {
    throw new RefusedError(
      `the lab needs Linux namespaces, and this is ${platform}`,
      "Run it in a Linux virtual machine or WSL 2, or drill a real cluster with --target cluster.",
    );
  }
  const missing = Object.entries(SYSTEM_TOOLS).filter(([tool]) => find(tool) === undefined);
  if (missing.length > 0) {
    throw new RefusedError(
      `the lab needs ${missing.map(([tool]) => tool).join(", ")}, which this machine lacks`,
      `Install the system packages ${[...new Set(missing.map(([, name]) => name))].join(", ")}.`,
    );
  }
  const unshare = find("unshare") ?? "";
  await promisify(execFile)(unshare, [...NAMESPACES, "/bin/true"], { timeout: 20_000 }).catch((error: unknown) => {
    throw new RefusedError(
      `this machine does not let you create user namespaces, which the lab needs: ${messageOf(error).trim().split("\n").at(-1)}`,
      "On Ubuntu 23.10 and later: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0. Elsewhere set " +
        "user.max_user_namespaces above 0, and kernel.unprivileged_userns_clone=1 where it exists. " +
        "In a container, allow them in its seccomp profile and unmask /proc, or run it privileged.",
    );
  });
  return unshare;
}

/** Refuses options that do not go together, and binaries that cannot run in the lab. */
export function requireUsableOptions(options: LabOptions): void {
  const { flavor, suites, bugs } = options;
  const offered = SUITES_OF[flavor];
  const stranger = suites.find((suite) => findScenario(suite)?.lab?.bug !== undefined && !offered?.includes(suite));
  if (stranger && offered) {
    throw new UnmetNeedError(
      `the ${flavor} lab has no parts for ${stranger}`,
      `Use an OpenShift --lab-flavor, or the suite ${offered.join(" or ")}.`,
    );
  }
  const hasCloud = ["aws", "gcp"].includes(options.platform);
  if (flavor === "kops" && !hasCloud) {
    throw new RefusedError(`the kops lab does not run on --lab-platform ${options.platform}`, "Use aws or gcp.");
  }
  if (suites.includes("late-node") && !hasCloud) {
    throw new UnmetNeedError(
      `late-node needs a cloud, which --lab-platform ${options.platform} does not have`,
      "Use aws or gcp, with an OpenShift --lab-flavor.",
    );
  }
  const simulatedOnly = suites.find((suite) => suite === "csr-race" || suite === "isolated-master");
  if (simulatedOnly && options.nodes) {
    throw new UnmetNeedError(
      `the lab's parts for ${simulatedOnly} do not run on real nodes`,
      "Leave out --lab-nodes, --lab-scripts and --lab-image.",
    );
  }
  if (options.nodes && options.kubernetes && !runsOnRealNodes(options.kubernetes)) {
    throw new RefusedError(
      `real nodes need Kubernetes 1.32 or later, and --lab-kubernetes is ${options.kubernetes}`,
      "Give a later one, or use simulated nodes with --lab-bin.",
    );
  }
  for (const archive of options.images ?? []) requireArchive(archive);
  if (options.scripts !== undefined) readOperatorScripts(options.scripts, flavor);
  for (const bug of bugs) {
    const faulty = componentsOf(options).filter((component) => bug in component.bugs);
    if (!faulty.every((component) => isReplaced(component, options))) continue;
    throw new RefusedError(
      `--lab-bug ${bug} is a fault of the reference component, which --lab-bin replaces`,
      "Give only one of the two.",
    );
  }
  requireRunnableBinaries(options);
}

/** Older ones lack settings that the lab gives kubeadm and the kubelet. */
const runsOnRealNodes = (kubernetes: string): boolean => minorOf(kubernetes) >= 32;

export function requireUsableNodes({ versions }: Pick<NodePrograms, "versions">): void {
  if (runsOnRealNodes(versions.kubernetes)) return;
  throw new RefusedError(
    `real nodes need Kubernetes 1.32 or later, and the programs are ${versions.kubernetes}`,
    "Give newer ones, or leave out --programs to install them.",
  );
}
