import { option } from "./option.js";
import type { Settings } from "./settings.js";

export const pathsIn = (settings: Settings, flag: string): string[] =>
  settings.all(flag).flatMap(
    (value) =>
      value
        .toLowerCase()
        .replace(/\s*\/\s*/g, "/")
        .match(/[^\s,]+/g) ?? [],
  );

export const victim = option.text("victim", {
  value: "node",
  help: "the Node that the suite acts on. Default: chosen by the seed",
  read: (settings) => settings.text("victim")?.toLowerCase(),
  namesPartOfCluster: true,
});

export function readPins(settings: Settings): string[] | undefined {
  if (!settings.has("pin")) return undefined;
  const names = [...new Set(pathsIn(settings, "pin"))].sort();
  if (
    names.length > 0 &&
    names.every((word) => /^[a-z0-9-]+(\/(deployment|statefulset|daemonset))?\/[a-z0-9][a-z0-9.-]*$/.test(word))
  )
    return names;
  return settings.refuse("pin", "names no workload", "Write it as <namespace>/<name>, or as in shop/statefulset/db.");
}

export const pin = option.custom<string[]>("pin", {
  value: "list",
  help: "your own Deployments, StatefulSets or DaemonSets to test, as namespace/name or namespace/kind/name",
  read: readPins,
  title: (names) => names.join("+"),
  simpler: () => [],
});

export const strictWatches = option.switch("strict-watches", {
  help: "fail on any stale watch, even one that broke nothing; with --pin, only on those of the pinned workloads",
  ofRun: true,
});
