import { randomInt } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { absolutePath } from "../support/absolute-path.js";
import { quote } from "../support/shell.js";
import {
  AFTER_RESTORE,
  BALANCERS,
  CSR_RIVALS,
  ETCD_CLUSTERS,
  KILLS,
  MAX_REWIND,
  PLACEMENTS,
  RESTORES,
  TOUCH_KINDS,
} from "./plan.js";
import { isTouchKind, type Kill, type OutagePlan, type Plan, type TouchKind } from "./plan.js";
import type { Settings } from "./settings.js";
import type { SuiteName } from "./suites.js";

/** Shards run apart, and must still agree on the plan. */
const SHARD_SEED = 1;

export const readSeed = (settings: Settings): number =>
  settings.count("seed", 2 ** 32 - 1) ?? (settings.has("shard") ? SHARD_SEED : randomInt(1_000_000));

/** A plan holds only the choices of its own suite. */
export function readPlans(settings: Settings, suite: SuiteName, seed: number, bothPlacements: boolean): Plan[] {
  const victim = settings.text("victim")?.toLowerCase();
  switch (suite) {
    case "quorum-restore":
      return readOutagePlans(settings, seed, bothPlacements);
    case "etcd-member-loss":
      return [{ seed, victim, etcdCluster: settings.choice("etcd-cluster", ETCD_CLUSTERS) }];
    case "csr-race":
      return [
        { seed, victim, csrApprover: readCsrApprover(settings), csrRival: settings.choice("csr-rival", CSR_RIVALS) },
      ];
    case "late-node":
      return [{ seed, balancer: settings.choice("balancer", BALANCERS), workerSet: settings.text("worker-set") }];
    case "isolated-master":
      return [{ seed, victim }];
  }
}

/** Every combination of the lists. */
function readOutagePlans(settings: Settings, seed: number, bothPlacements: boolean): OutagePlan[] {
  const afterRestore = settings.choice("after-restore", AFTER_RESTORE);
  const common = {
    ...(afterRestore && { afterRestore }),
    touch: readTouch(settings),
    ...readPin(settings),
    replaceNames: settings.choice("replace-names", ["new", "same"]) ?? "new",
    backupAgeMs: settings.duration("backup-age") ?? 0,
    outageMs: settings.duration("outage") ?? 0,
    survivor: settings.text("survivor"),
  };
  const placements = settings.choices("approver", PLACEMENTS) ?? PLACEMENTS.slice(0, bothPlacements ? 2 : 1);
  const kills = settings.choices("kill", KILLS) ?? (["poweroff"] as const);
  const restores = settings.choices("restore", RESTORES) ?? (["snapshot"] as const);
  const rewinds = readRewinds(settings);
  const commands = readCommands(settings, kills);
  return kills.flatMap((kill) =>
    restores.flatMap((restore) =>
      rewinds.flatMap((rewind) =>
        placements.map((approver) => ({
          seed,
          approver,
          kill,
          restore,
          rewind,
          ...common,
          ...(kill === "command" && commands),
        })),
      ),
    ),
  );
}

function readCommands(settings: Settings, kills: readonly Kill[]): Pick<Plan, "killCommand" | "replaceCommand"> {
  const read = (flag: "kill-command" | "replace-command"): string | undefined => {
    const text = settings.text(flag);
    if (text === undefined) return undefined;
    if (!kills.includes("command")) settings.refuse(flag, "is for --kill command", "Add that, or leave this out.");
    // A program's path may hold spaces, and `recover` may run in another folder.
    const path = absolutePath(text);
    if (!text.includes("/") || !existsSync(path)) return text;
    if (!statSync(path).isFile() || !(statSync(path).mode & 0o111))
      settings.refuse(flag, "is not an executable file", "Name the program, and run chmod +x on it.");
    return quote(path);
  };
  const [killCommand, replaceCommand] = [read("kill-command"), read("replace-command")];
  if (kills.includes("command") && killCommand === undefined) {
    settings.refuse("kill", "needs a program that stops a host", "Add --kill-command.");
  }
  return { killCommand, ...(replaceCommand !== undefined && { replaceCommand }) };
}

function readRewinds(settings: Settings): OutagePlan["rewind"][] {
  if (!settings.has("rewind")) return ["auto"];
  const words = settings.words("rewind");
  // The digits after a thousands separator, as in 10,000, would be a second run that nobody meant.
  const isCount = (word: string): boolean => /^(0|[1-9]\d*)$/.test(word) && Number(word) <= MAX_REWIND;
  if (words.length === 0 || !words.every((word) => word === "auto" || isCount(word))) {
    settings.refuse(
      "rewind",
      "is not auto or a whole number in range",
      `Use auto or a number from 0 to ${MAX_REWIND}. A comma separates the values of a list.`,
    );
  }
  return [...new Set(words)].map((word) => (word === "auto" ? word : Number(word)));
}

/** kubectl's other names for the kinds that the drill itself writes after the restore. */
const KIND_ALIASES = new Map<string, TouchKind>([
  ...["machine", "machines.machine.openshift.io"].map((name) => [name, "machines"] as const),
  ...["node", "no"].map((name) => [name, "nodes"] as const),
  ...["csr", "certificatesigningrequest", "certificatesigningrequests"].map((name) => [name, "csrs"] as const),
]);

const pathsIn = (settings: Settings, flag: "touch" | "pin"): string[] =>
  settings.all(flag).flatMap(
    (value) =>
      value
        .toLowerCase()
        .replace(/\s*\/\s*/g, "/")
        .match(/[^\s,]+/g) ?? [],
  );

/** Whether another resource exists is for preflight to say. */
function readTouch(settings: Settings): string[] {
  if (!settings.has("touch")) return ["machines", "nodes"];
  const words = [...new Set(pathsIn(settings, "touch").map((word) => KIND_ALIASES.get(word) ?? word))];
  if (words.length === 0 || !words.every((word) => /^[a-z0-9][a-z0-9.-]*(\/[a-z0-9][\w.:-]*){0,2}$/.test(word))) {
    settings.refuse(
      "touch",
      "names no resource",
      "Write <resource>, with /<name> or /<namespace>/<name> for one object.",
    );
  }
  if (words.includes("none") && words.length > 1) settings.refuse("touch", "mixes none with kinds", "Give either.");
  const others = words.filter((word) => word !== "none" && !isTouchKind(word));
  return [...TOUCH_KINDS.filter((kind) => words.includes(kind)), ...others.sort()];
}

function readPin(settings: Settings): Pick<Plan, "pin"> {
  if (!settings.has("pin")) return {};
  const pin = [...new Set(pathsIn(settings, "pin"))].sort();
  if (pin.length > 0 && pin.every((word) => /^[a-z0-9-]+\/[a-z0-9][a-z0-9.-]*$/.test(word))) return { pin };
  return settings.refuse("pin", "names no Deployment", "Write it as <namespace>/<deployment>.");
}

function readCsrApprover(settings: Settings): string | undefined {
  const name = settings.text("csr-approver")?.toLowerCase().replace(/\s+/g, "");
  if (name === undefined || /^(wmco|machine-approver|[a-z0-9-]+(\/[a-z0-9][a-z0-9.-]*){1,2})$/.test(name)) return name;
  if (name === "windows-machine-config-operator") return "wmco";
  return settings.refuse(
    "csr-approver",
    "names no approver",
    "Use wmco, machine-approver, or <namespace>/<deployment> with /<container> if it has several.",
  );
}
