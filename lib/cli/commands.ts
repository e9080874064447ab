import "../scenarios/declarations.js";
import { allFlags, EXPLORE_FLAGS, LAB_FLAGS } from "../config/flags.js";
import { defaultSuite, suiteNames } from "../config/scenario.js";
import type { Command } from "./command.js";

export interface CommandSpec {
  /** As it is typed, such as `lab up`. */
  name: string;
  /** By their form in the usage line, what its arguments are. */
  args?: Record<string, string>;
  summary: string;
  flags: string[];
  /** For a command that gives some flags a meaning of its own. Its help then keeps the order of `flags`. */
  help?: Record<string, string>;
  examples: string[];
  /** Loaded on use, so that help is quick and `diagnose` loads nothing of the lab. */
  load: () => Promise<Command>;
}

// A function, since a suite file may add to them.
const runFlags = (): string[] =>
  Object.keys(allFlags()).filter((flag) => !["html", "name", "for", ...Object.keys(EXPLORE_FLAGS)].includes(flag));

const SUITE_ARGS = {
  "[suite...]": `${suiteNames().join(", ")}, all, or a suite file of your own. Default: ${defaultSuite()}`,
};
const MUST_GATHER = "a must-gather, as a folder or an archive";

export const COMMANDS: CommandSpec[] = [
  {
    name: "run",
    args: SUITE_ARGS,
    summary: "run a drill on a fresh lab, or on your cluster",
    get flags() {
      return runFlags();
    },
    examples: [
      "quorum-drill run",
      "quorum-drill run --lab-bug stale-cache --approver on-survivor",
      "quorum-drill run csr-race --lab-bug approval-loop",
      "quorum-drill run --lab-apply deploy --lab-bin manager=./operator --pin shop/operator --strict-watches",
      "quorum-drill run ./my-suite.ts",
      "quorum-drill run all --confirm ci-op-x7k2p --timeout 2h",
      "quorum-drill run --lab-bug stale-cache --approver on-survivor,off-survivor --repeat 5",
      "quorum-drill run --replay artifacts/20260301-101500-9f2c/runs/3 --minimize",
      "quorum-drill run --kill poweroff,ec2-stop --repeat 30 --shard 1/4 --artifacts shard-1",
    ],
    load: async () => (await import("./run.js")).run,
  },
  {
    name: "explore",
    summary: "find crash, retry and stale-cache bugs in a controller",
    flags: [
      ...["lab-apply", "lab-bin", "lab-arg", "pin", ...Object.keys(EXPLORE_FLAGS), "lab-kubernetes", "programs"],
      ...["settle", "timeout", "jobs", "shard", "seed", "replay", "dry-run", "target", "artifacts", "json"],
    ],
    help: {
      "lab-bin": "run this binary, script or folder for that container. Repeats",
      pin: "the workloads of --lab-apply to explore, as namespace/name or namespace/kind/name",
      settle: "how long the controller must be idle before a state counts as final. Default: 6s",
      timeout: "the longest that the exploration may take. The likeliest plans run first",
      shard: "split the plans into n parts and run part i, counted from 1; merge combines the results",
      seed: "fixes the order of plans that are equally likely. Default: 1",
      replay: "repeat the plans saved in this folder, or one runs/<n>; other flags override the saved ones",
      "dry-run": "learn from the undisturbed runs, list the plans, and run none",
      target: "lab, to explore although KUBE_SSH_* is set. A cluster is refused",
      artifacts: "the run folder. Default: $ARTIFACT_DIR, else a new folder under ./artifacts",
    },
    examples: [
      "quorum-drill explore --lab-apply deploy --lab-bin manager=./operator --pin shop/operator --workload steps",
      "quorum-drill explore --replay artifacts/20260301-101500-9f2c/runs/3 --lab-bin manager=./fixed",
    ],
    load: async () => (await import("./explore.js")).explore,
  },
  {
    name: "doctor",
    args: SUITE_ARGS,
    summary: "run the preflight checks, and change nothing",
    get flags() {
      return runFlags().filter((flag) => !["dry-run", "artifacts", "replay"].includes(flag));
    },
    examples: [
      "quorum-drill doctor --target lab",
      "quorum-drill doctor --target cluster --kill ec2-stop",
      "quorum-drill doctor all --target cluster",
      "quorum-drill doctor ./my-suite.ts",
    ],
    load: async () => (await import("./doctor.js")).doctor,
  },
  {
    name: "recover",
    args: { "<run-dir>": "the folder that holds the run's journal" },
    summary: "finish or undo an interrupted run",
    flags: ["confirm", "deadlines", "artifacts", "json"],
    examples: ["quorum-drill recover artifacts/20260301-101500-9f2c", 'quorum-drill recover "$SHARED_DIR"'],
    load: async () => (await import("./recover.js")).recover,
  },
  {
    name: "gather",
    args: { "<dir>": "a new or empty folder" },
    summary: "write a must-gather of the cluster in KUBECONFIG",
    flags: ["deadlines", "json"],
    examples: ["quorum-drill gather ./snapshot"],
    load: async () => (await import("./gather.js")).gather,
  },
  {
    name: "diagnose",
    args: { "<path>": MUST_GATHER },
    summary: "find what is wrong in a must-gather, and why",
    flags: ["strict-watches", "html", "json"],
    examples: ["quorum-drill diagnose must-gather.tar.gz", "quorum-drill diagnose ./snapshot --html report.html"],
    load: async () => (await import("./diagnose.js")).diagnose,
  },
  {
    name: "diff",
    args: { "<before>": MUST_GATHER, "<after>": "a later one of the same cluster" },
    summary: "show what changed between two must-gathers",
    flags: ["json"],
    examples: ["quorum-drill diff runs/1/before runs/1/after"],
    load: async () => (await import("./diff.js")).diff,
  },
  {
    name: "merge",
    args: { "<run-dir...>": "each shard's --artifacts folder" },
    summary: "combine the results of runs made with --shard",
    flags: ["artifacts", "json"],
    examples: ["quorum-drill merge shard-1 shard-2 shard-3 --artifacts merged"],
    load: async () => (await import("./merge.js")).merge,
  },
  {
    name: "lab up",
    summary: "boot a lab that stays up",
    flags: ["name", "for", ...LAB_FLAGS, "programs", "json"],
    examples: ["quorum-drill lab up", "quorum-drill lab up --name faulty --for late-node --lab-bug stale-vm-cache"],
    load: async () => (await import("./lab.js")).up,
  },
  {
    name: "lab env",
    summary: "print a lab's environment variables, for eval",
    flags: ["name", "json"],
    examples: ['eval "$(quorum-drill lab env)"', "quorum-drill lab env --name faulty --json"],
    load: async () => (await import("./lab.js")).env,
  },
  {
    name: "lab list",
    summary: "list your labs",
    flags: ["json"],
    examples: ["quorum-drill lab list", "quorum-drill lab list --json"],
    load: async () => (await import("./lab.js")).list,
  },
  {
    name: "lab down",
    summary: "stop a lab and delete its files",
    flags: ["name", "json"],
    examples: ["quorum-drill lab down", "quorum-drill lab down --name faulty"],
    load: async () => (await import("./lab.js")).down,
  },
];
