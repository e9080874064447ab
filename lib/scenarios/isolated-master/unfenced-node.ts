import { createdMs, evidenceOf, hasAll, quoted } from "../../checks/facts.js";
import { isRecent, lastLineOf, latestLogs, podSubject } from "../../checks/logged.js";
import { HARMLESS, type Recogniser, type Sighting } from "../../checks/recogniser.js";
import type { Citation } from "../../checks/types.js";
import { REMEDIATION } from "../../objects/names.js";
import { containerStatusOf } from "../../objects/read.js";
import type { KubeObject } from "../../objects/types.js";
import type { SignLog, Snapshot } from "../../snapshot/snapshot.js";
import { parseTime } from "../../snapshot/times.js";

type IgnoredVerdict = NonNullable<SignLog["ignoredVerdict"]>;

export const unfencedNode: Recogniser = {
  cause: "unfenced-node",
  id: "unhealthy-nodes-reboot",
  promise: "no node stays up after its peers have told it that it is unhealthy",
  sightings: (snapshot) =>
    latestLogs(snapshot).flatMap((log) => (log.ignoredVerdict ? sightingOf(log, log.ignoredVerdict, snapshot) : [])),
};

export function ignoredVerdictLines(log: SignLog | undefined): Citation[] {
  return log?.ignoredVerdict ? [log.ignoredVerdict.answer, log.ignoredVerdict.ignored].map(quoted) : [];
}

const markedNodeOf = ({ metadata }: KubeObject): string =>
  metadata.annotations?.[REMEDIATION.nodeAnnotation] ?? metadata.name;

function sightingOf(log: SignLog, { cycles, ignored }: IgnoredVerdict, snapshot: Snapshot): Sighting {
  const pod = snapshot.agentPods?.find(
    ({ metadata }) => metadata.namespace === log.namespace && metadata.name === log.pod,
  );
  const agent = pod && containerStatusOf(pod, REMEDIATION.container);
  const ignoredMs = ignored.atMs ?? snapshot.capturedAtMs;
  const hasRestarted = (parseTime(agent?.state?.running?.startedAt) ?? 0) > ignoredMs;
  const wasReplaced = log.instance === "followed" && !pod && hasAll(snapshot, "agentPods");
  const hasMovedOn = lastLineOf(log, "agent-stays-up", "agent-reboots", "ordinary-reboot")?.line !== ignored.line;
  if (hasRestarted || wasReplaced || hasMovedOn || !isRecent(ignored, snapshot)) return HARMLESS;

  const node = pod?.spec?.nodeName;
  const marks = (snapshot.remediations ?? []).filter((one) => createdMs(one) <= ignoredMs);
  const mark = node ? marks.find((one) => markedNodeOf(one) === node) : marks.length === 1 ? marks[0] : undefined;
  if (hasAll(snapshot, "remediations") && (node ? !mark : marks.length === 0)) return HARMLESS;

  const assumedAt = mark?.status?.timeAssumedRebooted;
  const isOverdue = (parseTime(assumedAt) ?? Infinity) < snapshot.capturedAtMs;
  // A peer that has not yet seen the remediation outweighs the others, for one cycle.
  if (cycles < 2 && !isOverdue) return HARMLESS;
  const name = node ?? (mark && markedNodeOf(mark));
  return {
    is: "ongoing",
    saw: `${name ? `Node ${name}` : `the node of ${log.pod}`} stays up, though its peers tell it that it is unhealthy`,
    subjects: [...(name ? [`node/${name}`] : []), podSubject(log)],
    evidence: [
      ...ignoredVerdictLines(log),
      ...(mark && assumedAt ? [evidenceOf(mark, `the cluster takes it as rebooted from ${assumedAt}`)] : []),
    ],
  };
}
