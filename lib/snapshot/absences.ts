// Whether an object that a snapshot lacks was absent from the cluster too.

import { APPROVER, MACHINE_NAMESPACE } from "../objects/names.js";
import { nameOf } from "../objects/read.js";
import { minutes } from "../support/duration.js";
import type { ObjectFiles } from "./collection.js";
import { KINDS, MACHINE_ANNOTATION, MAIN_KINDS } from "./kinds.js";
import type { KindName, Objects, Snapshot } from "./snapshot.js";

/** After this long, a CSR that was approved may have been swept away. */
export const CSR_KEPT_MS = minutes(60);

/** What must-gather-clean and troubleshoot.sh put in place of an address or a domain. */
const PLACEHOLDER = /x-ipv[46]-\d+-x|xxx[.-]xxx|xxxx:xxxx|domain\d{10}|obfuscated|\*\*\*HIDDEN/;

export const isObfuscated = (text: string): boolean => PLACEHOLDER.test(text);

export function obfuscationOf({ nodes = [], machines = [] }: Objects): Snapshot["obfuscated"] {
  const replaced = [...nodes, ...machines]
    .flatMap((host) => [{ type: "name", address: nameOf(host) }, ...(host.status?.addresses ?? [])])
    .filter(({ address }) => isObfuscated(address));
  if (replaced.length === 0) return undefined;
  return replaced.every(({ type }) => type === "InternalIP" || type === "ExternalIP") ? "addresses" : "names";
}

/** Sets which kinds are empty, `incomplete` and `unlisted`. */
export function settleAbsences(snapshot: Snapshot, files: ObjectFiles, wasCleaned: boolean): void {
  const { drill, incomplete } = snapshot;
  const doubt = (kind: KindName): unknown => incomplete.includes(kind) || incomplete.push(kind);
  // Insights leaves out every CSR that has a certificate.
  const isInsights = files.some(({ layout }) => layout === "insights");
  if (isInsights && !files.some(({ kind, layout }) => kind === "csrs" && layout !== "insights")) doubt("csrs");
  if (!drill && files.some(({ layout }) => layout === "inspect"))
    inferEmptyKinds(snapshot, wasCleaned || snapshot.obfuscated !== undefined);

  for (const [kind, referrer] of drill ? [] : referrers(snapshot)) {
    if (referrer === undefined || snapshot[kind]?.length !== 0 || incomplete.includes(kind)) continue;
    doubt(kind);
    snapshot.warnings.push(`the snapshot has no ${KINDS[kind].kind} objects, although ${referrer}`);
  }
  snapshot.unlisted = [...MAIN_KINDS, "pods" as const].filter((kind) => isUnlisted(kind, snapshot, files));
}

/** `oc adm inspect` leaves no folder for a kind without objects, but it shows where it looked. */
function inferEmptyKinds(snapshot: Snapshot, wasCleaned: boolean): void {
  const inspected = (namespace: string): boolean => snapshot.namespaces?.some((n) => nameOf(n) === namespace) ?? false;
  const nodesNameMachines = snapshot.nodes?.some((node) => node.metadata.annotations?.[MACHINE_ANNOTATION]) ?? true;
  const unread = (kind: KindName): boolean => snapshot.incomplete.includes(kind);
  if (inspected(MACHINE_NAMESPACE) && !nodesNameMachines && !unread("machines")) snapshot.machines ??= [];

  // CSRs are collected as related objects of the approver's operator, along with its namespace.
  // must-gather-clean removes them unless it is told not to.
  const hasOperator = snapshot.clusterOperators?.some((operator) => nameOf(operator) === APPROVER.deployment);
  if (hasOperator && inspected(APPROVER.namespace) && !unread("csrs") && !wasCleaned) snapshot.csrs ??= [];
}

/** For each kind, something that names one of its objects. */
function referrers({ nodes, machines, approverLogs, capturedAtMs }: Snapshot): [KindName, string | undefined][] {
  const node = nodes?.find(({ metadata }) => metadata.annotations?.[MACHINE_ANNOTATION]);
  const machine = machines?.find(({ status }) => status?.nodeRef);
  const log = approverLogs.find(({ instance }) => instance === "current");
  const [csr] =
    approverLogs
      .flatMap(({ csrs }) => [...csrs])
      .find(
        ([, { mention, refusal, approval }]) =>
          (refusal ?? approval) && capturedAtMs - (mention.atMs ?? 0) < CSR_KEPT_MS,
      ) ?? [];
  return [
    ["machines", node && `Node ${nameOf(node)} names its Machine`],
    ["nodes", machine && `Machine ${nameOf(machine)} names its Node`],
    ["pods", log && `it has the log of ${log.pod}`],
    ["csrs", csr && `the approver's log names ${csr} within the last hour`],
  ];
}

/** `gather` writes one file for each object, and the names of all in its sample of the watch cache. */
function isUnlisted(kind: KindName, snapshot: Snapshot, files: ObjectFiles): boolean {
  const objects: { metadata: { name: string } }[] | undefined = snapshot[kind];
  if (!objects || files.some((file) => file.kind === kind && file.listed)) return false;
  const sample = snapshot.cacheSamples.find(({ resource }) => resource === KINDS[kind].plural);
  if (!sample) return true;
  const [found, later] = [objects, sample.consistentAfter.items].map((all) => new Set(all.map(nameOf)));
  return sample.consistent.items.map(nameOf).some((name) => later?.has(name) && !found?.has(name));
}
