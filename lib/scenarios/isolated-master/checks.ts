import { heldBack, outcomeOf, pass, runCheck, unknown, type Check } from "../../checks/check.js";
import { etcdHealthy } from "../../checks/etcd.js";
import { judgeNode } from "../../checks/health.js";
import { judgementOf, recorded, withoutRecord } from "../../checks/judgement.js";
import { followedLog, lastLineOf, podSubject } from "../../checks/logged.js";
import type { Judgement } from "../../checks/types.js";
import { nameOf } from "../../objects/read.js";
import type { SignLog, Snapshot } from "../../snapshot/snapshot.js";
import { formatDuration } from "../../support/duration.js";
import type { IsolationRecord } from "./record.js";
import { ignoredVerdictLines } from "./unfenced-node.js";

interface Isolation {
  after: Snapshot;
  record: IsolationRecord;
  log?: SignLog;
}

const fencedInTime: Check<Isolation> = {
  id: "fenced-in-time",
  promise: "the isolated node goes down before the cluster assumes that it has rebooted",
  judge({ record, log }) {
    const { node, assumedRebootedAt, lastSeenOnOldBootAt } = record;
    const overdueMs = msBetween(assumedRebootedAt, lastSeenOnOldBootAt);
    if (overdueMs > 0) {
      return outcomeOf([
        `${node} still ran on its old boot ID at ${lastSeenOnOldBootAt}, ` +
          `${formatDuration(overdueMs)} after the cluster assumed that it had rebooted`,
      ]);
    }
    const downAt = wentDownAt(record);
    if (!downAt) return unknown(`${node} was not seen on a new boot ID`);
    if (msBetween(assumedRebootedAt, downAt) > 0) {
      return unknown(
        `${node} went down between ${lastSeenOnOldBootAt} and ${downAt}, and was due at ${assumedRebootedAt}`,
      );
    }
    if (!log) return unknown("the snapshot has no followed log of the agent, to show why it rebooted");
    const ordinary = lastLineOf(log, "ordinary-reboot");
    if (ordinary) {
      return unknown(
        `the agent saw its remediation through the API, and needed no peer (${ordinary.file}:${ordinary.line})`,
      );
    }
    return heededPeers(log)
      ? pass()
      : unknown("the isolated agent's log does not show that its peers' verdict made it reboot the node");
  },
};

/**
 * A faulty agent's node reboots too, if the other masters fall silent or a new pod without the routes takes over.
 * A reboot can cut the log off before the decision, so a verdict alone counts where none was ever ignored.
 */
function heededPeers(log: SignLog): boolean {
  return log.heededVerdict ?? (!log.ignoredVerdict && lastLineOf(log, "peer-says-unhealthy") !== undefined);
}

const hostCameBack: Check<Isolation> = {
  id: "host-came-back",
  promise: "the host comes back on a new boot ID",
  judge({ after, record }) {
    const { node, silentSince } = record;
    if (newBootOf(record)) return pass();
    if (silentSince && judgeNode(node, after).status === "pass")
      return unknown(`${node} stopped answering SSH, yet its Node is Ready`);
    if (silentSince) return outcomeOf([`${node} went silent at ${silentSince}, and never came back`]);
    return unknown(`not judged, since ${node} was not seen to go down`);
  },
};

const victimNodeReady: Check<Isolation> = {
  id: "victim-node-ready",
  promise: "the victim's Node is Ready again",
  judge({ after, record }) {
    const outcome = judgeNode(record.node, after);
    const bootId = after.nodes?.find((node) => nameOf(node) === record.node)?.status?.nodeInfo?.bootID;
    const isOutdated = outcome.status === "pass" && newBootOf(record) && bootId === record.bootIdBefore;
    return isOutdated ? unknown(`Node ${record.node} has not reported since the reboot`) : outcome;
  },
};

/** The verdict of `isolated-master`. */
export function judgeIsolation(after: Snapshot): Judgement {
  const record = after.drill?.isolation;
  if (!record) return withoutRecord(after, [fencedInTime, hostCameBack, victimNodeReady, etcdHealthy]);

  const input = { after, record, log: followedLog(after, record.agent) };
  const [fenced, cameBack] = [runCheck(fencedInTime, input), runCheck(hostCameBack, input)];
  const echoes = cameBack.status === "fail" && "the host did not come back";
  const subjects = [`node/${record.node}`, podSubject(record.agent)];
  const evidence = [...fenced.saw.map(recorded), ...ignoredVerdictLines(input.log)];

  const sinceMarked = (time: string | undefined): number | undefined =>
    time ? msBetween(record.markedAt, time) : undefined;
  const allowedMs = msBetween(record.markedAt, record.assumedRebootedAt);
  const downAfterMs = sinceMarked(wentDownAt(record));
  return judgementOf(after, {
    checks: [
      fenced,
      cameBack,
      heldBack(runCheck(victimNodeReady, input), echoes),
      heldBack(runCheck(etcdHealthy, after), echoes),
    ],
    parts: fenced.status === "fail" ? [{ cause: "unfenced-node", subjects, evidence }] : [],
    shown:
      `${record.node} went down for a reboot ${formatDuration(downAfterMs ?? 0)} after it was marked unhealthy, ` +
      `of the ${formatDuration(allowedMs)} that the cluster allows`,
    measured: { allowedMs, downAfterMs, backAfterMs: sinceMarked(newBootOf(record)?.seenAt) },
  });
}

const msBetween = (from: string, to: string): number => Date.parse(to) - Date.parse(from);

function newBootOf({ newBoot, bootIdBefore }: IsolationRecord): IsolationRecord["newBoot"] {
  return newBoot?.id === bootIdBefore ? undefined : newBoot;
}

/** The latest that its old boot can have ended. Silence counts only if a new boot shows that it was a reboot. */
function wentDownAt(record: IsolationRecord): string | undefined {
  const seenAt = newBootOf(record)?.seenAt;
  const { silentSince = seenAt } = record;
  return seenAt && silentSince && msBetween(silentSince, seenAt) > 0 ? silentSince : seenAt;
}
