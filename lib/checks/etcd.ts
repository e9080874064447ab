import { nameOf } from "../objects/read.js";
import { SYSTEM_NAMESPACES, SYSTEM_PODS } from "../snapshot/kinds.js";
import type { EtcdInfo, Snapshot } from "../snapshot/snapshot.js";
import { minutes } from "../support/duration.js";
import { outcomeOf, unknown, worstOf, type Check, type Outcome } from "./check.js";
import { readAgreement, readHashes } from "./etcd-agreement.js";
import {
  judgeMember,
  MEMBER_LIST_FILE,
  memberName,
  memberSubject,
  NO_MEMBERS,
  readMembership,
  type EtcdFault,
  type EtcdReading,
} from "./etcd-members.js";
import { ageMs } from "./facts.js";
import type { FindingPart } from "./findings.js";
import { crashOf, operatorWords, podsNamed } from "./own-words.js";

/** While a cluster is installed, its etcd operator is Degraded and its pods restart. */
const INSTALL_MS = minutes(60);
const ABOUT_MEMBERS = /Available=False|member|quorum|static ?pod|fault tolerant|alarm|space/i;

const textsOf = (faults: { text: string }[]): string[] => [...new Set(faults.map(({ text }) => text))];

/** No alarm is raised, and the members are healthy, agree, and are one voter for each master, or `voters` of them. */
export function judgeEtcd(snapshot: Snapshot, voters?: number): Outcome {
  const { faults, missing } = readEtcd(snapshot, voters);
  const words = operatorWords("etcd", snapshot);
  return faults.length > 0 ? outcomeOf(textsOf([...faults, ...words])) : outcomeOf([], missing);
}

/** The faults of `judgeEtcd` that have a cause. */
export function etcdParts(snapshot: Snapshot, voters?: number): FindingPart[] {
  const { etcd, nodes = [] } = snapshot;
  // An ID is what etcdctl takes, and a name is what people know.
  const hostsOf = (subjects: string[]): string[] =>
    (etcd.members ?? [])
      .filter(({ id, name }) => subjects.includes(memberSubject(id)) && nodes.some((node) => nameOf(node) === name))
      .map(({ name }) => `node/${name}`);
  return readEtcd(snapshot, voters).faults.flatMap(({ cause, subjects = [], file = MEMBER_LIST_FILE, text }) =>
    cause ? { cause, subjects: [...subjects, ...hostsOf(subjects)], evidence: [{ file, line: 1, text }] } : [],
  );
}

function readEtcd(snapshot: Snapshot, voters?: number): EtcdReading {
  const { etcd } = snapshot;
  const { members, alarms, statuses, health } = etcd;
  const agreement = readAgreement(etcd);
  const faults = [
    ...raisedAlarms(etcd),
    ...agreement.faults,
    ...reportedErrors(etcd),
    ...(health ? [] : faultsSeenFromOutside(snapshot)),
  ];
  if (!members?.length) {
    const unhealthy = (health ?? [])
      .filter(({ healthy, endpoint }) => !healthy && !endpoint.startsWith("unix"))
      .map(({ endpoint, error = "no reason given" }) => ({ text: `etcd at ${endpoint} is unhealthy: ${error}` }));
    return {
      faults: [...faults, ...unhealthy],
      missing: [members ? "etcd's member list is empty" : NO_MEMBERS, ...agreement.missing],
    };
  }
  const membership = readMembership(snapshot, voters);
  const healths = worstOf(members.filter(({ name, learner }) => name && !learner).map((one) => judgeMember(one, etcd)));
  return {
    faults: [
      ...faults,
      ...membership.faults,
      ...(healths.status === "fail" ? healths.saw.map((text) => ({ text })) : []),
    ],
    missing: [
      ...healths.saw,
      ...agreement.missing,
      ...membership.missing,
      ...((alarms ?? statuses) ? [] : ["the snapshot has no etcd_info/alarm_list.json"]),
    ],
  };
}

