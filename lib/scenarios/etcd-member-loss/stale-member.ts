import { hexId, judgeMember, MEMBER_LIST_FILE, type Member } from "../../checks/etcd-members.js";
import { quoted } from "../../checks/facts.js";
import { isRecent, latestLogs, talliesOf } from "../../checks/logged.js";
import { HARMLESS, type Recogniser, type Sighting } from "../../checks/recogniser.js";
import type { Citation } from "../../checks/types.js";
import { RUN_BREAKS_AFTER_MS } from "../../snapshot/sign-log.js";
import type { EtcdInfo, SignLog, Snapshot, Tally } from "../../snapshot/snapshot.js";
import { formatDuration, minutes } from "../../support/duration.js";

/** The fixed etcd-manager logs the same lines for the minute that it waits, and while it takes a backup. */
const STUCK_AFTER_MS = minutes(3);
/** As many cycles as it makes in that time, for a manager with a shorter cycle. */
const STUCK_AFTER_CYCLES = 19;

export const staleMember: Recogniser = {
  cause: "stale-etcd-member",
  id: "etcd-members-rejoin",
  promise: "no host is kept out of etcd by its own old member",
  sightings: (snapshot) => [
    ...latestLogs(snapshot).flatMap((log) =>
      talliesOf(log, "etcd-manager-stuck").map((stuck) => stuckManager(log, stuck, snapshot)),
    ),
    ...snapshot.signLogs.flatMap((log) =>
      talliesOf(log, "etcd-empty-start").map((exit) => emptyStart(log, exit, snapshot)),
    ),
  ],
};

function stuckManager(log: SignLog, { runStart, runCount, last }: Tally, snapshot: Snapshot): Sighting {
  const lastedMs = (last.atMs ?? 0) - (runStart.atMs ?? Infinity);
  const hasMovedOn = (log.endsAtMs ?? 0) - (last.atMs ?? 0) > RUN_BREAKS_AFTER_MS;
  const isEarly = lastedMs < STUCK_AFTER_MS && runCount < STUCK_AFTER_CYCLES;
  if (isEarly || hasMovedOn || !isRecent(last, snapshot)) return HARMLESS;

  const [unreachable] = talliesOf(log, "etcd-member-unreachable").sort((a, b) => b.last.line - a.last.line);
  const id = unreachable?.subject;
  const member = snapshot.etcd.members?.find((one) => hasId(one, id));
  const wasRemoved = id !== undefined && !member && listsClusterOf(log, snapshot.etcd);
  if (wasRemoved || (member && judgeMember(member, snapshot.etcd).status === "pass")) return HARMLESS;
  return {
    is: "ongoing",
    saw: `etcd-manager has had an unhealthy member and an idle peer for ${formatDuration(lastedMs)}, and replaces nothing`,
    subjects: id ? [`etcd-member/${hexId(member?.id ?? id)}`] : [],
    evidence: [runStart, last, ...(unreachable ? [unreachable.last] : [])].map(quoted),
  };
}

/** kops runs two etcd clusters, and `etcd_info/` describes one. */
function listsClusterOf({ pod, container }: SignLog, { members = [] }: EtcdInfo): boolean {
  const isEvents = (name = ""): boolean => /^etcd(-manager)?-events\b/.test(name);
  return members.length > 0 && members.some(({ name }) => isEvents(name)) === isEvents(pod || container);
}

function emptyStart(log: SignLog, exit: Tally, snapshot: Snapshot): Sighting {
  const { etcd } = snapshot;
  if (!isRecent(exit.last, snapshot)) return HARMLESS;
  const saw = `etcd in ${log.pod || log.file} exits, since it has lost the data of a member that is still listed`;
  if (!etcd.members) {
    // The line is fatal, so a log that goes on after it is of a later process or of a manager.
    const isLatest = log.instance === "current" && (log.endsAtMs ?? 0) - (exit.last.atMs ?? 0) <= RUN_BREAKS_AFTER_MS;
    const subjects = exit.subject ? [`etcd-member/${exit.subject}`] : [];
    return isLatest ? { is: "ongoing", saw, subjects, evidence: [quoted(exit.last)] } : HARMLESS;
  }
  const member = etcd.members.find((one) => isAbout(one, log, exit));
  if (!member || judgeMember(member, etcd).status !== "fail") return HARMLESS;
  const evidence = [describeStaleMember(member, etcd), quoted(exit.last)];
  return { is: "ongoing", saw, subjects: [`etcd-member/${hexId(member.id)}`], evidence };
}

/** etcd logs an ID in hexadecimal, and etcd-manager in decimal. */
function hasId({ id }: Member, logged: string | undefined): boolean {
  return logged === id || logged === hexId(id);
}

function isAbout(member: Member, log: SignLog, { subject }: Tally): boolean {
  return subject ? hasId(member, subject) : log.pod === `etcd-${member.name}`;
}

export function describeStaleMember(member: Member, etcd: EtcdInfo): Citation {
  const text = `${hexId(member.id)} is still listed, and ${judgeMember(member, etcd).saw.join("; ")}`;
  return { file: MEMBER_LIST_FILE, line: 1, text };
}

/** What the logs say about a member that is known to be stale. */
export function staleMemberLines(member: Member, snapshot: Snapshot): Citation[] {
  return latestLogs(snapshot).flatMap((log) => {
    const about = talliesOf(log, "etcd-member-unreachable", "etcd-empty-start").filter((one) =>
      isAbout(member, log, one),
    );
    const stuck = about.length > 0 ? talliesOf(log, "etcd-manager-stuck") : [];
    return [...about, ...stuck].map(({ last }) => quoted(last));
  });
}
