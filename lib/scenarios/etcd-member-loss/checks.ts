import { heldBack, outcomeOf, runCheck, unknown, worstOf, type Check, type Outcome } from "../../checks/check.js";
import { hexId, judgeMember, NO_MEMBERS } from "../../checks/etcd-members.js";
import { keyHashesAgree } from "../../checks/etcd.js";
import type { FindingPart } from "../../checks/findings.js";
import { judgeNode } from "../../checks/health.js";
import { judgementOf, withoutRecord } from "../../checks/judgement.js";
import type { Judgement } from "../../checks/types.js";
import type { Snapshot } from "../../snapshot/snapshot.js";
import { formatDuration } from "../../support/duration.js";
import type { MemberLossRecord } from "./record.js";
import { describeStaleMember, staleMemberLines } from "./stale-member.js";

interface MemberLoss {
  after: Snapshot;
  record: MemberLossRecord;
}

const memberRejoined: Check<MemberLoss> = {
  id: "member-rejoined",
  promise: "the victim is a started, healthy, voting etcd member under its old name and a new ID",
  judge({ after: { etcd }, record }) {
    const [name, oldId] = [record.member, oldIdOf(record)];
    if (!etcd.members?.length) return unknown(NO_MEMBERS);
    if (oldId === undefined) return unknown(`the ID that ${name} had before was not recorded`);
    const old = etcd.members.find(({ id }) => id === oldId);
    if (old) {
      const health = judgeMember(old, etcd);
      return outcomeOf([`${name} is still listed under its old ID ${hexId(oldId)}`, ...health.saw]);
    }
    const member = etcd.members.find((one) => one.name === name);
    if (!member) {
      const unstarted = etcd.members.filter((one) => !one.name).flatMap((one) => judgeMember(one, etcd).saw);
      return outcomeOf([`etcd has no member named ${name}`, ...unstarted]);
    }
    return member.learner ? outcomeOf([`${name} is still a learner`]) : judgeMember(member, etcd);
  },
};

const otherMembersUnchanged: Check<MemberLoss> = {
  id: "other-members-unchanged",
  promise: "the other etcd members keep their IDs, and are healthy",
  judge({ after: { etcd }, record }) {
    const { members } = etcd;
    if (!members?.length) return unknown(NO_MEMBERS);
    const others = record.membersBefore.filter(({ name }) => name !== record.member);
    if (others.length === 0) return unknown("the other members' IDs were not recorded");
    const outcomes = others.map(({ name, id }) => {
      const member = members.find((one) => one.name === name);
      if (!member) return outcomeOf([`etcd member ${name} is gone`]);
      if (member.id !== id) return outcomeOf([`the ID of ${name} changed from ${hexId(id)} to ${hexId(member.id)}`]);
      return judgeMember(member, etcd);
    });
    return worstOf(outcomes);
  },
};

const earlierDataReadable: Check<MemberLoss> = {
  id: "earlier-data-readable",
  promise: "data written before the loss can be read through the victim",
  judge: ({ record }) =>
    answerOf(record.readsEarlierData, record.member, `${record.member} does not return the data written earlier`),
};

const victimNodeReady: Check<MemberLoss> = {
  id: "victim-node-ready",
  promise: "the victim's Node is Ready",
  judge: ({ after, record }) => judgeNode(record.node, after),
};

const victimApiServerReady: Check<MemberLoss> = {
  id: "victim-api-server-ready",
  promise: "the victim's own API server is ready",
  judge: ({ record }) => answerOf(record.apiServerReady, record.node, `the API server on ${record.node} is not ready`),
};

const NEED_THE_MEMBER: Check<MemberLoss>[] = [
  earlierDataReadable,
  keyHashesAgree,
  victimNodeReady,
  victimApiServerReady,
];

/** The verdict of `etcd-member-loss`. */
export function judgeMemberLoss(after: Snapshot): Judgement {
  const record = after.drill?.memberLoss;
  if (!record) return withoutRecord(after, [memberRejoined, otherMembersUnchanged, ...NEED_THE_MEMBER]);

  const input = { after, record };
  const rejoined = runCheck(memberRejoined, input);
  const echoes = rejoined.status === "fail" && "the member did not rejoin";
  const rejoinMs = record.rejoinedAt ? Date.parse(record.rejoinedAt) - Date.parse(record.emptiedAt) : undefined;
  const took = rejoinMs === undefined ? "" : ` in ${formatDuration(rejoinMs)}`;
  return judgementOf(after, {
    checks: [
      rejoined,
      runCheck(otherMembersUnchanged, input),
      ...NEED_THE_MEMBER.map((check) => heldBack(runCheck(check, input), echoes)),
    ],
    parts: staleMemberParts(input),
    shown: `${record.member} rejoined from an empty volume${took}, with a new ID and the same data as the others`,
    measured: { rejoinMs },
  });
}

function oldIdOf({ membersBefore, member }: MemberLossRecord): string | undefined {
  return membersBefore.find(({ name }) => name === member)?.id;
}

function answerOf(answer: boolean | undefined, asked: string, fault: string): Outcome {
  return answer === undefined ? unknown(`${asked} could not be asked`) : outcomeOf(answer ? [] : [fault]);
}

function staleMemberParts({ after, record }: MemberLoss): FindingPart[] {
  const old = after.etcd.members?.find(({ id }) => id === oldIdOf(record));
  if (!old || judgeMember(old, after.etcd).status !== "fail") return [];
  const subjects = [`node/${record.node}`, `etcd-member/${hexId(old.id)}`];
  const evidence = [describeStaleMember(old, after.etcd), ...staleMemberLines(old, after)];
  return [{ cause: "stale-etcd-member", subjects, evidence }];
}
