import { isAgentPod } from "./components.js";
import { KIND_NAMES, kindNameOf, KINDS } from "./kinds.js";
import type { ApproverLog, KindName, LogOrigin } from "./snapshot.js";

export type Layout = "inspect" | "gather-extra" | "insights";

export interface PodLog extends LogOrigin {
  instance: ApproverLog["instance"];
}

export type Content =
  /** `name` is set for a file that holds one object. */
  | { type: "objects"; layout: Layout; kind: KindName; name?: string }
  | ({ type: "pod-log" } & PodLog)
  | ({ type: "component-log" } & LogOrigin)
  | { type: "etcd"; part: string }
  | { type: "cache-sample" | "resources"; resource: string }
  | { type: "audit-log" | "drill" | "timestamp" | "insights-index" | "not-served" | "unfinished" };

/** Lists the resources that the gatherer asked for and the cluster does not have. */
export const NOT_SERVED_FILE = "not-served.json";

/** Is there from the first write of a snapshot until the last has succeeded. */
export const UNFINISHED_FILE = "gather-unfinished";

/** Where a drill saves the resources that it was told of, one List each. */
export const RESOURCES_FOLDER = "drill-resources";

/** Where a drill saves the log of the component under test, relative to the snapshot's root. */
export function followedLogFile(namespace: string, pod: string, container: string): string {
  return `followed-logs/${[namespace, pod, container].map((name) => name.replace(/[/\\\0_]/g, "-")).join("_")}.log`;
}

type Rule = [pattern: RegExp, content: (...groups: string[]) => Content | undefined];

const INSIGHTS_KINDS = new Map<string, KindName>([
  ["config/node", "nodes"],
  ["config/machines", "machines"],
  ["config/certificatesigningrequests", "csrs"],
  ["config/clusteroperator", "clusterOperators"],
  ["config/controlplanemachinesets", "controlPlaneMachineSets"],
  ["config/version", "clusterVersions"],
  ["config/infrastructure", "infrastructures"],
  ["machinesets", "machineSets"],
]);

/** Each pattern matches the end of a path, from the snapshot's root on. The first that gives a content wins. */
const RULES: Rule[] = [
  rule("cluster-scoped-resources/(*)/(*?)(?:/(*))?\\.(?:ya?ml|json)", (group, plural, name) =>
    inspected(undefined, group, plural, name),
  ),
  rule("namespaces/(*)/pods/(*)/\\2\\.ya?ml", (namespace, pod) =>
    isAgentPod(pod)
      ? { type: "objects", layout: "inspect", kind: "agentPods", name: pod }
      : inspected(namespace, "core", "pods", pod),
  ),
  rule("namespaces/(*)/\\1\\.ya?ml", (name) => inspected(undefined, "core", "namespaces", name)),
  rule("namespaces/(*)/(*)/(*?)(?:/(*))?\\.(?:ya?ml|json)", inspected),
  rule("namespaces/(*)/pods/(*)/(*)/\\3/logs/(current|previous|rotated)(?:(?:\\.insecure)?\\.log|/*)", podLog),
  rule("pods/([^/_]+)_([^/_]+)_([^/_]+?)(?:_(previous))?\\.log", podLog),
  rule("followed-logs/([^/_]+)_([^/_]+)_([^/_]+)\\.log", (namespace, pod, container) =>
    componentLog(namespace, pod, container, "followed"),
  ),
  rule("(etcd|etcd-events)\\.log", (container) => componentLog("", "", container, "current")),
  rule("audit_logs/(?:kube-apiserver/)?(*\\.log)", (name) =>
    name.includes("termination") ? undefined : { type: "audit-log" },
  ),
  rule("etcd_info/(alarm_list|member_list|endpoint_status|endpoint_health|endpoint_hashkv)\\.json", (part) => ({
    type: "etcd",
    part,
  })),
  rule("watch-cache/(*)\\.json", (resource) => ({ type: "cache-sample", resource })),
  rule(`${RESOURCES_FOLDER}/(*)\\.json`, (resource) => ({ type: "resources", resource })),
  rule("drill\\.json", () => ({ type: "drill" })),
  rule(NOT_SERVED_FILE.replace(".", "\\."), () => ({ type: "not-served" })),
  rule(UNFINISHED_FILE, () => ({ type: "unfinished" })),
  rule("timestamp", () => ({ type: "timestamp" })),
  rule("insights-operator/gathers\\.json", () => ({ type: "insights-index" })),
  rule("(config/(?:node|certificatesigningrequests|clusteroperator))/(*)\\.json", insights),
  rule("(config/(?:machines|controlplanemachinesets)|machinesets)/*/(*)\\.json", insights),
  rule("(config/(?:version|infrastructure))\\.json", insights),
  rule("([a-z]+)\\.json", gatherExtra),
];

/** What a file holds and which root it belongs to, or nothing if no check needs it. */
export function classify(path: string): { root: string; content: Content } | undefined {
  // macOS adds the first two to archives. The third is a must-gather of its own inside gather-extra.
  if (/(^|\/)(__MACOSX\/|\._|network\/multus_logs\/)/.test(path)) return undefined;
  const plain = path.replace(/\.gz$/, "");
  for (const [pattern, contentOf] of RULES) {
    const match = pattern.exec(plain);
    const content = match && contentOf(...match.slice(1));
    if (content) return { root: plain.slice(0, match.index), content };
  }
  return undefined;
}

/** In `pattern`, `*` stands for one name. */
function rule(pattern: string, content: Rule[1]): Rule {
  return [new RegExp(`(?<=^|/)${pattern.replaceAll("*", "[^/]+")}$`), content];
}

function inspected(namespace: string | undefined, group: string, plural: string, name?: string): Content | undefined {
  const kind = kindNameOf(group === "core" ? "" : group, plural);
  if (!kind || (KINDS[kind].namespace ?? namespace) !== namespace) return undefined;
  return { type: "objects", layout: "inspect", kind, name };
}

function insights(folder: string, name?: string): Content | undefined {
  const kind = INSIGHTS_KINDS.get(folder);
  return kind && { type: "objects", layout: "insights", kind, name };
}

function gatherExtra(name: string): Content | undefined {
  const plural = { csr: KINDS.csrs.plural, clusterversion: KINDS.clusterVersions.plural }[name] ?? name;
  const kind = KIND_NAMES.find((kindName) => KINDS[kindName].plural === plural);
  return kind && { type: "objects", layout: "gather-extra", kind };
}

function podLog(namespace: string, pod: string, container: string, instance = "current"): Content {
  return { type: "pod-log", namespace, pod, container, instance: instance as PodLog["instance"] };
}

function componentLog(namespace: string, pod: string, container: string, instance: LogOrigin["instance"]): Content {
  return { type: "component-log", namespace, pod, container, instance };
}
