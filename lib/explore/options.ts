// What `explore` was asked to do.
import { createHash } from "node:crypto";
import { readPins } from "../config/common-options.js";
import { sshVariableIn } from "../config/config.js";
import { readShard, type Shard } from "../config/hunt-options.js";
import { isReplaced } from "../config/lab-options.js";
import { isWorkload, readManifests, requirePinsIn, type OwnManifest } from "../config/manifests.js";
import { readBinary } from "../config/own-binary.js";
import { PERTURBATIONS, REPLACEABLE_CONTROLLERS, type PerturbationName } from "../config/perturbations.js";
import { readLab } from "../config/read-lab.js";
import type { LabOptions } from "../config/run-record.js";
import type { GivenFlags, Settings } from "../config/settings.js";
import { requireUsableOptions } from "../lab/requirements.js";
import { absolutePath } from "../support/absolute-path.js";
import { exactDuration, seconds } from "../support/duration.js";
import { RefusedError } from "../support/errors.js";
import { packageVersion } from "../support/package-root.js";
import type { ExploreCheck } from "./checks.js";
import { ignoredOf, type Ignored } from "./compare/scope.js";
import { loadChecks } from "./own-checks.js";
import { readWorkload, type WorkloadStep } from "./workload.js";

/** Above the 5 s after which many operators reconcile again. */
const USUAL_SETTLE_MS = seconds(6);
const MAX_JOBS = 64;
const FORM =
  "quorum-drill explore --lab-apply <manifests> --lab-bin <container>=<path> --pin <namespace>/<name> --workload <folder>";
const OF_OTHER_LABS = ["lab-flavor", "lab-platform", "lab-nodes", "lab-workers", "lab-scripts", "lab-image", "lab-bug"];

export interface ExploreOptions {
  lab: LabOptions;
  pins: string[];
  workload: WorkloadStep[];
  perturb: readonly PerturbationName[];
  ignored: Ignored[];
  checks: ExploreCheck[];
  settleMs: number;
  seed: number;
  jobs: number;
  shard?: Shard;
  timeoutMs?: number;
  /** By container, the digest of each `--lab-bin`. */
  binaries: Record<string, string>;
  /** All that a replay needs, with absolute paths. */
  flags: GivenFlags;
  /** Equal where two machines would explore the same thing in the same way. */
  fingerprint: string;
}

