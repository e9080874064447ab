import type { EtcdInfo, Snapshot } from "../snapshot/snapshot.js";
import { groupBy } from "../support/group-by.js";
import { outcomeOf, pass, unknown, worstOf, type Check, type Outcome } from "./check.js";

export type Member = NonNullable<EtcdInfo["members"]>[number];

export const MEMBER_LIST_FILE = "etcd_info/member_list.json";
export const NO_MEMBERS = `the snapshot has no ${MEMBER_LIST_FILE}`;

/** No alarm is raised, every voting member is healthy, no two hold different keys and, if `voters` is given, there are that many. */
export function judgeEtcd({ etcd }: Snapshot, voters?: number): Outcome {
  if (!etcd.members) return unknown(NO_MEMBERS);
  const voting = etcd.members.filter(({ learner }) => !learner);
  const faults: string[] = [];
  const missing: string[] = [];
  if (voters !== undefined && voting.length !== voters) {
    const learners = etcd.members.length - voting.length;
    faults.push(`etcd has ${voting.length} of ${voters} voting members${learners ? `, and ${learners} learning` : ""}`);
  }
  for (const { status, saw } of voting.map((member) => judgeMember(member, etcd))) {
    (status === "fail" ? faults : missing).push(...saw);
  }
  faults.push(...raisedAlarms(etcd), ...differingHashes(etcd));
  return outcomeOf(faults, voting.length === 0 ? ["etcd's member list is empty"] : missing);
}

export function judgeMember(member: Member, etcd: EtcdInfo): Outcome {
  if (!member.name) return outcomeOf([`etcd member ${member.id} was added but never started`]);
  const probes = probesOf(member, etcd);
  if (probes.length === 0) return unknown(`the health of etcd member ${member.name} was not recorded`);
  if (probes.some(({ healthy }) => healthy)) return pass();
  return outcomeOf([`etcd member ${member.name} is unhealthy: ${probes[0]?.error ?? "no reason given"}`]);
}

/** With either alarm etcd refuses writes, and before 3.5 it still calls itself healthy. */
export function raisedAlarms({ alarms = [], members = [] }: EtcdInfo): string[] {
  return alarms.map(({ memberId, name }) => {
    const member = members.find(({ id }) => id === memberId)?.name ?? hexId(memberId);
    return `etcd member ${member} has raised the alarm ${name}`;
  });
}

/** Members compact at different moments, and then hash different revisions of the same data. */
export function differingHashes({ hashes = [], members = [] }: EtcdInfo): string[] {
  return [...groupBy(hashes, ({ range }) => range).values()].flatMap((comparable) => {
    if (new Set(comparable.map(({ hash }) => hash)).size === 1) return [];
    const held = comparable.map(
      ({ endpoint, memberId, hash }) => `${members.find(({ id }) => id === memberId)?.name ?? endpoint} has ${hash}`,
    );
    return `etcd's members disagree on the hash of their keys: ${held.join(", ")}`;
  });
}

export const keyHashesAgree: Check<{ after: Snapshot }> = {
  id: "key-hashes-agree",
  promise: "all etcd members agree on the hash of their keys",
  judge({ after: { etcd } }) {
    const { members, hashes } = etcd;
    if (!hashes) return unknown("the snapshot has no etcd_info/endpoint_hashkv.json");
    if (!members?.length) return outcomeOf(differingHashes(etcd), [NO_MEMBERS]);
    const hasHash = ({ id, clientUrls }: Member): boolean =>
      hashes.some(({ memberId, endpoint }) => (memberId ? memberId === id : clientUrls.includes(endpoint)));
    const missing = members.filter((one) => !hasHash(one)).map(({ name, id }) => `${name ?? id} gave no hash`);
    if (new Set(hashes.map(({ range }) => range)).size > 1) {
      missing.push("the members had compacted to different revisions, so their hashes do not compare");
    }
    return outcomeOf(differingHashes(etcd), missing);
  },
};

/** As `etcdctl` takes and prints it. */
export const hexId = (id: string): string => (/^\d+$/.test(id) ? BigInt(id).toString(16) : id);

/** 4.8 gives each member a `unixs://` URL too, which always fails. */
function probesOf(
  { id, clientUrls }: Member,
  { health = [], statuses = [] }: EtcdInfo,
): NonNullable<EtcdInfo["health"]> {
  const answeredAt = statuses.filter(({ memberId }) => memberId === id).map(({ endpoint }) => endpoint);
  const addresses = [...clientUrls, ...answeredAt].filter((url) => !url.startsWith("unix")).map(withoutScheme);
  return health.filter(({ endpoint }) => addresses.includes(withoutScheme(endpoint)));
}

function withoutScheme(url: string): string {
  return url.replace(/^\w+:\/\//, "");
}

export const membersAgree: Check<Snapshot> = {
  id: "members-agree",
  promise: "etcd has three healthy voting members, which agree on the hash of their keys",
  judge(after) {
    const { status, saw } = worstOf([judgeEtcd(after, 3), keyHashesAgree.judge({ after })]);
    return { status, saw: [...new Set(saw)] };
  },
};
