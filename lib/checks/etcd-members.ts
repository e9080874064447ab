// Whether etcd's members are healthy, and are one started voter for each master.

import { addressesOf, hasLabel, isDeleting, isMasterMachine, isMasterNode, nameOf } from "../objects/read.js";
import type { Node } from "../objects/types.js";
import type { EtcdInfo, Snapshot } from "../snapshot/snapshot.js";
import { minutes } from "../support/duration.js";
import { outcomeOf, pass, unknown, type Outcome } from "./check.js";
import { distributionOf } from "./distribution.js";
import { ageMs, listed, provesAbsence, subjectOf } from "./facts.js";
import type { Cause } from "./types.js";

export type Member = NonNullable<EtcdInfo["members"]>[number];

export interface EtcdFault {
  text: string;
  cause?: Cause;
  subjects?: string[];
  file?: string;
}

export interface EtcdReading {
  faults: EtcdFault[];
  /** What could not be judged. */
  missing: string[];
}

export const MEMBER_LIST_FILE = "etcd_info/member_list.json";
export const NO_MEMBERS = `the snapshot has no ${MEMBER_LIST_FILE}`;

/** OpenShift adds a new master's member only after a rollout of the static pods. */
const MEMBER_JOIN_MS = minutes(30);

/** As `etcdctl` takes and prints it. */
export const hexId = (id: string): string => (/^\d+$/.test(id) ? BigInt(id).toString(16) : id);
export const memberSubject = (id: string): string => `etcd-member/${hexId(id)}`;
export const memberName = (id: string, { members }: EtcdInfo): string =>
  members?.find((member) => member.id === id)?.name ?? hexId(id);

export function judgeMember(member: Member, etcd: EtcdInfo): Outcome {
  if (!member.name) return outcomeOf([`etcd member ${member.id} was added but never started`]);
  const probes = probesOf(member, etcd);
  if (probes.length === 0) return unknown(`the health of etcd member ${member.name} was not recorded`);
  if (probes.some(({ healthy }) => healthy)) return pass();
  return outcomeOf([`etcd member ${member.name} is unhealthy: ${probes[0]?.error ?? "no reason given"}`]);
}

/** 4.8 gives each member a `unixs://` URL too, which always fails. */
function probesOf(
  { id, clientUrls }: Member,
  { health = [], statuses = [] }: EtcdInfo,
): NonNullable<EtcdInfo["health"]> {
  const answeredAt = statuses.filter(({ memberId }) => memberId === id).map(({ endpoint }) => endpoint);
  const addresses = [...clientUrls, ...answeredAt].filter((url) => !url.startsWith("unix")).map(withoutScheme);
  return health.filter(({ endpoint }) => addresses.includes(withoutScheme(endpoint)));
}

const withoutScheme = (url: string): string => url.replace(/^\w+:\/\//, "");
const isVoter = ({ name, learner }: Member): boolean => name !== undefined && !learner;

function runsOn({ name, peerUrls, clientUrls }: Member, node: Node): boolean {
  const hosts = [...peerUrls, ...clientUrls].map((url) => withoutScheme(url).replace(/^\[|\]?:\d+\/?$/g, ""));
  const own = [nameOf(node), ...addressesOf(node, "InternalIP", "ExternalIP", "InternalDNS", "Hostname")];
  return [name, ...hosts].some((one) => one !== undefined && own.includes(one));
}

/** A drill knows how many `voters` there must be, and has waited for them. Otherwise the masters decide. */
export function readMembership(snapshot: Snapshot, voters?: number): EtcdReading {
  const { members = [], files } = snapshot.etcd;
  const fault = (text: string, subjects: string[]): EtcdFault => ({
    text,
    subjects,
    cause: "etcd-membership",
    file: files?.members,
  });
  const voting = members.filter(isVoter);
  const unfinished = members
    .filter((member) => !isVoter(member))
    .map(({ id, name, learner, peerUrls }) => {
      const state = name ? "is still a learner" : `was added${learner ? " as a learner" : ""} but never started`;
      return fault(["etcd member", name ?? hexId(id), ...peerUrls.map((url) => `at ${url}`), state].join(" "), [
        memberSubject(id),
      ]);
    });
  if (voters !== undefined) {
    const count = voting.length === voters ? [] : [fault(`etcd has ${voting.length} of ${voters} voting members`, [])];
    return { faults: [...count, ...unfinished], missing: [] };
  }

  const masters = (snapshot.nodes ?? []).filter(
    (node) => isMasterNode(node) || hasLabel(node, "node-role.kubernetes.io/arbiter"),
  );
  const isYoung = (object: Node): boolean => ageMs(object, snapshot) < MEMBER_JOIN_MS;
  const isMatched = members.some((member) => masters.some((node) => runsOn(member, node)));
  // kops names members after zones, so they can only be counted. Elsewhere, members on no master are an external etcd.
  const isCounted = !isMatched && masters.length > 0 && distributionOf(snapshot) !== "kubeadm";
  const staying = masters.filter((node) => !isDeleting(node));
  // A host can have addresses that its Node does not list, so the right number of healthy voters needs no matching.
  const addsUp =
    voting.length === staying.length && voting.every((one) => judgeMember(one, snapshot.etcd).status !== "fail");
  const without = addsUp
    ? []
    : isMatched
      ? staying.filter((node) => !voting.some((member) => runsOn(member, node)))
      : isCounted && voting.length < staying.length
        ? staying
        : [];
  const spare = isMatched && !addsUp ? voting.filter((member) => !masters.some((node) => runsOn(member, node))) : [];

  const isGrowing =
    without.some(isYoung) ||
    (snapshot.machines ?? []).some(
      (one) => isMasterMachine(one) && !one.status?.nodeRef && ageMs(one, snapshot) < MEMBER_JOIN_MS,
    );
  const overdue = isMatched ? without.filter((node) => !isYoung(node)) : isGrowing ? [] : without;
  const count = `etcd has ${voting.length} voting member${voting.length === 1 ? "" : "s"} for ${staying.length} masters`;
  const isSpareProven = (member: Member): boolean =>
    provesAbsence(snapshot, "nodes") || judgeMember(member, snapshot.etcd).status === "fail";
  const describeSpare = ({ name }: Member): string => `etcd member ${name} runs on no master of the snapshot`;

  const faults = isGrowing ? [] : unfinished;
  if (overdue.length > 0) {
    const subjects = isMatched ? overdue.map((node) => subjectOf("nodes", node)) : [];
    faults.push(fault(isMatched ? `${count}, and none on ${listed(overdue.map(nameOf))}` : count, subjects));
  }
  if (isGrowing) return { faults, missing: [`${count}, and a new master still has time to join`] };
  if (isCounted && voting.length > masters.length && provesAbsence(snapshot, "nodes")) faults.push(fault(count, []));
  // The installer's own member stays until the masters' have settled.
  const strays = spare.filter(({ name }) => name !== "etcd-bootstrap" || !masters.some(isYoung));
  faults.push(
    ...strays.filter(isSpareProven).map((member) => fault(describeSpare(member), [memberSubject(member.id)])),
  );
  return { faults, missing: spare.map(describeSpare) };
}