export async function readExploreOptions(settings: Settings): Promise<ExploreOptions> {
  requireLab(settings);
  const missing = ["lab-apply", "lab-bin", "pin", "workload"].filter((flag) => !settings.has(flag));
  if (missing.length > 0) throw new RefusedError(`explore needs --${missing.join(" and --")}`, `Write it as: ${FORM}`);

  const pins = readPins(settings) ?? [];
  const withoutControllers = settings.choices("without-controllers", REPLACEABLE_CONTROLLERS) ?? [];
  const explored = { pins: pins.map((one) => one.replace(/\/.*\//, "/")), withoutControllers };
  const lab: LabOptions = { ...readLab(settings, []), explored };
  const manifests = readManifests(lab.manifests ?? []);
  requirePinsIn(manifests, pins, "");
  requireProcesses(lab);
  requireControllers(settings, manifests, withoutControllers);
  requireUsableOptions(lab);

  const folder = absolutePath(settings.text("workload") ?? "");
  const checksFile = settings.has("checks") ? absolutePath(settings.text("checks") ?? "") : undefined;
  const { ignore = [], checks = [] } = checksFile ? await loadChecks(checksFile) : {};
  const settleMs = settings.duration("settle") ?? USUAL_SETTLE_MS;
  const timeoutMs = settings.duration("timeout");
  if (settleMs === 0) settings.refuse("settle", "leaves the controller no time", "Give 1s or more.");
  if (timeoutMs === 0) settings.refuse("timeout", "leaves no time", "Give a longer one, or leave it out.");
  const chosen = settings.choices("perturb", [...PERTURBATIONS, "all"]) ?? ["all"];
  const options = {
    lab,
    pins,
    workload: readWorkload(folder),
    perturb: PERTURBATIONS.filter((name) => chosen.includes(name) || chosen.includes("all")),
    ignored: [...settings.all("ignore").flatMap((list) => list.split(",")), ...ignore]
      .map((text) => text.trim())
      .filter(Boolean)
      .map(readIgnored),
    checks,
    settleMs,
    seed: settings.count("seed", 2 ** 32 - 1) ?? 1,
    jobs: settings.count("jobs", MAX_JOBS, 1) ?? 1,
    shard: readShard(settings),
    timeoutMs,
    binaries: Object.fromEntries(Object.entries(lab.binaries).map(([name, path]) => [name, readBinary(path).digest])),
  };
  const flags: GivenFlags = {
    "lab-apply": lab.manifests,
    "lab-bin": Object.entries(lab.binaries).map((pair) => pair.join("=")),
    "lab-arg": settings.all("lab-arg"),
    "lab-kubernetes": settings.all("lab-kubernetes"),
    "without-controllers": withoutControllers,
    pin: pins,
    workload: [folder],
    ignore: settings.all("ignore"),
    checks: checksFile ? [checksFile] : [],
    settle: [exactDuration(settleMs)],
  };
  const identity = [
    [packageVersion(), lab.args, lab.kubernetes, explored, manifests.map(({ object }) => object)],
    [options.binaries, options.workload, options.perturb, options.seed, settleMs],
    [options.ignored.map(({ text }) => text), checks.map(({ id }) => id)],
  ];
  return {
    ...options,
    flags,
    fingerprint: `sha256:${createHash("sha256").update(JSON.stringify(identity)).digest("hex")}`,
  };
}

/** A job that meant its cluster must not go green on a lab. */
function requireLab(settings: Settings): void {
  const named = settings.choice("target", ["lab", "cluster"]);
  const hint = sshVariableIn(settings.env) ?? (settings.has("confirm") && settings.cite("confirm"));
  if (named === "cluster" || (!named && hint)) {
    throw new RefusedError(
      `explore runs only on a lab of its own, but ${named ? settings.cite("target") : hint} means a cluster`,
      "It kills the controller and rewrites etcd between plans. Use --target lab: your cluster is then not contacted.",
    );
  }
  for (const flag of OF_OTHER_LABS.filter((one) => settings.has(one)))
    settings.refuse(flag, "does not apply to explore, whose lab is one simulated node", "Leave it out.");
}

function requireProcesses(lab: LabOptions): void {
  for (const name of lab.explored?.pins ?? []) {
    const own = (lab.containers ?? []).filter(({ namespace, workload }) => `${namespace}/${workload}` === name);
    if (own.some((container) => isReplaced(container, lab))) continue;
    throw new RefusedError(
      `--pin ${name} has no container with a binary, so nothing would run`,
      `Add --lab-bin ${own[0]?.workload}/${own[0]?.container}=<path>.`,
    );
  }
}

function requireControllers(settings: Settings, manifests: OwnManifest[], without: string[]): void {
  for (const { kind, metadata } of manifests.map(({ object }) => object).filter(isWorkload)) {
    const needed = [kind.toLowerCase(), ...(kind === "Deployment" ? ["replicaset"] : [])];
    if (!needed.some((controller) => without.includes(controller))) continue;
    settings.refuse(
      "without-controllers",
      `leaves nothing to start the ${kind} ${metadata.name} of --lab-apply`,
      "Install it as another kind of workload, such as a DaemonSet.",
    );
  }
}

function readIgnored(text: string): Ignored {
  const ignored = ignoredOf(text);
  if (ignored) return ignored;
  throw new RefusedError(
    `--ignore ${text} names no kind and no field`,
    "Write it as ConfigMap, Secret/db-*, Database:status.lastBackup or status.lastBackup.",
  );
}
