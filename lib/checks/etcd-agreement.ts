// Whether etcd's members are one cluster with the same data. They are asked in turn, so they never agree exactly.

import type { EtcdInfo, EtcdStatus } from "../snapshot/snapshot.js";
import { groupBy } from "../support/group-by.js";
import { hexId, memberName, memberSubject, type EtcdFault, type EtcdReading, type Member } from "./etcd-members.js";

/** A member reads its revision and its applied index a moment apart, and may apply entries in between. */
const SLACK = { idle: 5, busy: 100 };
/** etcd itself refuses writes through a member that has this many entries left to apply. */
const MOST_LAG = 5000;

type Answer = Pick<EtcdStatus, "endpoint" | "memberId">;

const nameOf = ({ memberId, endpoint }: Answer, etcd: EtcdInfo): string =>
  memberId ? memberName(memberId, etcd) : endpoint;
const isFrom = ({ id, clientUrls }: Member, { memberId, endpoint }: Answer): boolean =>
  memberId ? memberId === id : clientUrls.includes(endpoint);

/** Names the members that are outvoted, or all if none has a majority. */
function diverged<T extends Answer>(text: string, camps: Iterable<T[]>, file: string | undefined): EtcdFault {
  const [largest = [], ...others] = [...camps].sort((a, b) => b.length - a.length);
  const odd = [...(largest.length > (others[0]?.length ?? 0) ? [] : largest), ...others.flat()];
  return {
    text,
    cause: "etcd-diverged",
    subjects: odd.flatMap(({ memberId }) => (memberId ? memberSubject(memberId) : [])),
    file,
  };
}

export function readAgreement(etcd: EtcdInfo): EtcdReading {
  const voters = (etcd.members ?? []).filter(({ name, learner }) => name && !learner);
  const isLearner = (status: Answer): boolean =>
    etcd.members?.some((one) => one.learner && isFrom(one, status)) ?? false;
  const statuses = (etcd.statuses ?? []).filter((status) => !isLearner(status));
  const clusters = differingClusters(statuses, etcd);
  // The terms, revisions and hashes of two clusters have nothing to do with each other.
  if (clusters.length > 0) return { faults: clusters, missing: [] };

  const [leaders, revisions, hashes] = [readLeaders(statuses, etcd), readRevisions(statuses, etcd), readHashes(etcd)];
  const mute = voters.filter(
    (member) => !statuses.some((status) => isFrom(member, status) && status.revision !== undefined),
  );
  const unproven = [
    ...revisions.missing,
    ...(voters.length > 1 ? mute : []).map(
      ({ name }) => `etcd member ${name} gave no status, so it cannot be compared`,
    ),
  ];
  const hashesAgree = etcd.hashes !== undefined && hashes.missing.length === 0;
  return {
    faults: [...leaders.faults, ...revisions.faults, ...hashes.faults],
    missing: [...leaders.missing, ...(hashesAgree ? [] : [...unproven, ...hashes.missing])],
  };
}

function differingClusters(statuses: EtcdStatus[], etcd: EtcdInfo): EtcdFault[] {
  const known = statuses.filter(({ clusterId }) => clusterId !== undefined);
  const camps = groupBy(known, ({ clusterId }) => clusterId);
  if (new Set([...camps.keys(), etcd.clusterId ?? known[0]?.clusterId]).size < 2) return [];
  const held = known.map((status) => `${nameOf(status, etcd)} is in ${hexId(status.clusterId ?? "")}`);
  if (camps.size === 1) held.push(`the member list is of ${hexId(etcd.clusterId ?? "")}`);
  return [
    diverged(`etcd's members are in different clusters: ${held.join(", ")}`, camps.values(), etcd.files?.statuses),
  ];
}

