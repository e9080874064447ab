// What a restore lost. An object that its owner deleted or made anew, at any time, is not that.

import { outcomeOf, unknown, type Check } from "../../../checks/check.js";
import { gapsIn, hasAll, listed, subjectOf } from "../../../checks/facts.js";
import { isDeleting } from "../../../objects/read.js";
import type { KindName, Snapshot, Stored } from "../../../snapshot/snapshot.js";
import type { AfterRestore } from "./restore-checks.js";

const WORKLOADS: KindName[] = ["namespaces", "deployments", "services", "statefulSets", "daemonSets"];

interface Departure {
  subject: string;
  fate: string;
  by: "restore" | "owner" | "either";
}

export const nothingElseLost: Check<AfterRestore> = {
  id: "nothing-else-lost",
  promise: "the restore lost no other Node, Machine, Namespace, workload or Service",
  judge({ after, before }) {
    if (!before) return unknown("there is no earlier snapshot");
    if (!after.drill?.victims) return unknown("drill.json names no victims");
    const departures = departuresOf(before, after);
    const sawBy = (wanted: Departure["by"]): string[] =>
      departures.filter(({ by }) => by === wanted).map(({ subject, fate }) => `${subject} ${fate}`);
    const kinds = kindsIn(before, after);
    return outcomeOf(sawBy("restore"), [
      ...sawBy("either").map((saw) => `${saw}, and nothing shows whether the restore or its owner did that`),
      ...gapsIn(before, ...kinds).map((gap) => `before: ${gap}`),
      ...gapsIn(after, ...kinds).map((gap) => `after: ${gap}`),
    ]);
  },
};

export function deletionWarnings(before: Snapshot, after: Snapshot): string[] {
  const subjects = departuresOf(before, after).flatMap(({ subject, by }) => (by === "owner" ? subject : []));
  return subjects.length > 0 ? [`deleted during the drill, but not by the restore: ${listed(subjects)}`] : [];
}

function kindsIn(before: Snapshot, { drill }: Snapshot): KindName[] {
  const hasMachines = drill?.victims?.some(({ machineUid }) => machineUid) || Boolean(before.machines?.length);
  return ["nodes", ...(hasMachines ? (["machines"] as const) : []), ...WORKLOADS];
}

function departuresOf(before: Snapshot, after: Snapshot): Departure[] {
  const meantToGo = new Set(after.drill?.victims?.flatMap(({ nodeUid, machineUid }) => [nodeUid, machineUid]));
  return kindsIn(before, after).flatMap((kind) => {
    const now = new Map<string, Stored>(after[kind]?.map((object) => [subjectOf(kind, object), object]));
    return (before[kind] ?? []).flatMap((object) => {
      const { uid = "" } = object.metadata;
      if (isDeleting(object) || meantToGo.has(uid)) return [];
      const subject = subjectOf(kind, object);
      const present = now.get(subject);
      const fate = present ? fateOf(kind, object, present) : hasAll(after, kind) && "is gone";
      return fate ? { subject, fate, by: whoRemoved(uid, after) } : [];
    });
  });
}

function fateOf(kind: KindName, { metadata }: Stored, present: Stored): string | false {
  if (present.metadata.uid === metadata.uid) return isDeleting(present) && "is being deleted";
  // Operators make their objects anew: OLM does so with a Service whenever its Deployment is unavailable.
  const isOperated = WORKLOADS.includes(kind) && Boolean(metadata.ownerReferences?.length);
  return !isOperated && "was replaced by another of that name";
}

function whoRemoved(uid: string, { drill }: Snapshot): Departure["by"] {
  if (!drill?.inventory) return "restore";
  const { missingUids } = drill.inventory;
  if (!missingUids) return "either";
  if (!missingUids.includes(uid)) return "owner";
  // This restore also keeps the deletions between the drill's last look and the loss of quorum.
  return drill.restore?.effect === "quorum" ? "either" : "restore";
}
