import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { componentsOf, isReplaced } from "../config/lab-options.js";
import type { LabOptions } from "../config/run-record.js";
import { findScenario } from "../config/scenario.js";
import { messageOf, RefusedError, UnmetNeedError } from "../support/errors.js";
import { installAdvice } from "./install/package-names.js";
import { routesFor } from "./install/routes.js";
import { thisSystem } from "./install/system-programs.js";
import { namespaceRefusal } from "./install/user-namespaces.js";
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

/** Every Debian and Ubuntu has them. */
const SYSTEM_TOOLS = ["unshare", "mount", "setsid", "nsenter", "bash", "tar", "gzip"];
/** An OpenShift lab has the parts for every suite. */
const SUITES_OF: Partial<Record<LabOptions["flavor"], LabOptions["suites"]>> = {
  kops: ["etcd-member-loss"],
  kubeadm: ["quorum-restore", "etcd-member-loss"],
};

/** Refuses, with the remedy, a machine that cannot run a lab. Returns the path of `unshare`. */
export async function requireLabMachine(platform: string = process.platform, system = thisSystem()): Promise<string> {
  if (platform !== "linux") {
    throw new RefusedError(
      `the lab needs Linux namespaces, and this is ${platform}`,
      "Run it in a Linux virtual machine or WSL 2, or drill a real cluster with --target cluster.",
    );
  }
  const { find, distribution } = system;
  const unshare = find("unshare");
  // Before the tools, since no install can fix this.
  if (unshare !== undefined) {
    await promisify(execFile)(unshare, [...NAMESPACES, "/bin/true"], { timeout: 20_000 }).catch((error: unknown) => {
      throw namespaceRefusal(messageOf(error).trim().split("\n").at(-1) ?? "");
    });
  }
  if (unshare !== undefined && SYSTEM_TOOLS.every(find)) return unshare;
  // With those that the install would ask for next, so that one command is enough.
  const later = distribution.canUnpack ? [] : routesFor()[0].leavesToSystem;
  const missing = [...SYSTEM_TOOLS, ...later].filter((tool) => find(tool) === undefined);
  throw new RefusedError(
    `the lab needs ${missing.join(", ")}, which this machine lacks`,
    installAdvice(missing, distribution.family),
  );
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