function readLeaders(statuses: EtcdStatus[], etcd: EtcdInfo): EtcdReading {
  const file = etcd.files?.statuses;
  const faults: EtcdFault[] = statuses
    .filter(({ leaderId, term }) => leaderId === undefined && term !== undefined)
    .map((status) => ({ text: `etcd member ${nameOf(status, etcd)} has no leader`, file }));
  const led = statuses.filter(({ leaderId }) => leaderId !== undefined);
  const camps = groupBy(led, ({ leaderId, term }) => `${leaderId} ${term}`);
  if (camps.size < 2) return { faults, missing: [] };

  const views = led.map(
    (one) => `${nameOf(one, etcd)} follows ${memberName(one.leaderId ?? "", etcd)} in term ${one.term}`,
  );
  // An election between two questions shows as the next term in the later answers, and the log goes on.
  const isElection = led.slice(1).every(({ term = 0, leaderId, appliedIndex = 0 }, index) => {
    const before = led[index];
    const isNext = term === (before?.term ?? 0) + 1 || (term === before?.term && leaderId === before.leaderId);
    return isNext && Math.abs(appliedIndex - (before?.appliedIndex ?? 0)) <= MOST_LAG;
  });
  if (isElection)
    return { faults, missing: [`etcd held an election while its members were asked: ${views.join(", ")}`] };
  return {
    faults: [...faults, diverged(`etcd's members disagree on their leader: ${views.join(", ")}`, camps.values(), file)],
    missing: [],
  };
}

/** An entry of the log raises the revision by one at most. This is by how much two members break that rule. */
function unexplained(a: EtcdStatus, b: EtcdStatus): number {
  const [entries, revisions] = [(b.appliedIndex ?? 0) - (a.appliedIndex ?? 0), (b.revision ?? 0) - (a.revision ?? 0)];
  return Math.max(0, Math.min(0, entries) - revisions, revisions - Math.max(0, entries));
}

function readRevisions(all: EtcdStatus[], etcd: EtcdInfo): EtcdReading {
  const describe = (some: EtcdStatus[]): string =>
    some
      .map(
        (one) => `${nameOf(one, etcd)} has revision ${one.revision} at applied index ${one.appliedIndex ?? "unknown"}`,
      )
      .join(", ");
  const spread = (values: (number | undefined)[]): number =>
    Math.max(...values.map(Number)) - Math.min(...values.map(Number));
  const answered = all.filter(({ revision }) => revision !== undefined);
  const statuses = answered.filter(({ appliedIndex }) => appliedIndex !== undefined);

  const camps: EtcdStatus[][] = [];
  const fits = (a: EtcdStatus, b: EtcdStatus): boolean =>
    unexplained(a, b) <= (a.appliedIndex === b.appliedIndex ? SLACK.idle : SLACK.busy);
  for (const status of statuses) {
    const camp = camps.find((others) => others.every((other) => fits(status, other)));
    if (camp) camp.push(status);
    else camps.push([status]);
  }
  if (camps.length > 1) {
    const text = `etcd's members have revisions that their logs do not explain: ${describe(statuses)}`;
    return { faults: [diverged(text, camps, etcd.files?.statuses)], missing: [] };
  }
  const isUnclear =
    spread(answered.map(({ revision }) => revision)) > MOST_LAG ||
    statuses.some((a) => statuses.some((b) => a.appliedIndex === b.appliedIndex && a.revision !== b.revision));
  return {
    faults: [],
    missing: isUnclear ? [`only their hashes could show whether etcd's members agree: ${describe(answered)}`] : [],
  };
}

/** Two hashes compare only if they cover the same revisions, and members compact at different moments. */
export function readHashes(etcd: EtcdInfo): EtcdReading {
  const { hashes, members = [] } = etcd;
  if (!hashes) return { faults: [], missing: [] };
  const ranges = groupBy(hashes, ({ range, latest }) => `${range} ${latest}`);
  const faults = [...ranges.values()].flatMap((comparable) => {
    const camps = groupBy(comparable, ({ hash }) => hash);
    const held = comparable.map((one) => `${nameOf(one, etcd)} has ${one.hash}`);
    const text = `etcd's members disagree on the hash of their keys: ${held.join(", ")}`;
    return camps.size > 1 ? diverged(text, camps.values(), etcd.files?.hashes) : [];
  });
  const missing = members
    .filter((member) => !member.learner && !hashes.some((one) => isFrom(member, one)))
    .map(({ name, id }) => `${name ?? id} gave no hash`);
  if (new Set(hashes.map(({ range }) => range.split("..")[0])).size > 1) {
    missing.push("the members had compacted to different revisions, so their hashes do not compare");
  } else if (ranges.size > 1 && new Set(hashes.map(({ hash }) => hash)).size > 1) {
    missing.push("the members were hashed at different revisions, so their hashes do not compare");
  }
  return { faults, missing };
}
