import { APPROVER } from "../objects/names.js";
import { isAgentPod } from "./components.js";
import { isSystemPod, kindNameOf, KINDS, MAIN_KINDS, SYSTEM_NAMESPACES } from "./kinds.js";
import type { ApproverLog, KindName, LogOrigin } from "./snapshot.js";

/** In a `loose` folder, such as Prow's `gather-extra`, only a file's content says for sure what it holds. */
export type Layout = "inspect" | "loose" | "insights";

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
  | { type: "audit-log" | "drill" | "timestamp" | "insights-index" | "not-served" | "unfinished" }
  | { type: "loose" | "dumped-logs" | "archive" | "kubelet-certificate" | "cleaned" };

/** Lists the resources that the gatherer asked for and the cluster does not have. */
export const NOT_SERVED_FILE = "not-served.json";

/** Is there from the first write of a snapshot until the last has succeeded. */
export const UNFINISHED_FILE = "gather-unfinished";

/** Where a drill saves the resources that it was told of, one List each. */
export const RESOURCES_FOLDER = "drill-resources";

/** Where `gather` notes when the client certificate of each silent kubelet expires. */
export const KUBELET_CERTIFICATES_FOLDER = "kubelet-certificates";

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
  rule("namespaces/(*)/pods/(*)/\\2\\.ya?ml", (namespace, pod) => inspected(namespace, "core", "pods", pod)),
  rule("namespaces/(*)/\\1\\.ya?ml", (name) => inspected(undefined, "core", "namespaces", name)),
  rule("namespaces/(*)/(*)/(*?)(?:/(*))?\\.(?:ya?ml|json)", inspected),
  rule("namespaces/(*)/pods/(*)/(*)/\\3/logs/(current|previous|rotated)(?:(?:\\.insecure)?\\.log|/*)", podLog),
  rule("pods/([^/_]+)_([^/_]+)_([^/_]+?)(?:_(previous))?\\.log", podLog),
  rule("cluster-resources/pods/logs/(*)/(*)/(*?)(?:-(previous))?(?<!-logs-errors)\\.log", podLog),
  rule("(*)/(*)/logs\\.txt", (namespace, pod) =>
    namespace === APPROVER.namespace || isSystemPod(pod) || isAgentPod(pod) ? { type: "dumped-logs" } : undefined,
  ),
  rule("followed-logs/([^/_]+)_([^/_]+)_([^/_]+)\\.log", (namespace, pod, container) =>
    componentLog(namespace, pod, container, "followed"),
  ),
  rule("(etcd|etcd-events)\\.log", (container) => componentLog("", "", container, "current")),
  rule("audit_logs/(?:kube-apiserver/)?(*\\.log)", (name) =>
    name.includes("termination") ? undefined : { type: "audit-log" },
  ),
  rule(
    "(?:etcd_info/)?(?:etcd(?:ctl)?[-_])?((?:alarm|member)[-_]list|endpoint[-_](?:status|health|hashkv))\\.json",
    (part) => ({ type: "etcd", part: part.toLowerCase().replace("-", "_") }),
  ),
  rule(`${KUBELET_CERTIFICATES_FOLDER}/*\\.json`, () => ({ type: "kubelet-certificate" })),
  rule("watch-cache/(*)\\.json", (resource) => ({ type: "cache-sample", resource })),
  rule(`${RESOURCES_FOLDER}/(*)\\.json`, (resource) => ({ type: "resources", resource })),
  rule("drill\\.json", () => ({ type: "drill" })),
  rule(NOT_SERVED_FILE.replace(".", "\\."), () => ({ type: "not-served" })),
  rule(UNFINISHED_FILE, () => ({ type: "unfinished" })),
  // must-gather-clean leaves it.
  rule("watermark\\.txt", () => ({ type: "cleaned" })),
  rule("timestamp", () => ({ type: "timestamp" })),
  rule("insights-operator/gathers\\.json", () => ({ type: "insights-index" })),
  rule("(config/(?:node|certificatesigningrequests|clusteroperator))/(*)\\.json", insights),
  rule("(config/(?:machines|controlplanemachinesets)|machinesets)/*/(*)\\.json", insights),
  rule("(config/(?:version|infrastructure))\\.json", insights),
  rule("(?:cluster-scoped-resources|namespaces/*)/(*)/(*)/*", (group, plural) => {
    const content = inspected(undefined, group, plural);
    return content?.type === "objects" && MAIN_KINDS.includes(content.kind) ? { type: "loose" } : undefined;
  }),
];

/** `oc adm inspect` names every file after what it holds, so no other needs to be opened. */
const INSPECTED = /(^|\/)(cluster-scoped-resources|namespaces\/[^/]+\/[^/]+)\//;
const ARCHIVE = /\.(tar|tgz|zip)$/i;
/** As `oc logs` was saved by hand. */
const APPROVER_LOG = /^(?!.*(capi|proxy|errors|csr-approver)).*approver.*\.(log|txt)$/i;

/** What a file holds and which root it belongs to, or nothing if no check needs it. */
export function classify(path: string): { root: string; content: Content } | undefined {
  // macOS adds the first two to archives. The third is a must-gather of its own inside gather-extra.
  if (/(^|\/)(__MACOSX\/|\._|network\/multus_logs\/)/.test(path)) return undefined;
  const plain = path.replace(/\.(gz|xz|zst|bz2)$/i, "");
  for (const [pattern, contentOf] of RULES) {
    const match = pattern.exec(plain);
    const content = match && contentOf(...match.slice(1));
    if (content) return { root: plain.slice(0, match.index), content };
  }
  if (INSPECTED.test(plain)) return undefined;
  const root = plain.slice(0, plain.lastIndexOf("/") + 1);
  const name = plain.slice(root.length);
  if (APPROVER_LOG.test(name)) return { root, content: podLog(APPROVER.namespace, name, APPROVER.container) };
  return { root, content: { type: ARCHIVE.test(name) ? "archive" : "loose" } };
}

/** In `pattern`, `*` stands for one name. */
function rule(pattern: string, content: Rule[1]): Rule {
  return [new RegExp(`(?<=^|/)${pattern.replaceAll("*", "[^/]+")}$`, "i"), content];
}

function inspected(namespace: string | undefined, group: string, plural: string, name?: string): Content | undefined {
  const kind =
    group === "core" && plural === "pods"
      ? podKind(namespace, name)
      : kindNameOf(group === "core" ? "" : group, plural.toLowerCase());
  if (!kind || (KINDS[kind].namespace ?? namespace) !== namespace) return undefined;
  return { type: "objects", layout: "inspect", kind, name };
}

function podKind(namespace = "", pod?: string): KindName {
  if (pod !== undefined && isAgentPod(pod)) return "agentPods";
  return (pod === undefined ? SYSTEM_NAMESPACES.includes(namespace) : isSystemPod(pod)) ? "systemPods" : "pods";
}

function insights(folder: string, name?: string): Content | undefined {
  const kind = INSIGHTS_KINDS.get(folder);
  return kind && { type: "objects", layout: "insights", kind, name };
}

function podLog(namespace: string, pod: string, container: string, instance = "current"): Content {
  return { type: "pod-log", namespace, pod, container, instance: instance as PodLog["instance"] };
}

function componentLog(namespace: string, pod: string, container: string, instance: LogOrigin["instance"]): Content {
  return { type: "component-log", namespace, pod, container, instance };
}
