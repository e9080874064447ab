import { existsSync, statSync } from "node:fs";
import {
  isTouchKind,
  KILLS,
  MAX_REWIND,
  TOUCH_KINDS,
  type OutagePlan,
  type TouchKind,
} from "../../cluster/outage-plan.js";
import { pathsIn } from "../../config/common-options.js";
import type { Plan } from "../../config/plan.js";
import type { Settings } from "../../config/settings.js";
import { absolutePath } from "../../support/absolute-path.js";
import { quote } from "../../support/shell.js";

export function readRewinds(settings: Settings): OutagePlan["rewind"][] {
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

/** Whether another resource exists is for preflight to say. */
export function readTouch(settings: Settings): string[] {
  if (!settings.has("touch")) return settings.has("pin") ? ["auto"] : ["machines", "nodes"];
  const words = [...new Set(pathsIn(settings, "touch").map((word) => KIND_ALIASES.get(word) ?? word))];
  if (words.length === 0 || !words.every((word) => /^[a-z0-9][a-z0-9.-]*(\/[a-z0-9][\w.:-]*){0,2}$/.test(word))) {
    settings.refuse(
      "touch",
      "names no resource",
      "Write <resource>, with /<name> or /<namespace>/<name> for one object.",
    );
  }
  if (words.includes("none") && words.length > 1) settings.refuse("touch", "mixes none with kinds", "Give either.");
  const others = words.filter((word) => word !== "none" && word !== "auto" && !isTouchKind(word));
  return [...["auto", ...TOUCH_KINDS].filter((kind) => words.includes(kind)), ...others.sort()];
}

export function readCommand(settings: Settings, flag: string, { kill }: Plan): string | undefined {
  const text = settings.text(flag);
  if (text !== undefined && !settings.choices("kill", KILLS)?.includes("command"))
    settings.refuse(flag, "is for --kill command", "Add that, or leave this out.");
  if (kill !== "command") return undefined;
  if (!settings.has("kill-command"))
    settings.refuse("kill", "needs a program that stops a host", "Add --kill-command.");
  // A program's path may hold spaces, and `recover` may run in another folder.
  const path = absolutePath(text ?? "");
  if (!text?.includes("/") || !existsSync(path)) return text;
  if (statSync(path).isFile() && statSync(path).mode & 0o111) return quote(path);
  return settings.refuse(flag, "is not an executable file", "Name the program, and run chmod +x on it.");
}
