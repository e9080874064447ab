import { heldBack, outcomeOf, runCheck, unknown, type Check } from "../../checks/check.js";
import { judgementOf, withoutRecord } from "../../checks/judgement.js";
import { countOf, firstAndLast, followedLog, podSubject, talliesOf } from "../../checks/logged.js";
import type { Judgement } from "../../checks/types.js";
import { isIssued, nameOf } from "../../objects/read.js";
import type { Csr } from "../../objects/types.js";
import type { SignLog, Snapshot, Tally } from "../../snapshot/snapshot.js";
import { formatDuration } from "../../support/duration.js";
import type { RaceRecord } from "./record.js";

const LOOP_FROM_ERRORS = 3;
/** Some builds log no errors, so that only their attempts show. A doubling back-off makes about ten in five seconds. */
const LOOP_FROM_ATTEMPTS = 6;

/** The last round, and what the snapshot holds of it. */
interface Race {
  record: RaceRecord;
  name: string;
  lost: boolean;
  csr?: Csr;
  log?: SignLog;
  errors: Tally[];
  attempts: Tally[];
  sawApproval: boolean;
}

const approvedOnce: Check<Race> = {
  id: "approved-once",
  promise: "the CSR has exactly one Approved condition",
  judge({ name, csr }) {
    if (!csr) return unknown(`CSR ${name} is not in the snapshot`);
    const count = approvalsOf(csr);
    return outcomeOf(count === 1 ? [] : [`CSR ${name} has ${count || "no"} Approved conditions`]);
  },
};

const certificateIssued: Check<Race> = {
  id: "certificate-issued",
  promise: "the CSR has its certificate",
  judge({ name, csr }) {
    if (!csr) return unknown(`CSR ${name} is not in the snapshot`);
    return outcomeOf(isIssued(csr) ? [] : [`CSR ${name} has no certificate`]);
  },
};

const loserStops: Check<Race> = {
  id: "loser-stops",
  promise: "the approver that lost the race stops, after at most one conflict",
  judge(race) {
    const { record, name, lost, log, errors, attempts, sawApproval } = race;
    const { deployment } = record.approver;
    if (!lost) return unknown(`${deployment} did not lose the race for CSR ${name}`);
    if (!log) return unknown(`the snapshot has no followed log of ${deployment}`);
    const watched = formatDuration(record.watchedMs);
    if (!isLoop(errors) && keepsTrying(race)) {
      return outcomeOf([`${deployment} took up the approved CSR ${name} ${countOf(attempts)} times in ${watched}`]);
    }
    const [conflicts, duplicates] = [countIn(errors, "csr-conflict"), countIn(errors, "csr-duplicate-approval")];
    if (!isLoop(errors) && !sawApproval) {
      // An approver that merely names a CSR, say to ignore it, was not in the race.
      if (conflicts === 0) return unknown(`the log of ${deployment} never shows that it lost CSR ${name}`);
      // Slow failures, as of a lookup that times out, may be all that keeps it from approving again.
      if (countIn(errors, "csr-error") > 0)
        return unknown(`${deployment} failed on CSR ${name} for another reason too`);
    }
    if (conflicts <= 1 && !isLoop(errors)) return outcomeOf([]);
    return outcomeOf([
      `${deployment} logged ${counted(countOf(errors), "error")} about CSR ${name} in ${watched}, ` +
        `with ${counted(conflicts, "conflict")} and ${counted(duplicates, "duplicate approval")}`,
    ]);
  },
};

/** The verdict of `csr-race`. */
export function judgeRace(after: Snapshot): Judgement {
  const record = after.drill?.race;
  const round = record?.rounds.at(-1);
  if (!record || !round) return withoutRecord(after, [approvedOnce, certificateIssued, loserStops]);

  const { csr: name, lost } = round;
  const csr = after.csrs?.find((one) => nameOf(one) === name);
  const log = followedLog(after, record.approver);
  const logged = (...kinds: Tally["kind"][]): Tally[] =>
    log ? talliesOf(log, ...kinds).filter(({ subject }) => subject === name) : [];
  const errors = logged("csr-duplicate-approval", "csr-conflict", "csr-error");
  const [attempts, sawApproval] = [logged("csr-attempt"), logged("csr-already-approved").length > 0];
  const race = { record, name, lost, csr, log, errors, attempts, sawApproval };

  const stops = runCheck(loserStops, race);
  const conflicts = countIn(errors, "csr-conflict");
  const subjects = [`csr/${name}`, podSubject(record.approver)];
  return judgementOf(after, {
    checks: [
      runCheck(approvedOnce, race),
      heldBack(runCheck(certificateIssued, race), csr !== undefined && approvalsOf(csr) === 0 && "it was not approved"),
      stops,
    ],
    parts:
      stops.status === "fail" && (isLoop(errors) || keepsTrying(race))
        ? [{ cause: "approval-loop", subjects, evidence: firstAndLast(isLoop(errors) ? errors : attempts) }]
        : [],
    shown:
      `${record.approver.deployment} lost round ${record.rounds.length} to ${record.rival} and stopped, ` +
      `with ${counted(conflicts, "conflict")} logged in ${formatDuration(record.watchedMs)}`,
    measured: {
      rounds: record.rounds.length,
      watchedMs: record.watchedMs,
      ...(log && { conflicts, errors: countOf(errors) }),
    },
  });
}

function approvalsOf({ status }: Csr): number {
  return (status?.conditions ?? []).filter(({ type }) => type === "Approved").length;
}

function countIn(errors: Tally[], wanted: Tally["kind"]): number {
  return countOf(errors.filter(({ kind }) => kind === wanted));
}

function isLoop(errors: Tally[]): boolean {
  return countIn(errors, "csr-duplicate-approval") > 0 || countOf(errors) >= LOOP_FROM_ERRORS;
}

function keepsTrying({ attempts, sawApproval }: Race): boolean {
  return !sawApproval && countOf(attempts) >= LOOP_FROM_ATTEMPTS;
}

function counted(count: number, noun: string): string {
  return `${count || "no"} ${noun}${count === 1 ? "" : "s"}`;
}