/** With either alarm etcd refuses writes, and before 3.5 it still calls itself healthy. */
function raisedAlarms(etcd: EtcdInfo): EtcdFault[] {
  const { alarms = [], statuses = [], health = [], files } = etcd;
  const inStatuses = statuses
    .flatMap(({ errors }) => errors)
    .flatMap((error) => {
      const [, memberId = "", name] = /(?:memberID: ?(\d+) +)?alarm: ?(\w+)/.exec(error) ?? [];
      return name ? { memberId, name, file: files?.statuses } : [];
    });
  const raised = [...alarms.map((alarm) => ({ ...alarm, file: files?.alarms })), ...inStatuses].filter(
    (alarm, index, all) =>
      index === all.findIndex(({ memberId, name }) => memberId === alarm.memberId && name === alarm.name),
  );
  const faults = raised.map(({ memberId, name, file }): EtcdFault => {
    const size = statuses.find((status) => status.memberId === memberId)?.size;
    const text = `${memberId ? `etcd member ${memberName(memberId, etcd)}` : "etcd"} has raised the alarm ${name}`;
    return {
      text: size && name === "NOSPACE" ? `${text}; ${size.inUse ?? "all"} of its ${size.bytes} bytes are in use` : text,
      cause: "etcd-alarm",
      subjects: memberId ? [memberSubject(memberId)] : [],
      file,
    };
  });
  if (faults.length > 0) return faults;
  return health
    .filter(({ error }) => error?.includes("Active Alarm"))
    .map(({ endpoint, error }) => ({
      text: `etcd at ${endpoint} reports ${error?.trim()}`,
      cause: "etcd-alarm",
      file: files?.health,
    }));
}

function reportedErrors(etcd: EtcdInfo): EtcdFault[] {
  return (etcd.statuses ?? []).flatMap(({ endpoint, memberId, errors }) =>
    errors
      .filter((error) => !error.includes("alarm:"))
      .map((error) => ({ text: `etcd member ${memberId ? memberName(memberId, etcd) : endpoint} reports: ${error}` })),
  );
}

/** must-gather writes no `etcd_info/` when it cannot reach etcd, which is when it matters most. */
function faultsSeenFromOutside(snapshot: Snapshot): EtcdFault[] {
  const operator = snapshot.clusterOperators?.find((one) => nameOf(one) === "etcd");
  const isInstalling = operator !== undefined && ageMs(operator, snapshot) < INSTALL_MS;
  return [
    ...podsNamed(SYSTEM_PODS.etcd, snapshot)
      .filter(({ metadata }) => SYSTEM_NAMESPACES.includes(metadata.namespace ?? ""))
      .flatMap((pod) => ["etcd", "etcd-manager"].flatMap((name) => crashOf(pod, name))),
    ...(isInstalling ? [] : operatorWords("etcd", snapshot).filter(({ text }) => ABOUT_MEMBERS.test(text))),
  ];
}

/** The alarms and disagreements in what the members said, for a look at etcd alone. */
export const faultsInEtcdData = (etcd: EtcdInfo): string[] =>
  textsOf([...raisedAlarms(etcd), ...readAgreement(etcd).faults]);

/** The members were asked, and their answers do not show that they agree. */
export const isIncomparable = ({ etcd }: Snapshot): boolean =>
  (etcd.statuses ?? etcd.hashes) !== undefined && readAgreement(etcd).missing.length > 0;

export const etcdHealthy: Check<Snapshot> = {
  id: "etcd-healthy",
  promise: "etcd has one healthy voting member for each master; they agree, and raise no alarm",
  judge: (snapshot) => judgeEtcd(snapshot),
};

export const keyHashesAgree: Check<{ after: Snapshot }> = {
  id: "key-hashes-agree",
  promise: "all etcd members agree on the hash of their keys",
  judge({ after: { etcd } }) {
    if (!etcd.hashes) return unknown("the snapshot has no etcd_info/endpoint_hashkv.json");
    const { faults, missing } = readHashes(etcd);
    return outcomeOf(textsOf(faults), etcd.members?.length ? missing : [NO_MEMBERS]);
  },
};

export const membersAgree: Check<Snapshot> = {
  id: "members-agree",
  promise: "etcd has three healthy voting members, which agree on the hash of their keys",
  judge(after) {
    const { status, saw } = worstOf([judgeEtcd(after, 3), keyHashesAgree.judge({ after })]);
    return { status, saw: [...new Set(saw)] };
  },
};
