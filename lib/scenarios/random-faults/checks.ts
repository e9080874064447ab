import {
  emptyJudgement,
  membersAgree,
  outcomeOf,
  unknown,
  withChecks,
  type Check,
  type Judgement,
  type Outcome,
  type Snapshot,
} from "../../api.js";
import type { History, Span, Write } from "./record.js";

const SHOWN = 3;

const acknowledged = ({ writes }: History): Required<Write>[] =>
  writes.filter((write): write is Required<Write> => write.revision !== undefined);

const describe = (writes: Required<Write>[]): string =>
  writes
    .slice(0, SHOWN)
    .map(({ id, revision }) => `${id} at revision ${revision}`)
    .join(", ") + (writes.length > SHOWN ? ` and ${writes.length - SHOWN} more` : "");

const ofHistory =
  (judge: (history: History) => Outcome) =>
  ({ drill }: Snapshot): Outcome =>
    drill?.history ? judge(drill.history) : unknown("the snapshot's drill.json has no record of this drill");

const writesKept: Check<Snapshot> = {
  id: "writes-kept",
  promise: "no acknowledged write is lost",
  cause: "write-lost",
  judge: ofHistory((history) => {
    const writes = acknowledged(history);
    if (!history.stored) return unknown("what is stored could not be read at the end");
    if (writes.length === 0) return unknown("no write was acknowledged");
    const stored = new Set(history.stored);
    const lost = writes.filter(({ id }) => !stored.has(id));
    return outcomeOf(
      lost.length > 0 ? [`${lost.length} of ${writes.length} acknowledged writes are gone: ${describe(lost)}`] : [],
    );
  }),
};

/** A span that a relist ended, or whose API never came back, owes only what came before the last change that it saw. */
function faultsOf({ watcher, order, listedAt, events }: Span, isLast: boolean, writes: Required<Write>[]): string[] {
  const faults: string[] = [];
  const seen = new Set<string>();
  let highest = listedAt;
  for (const { id, revision } of events) {
    if (seen.has(id)) faults.push(`saw ${id} twice`);
    else if (revision <= highest) faults.push(`saw ${id} at revision ${revision} after revision ${highest}`);
    seen.add(id);
    highest = Math.max(highest, revision);
  }
  // A write that began after the list is owed whatever its revision, which only a rewind makes lower.
  const owed = writes.filter(
    (write) => (write.revision > listedAt || write.order > order) && (isLast || write.revision <= highest),
  );
  const missed = owed.filter(({ id }) => !seen.has(id));
  const all = [...(missed.length > 0 ? [`missed ${describe(missed)}`] : []), ...faults.slice(0, SHOWN)];
  return all.map((fault) => `the ${watcher} watcher ${fault}`);
}

const watchesWhole: Check<Snapshot> = {
  id: "watches-whole",
  promise: "each watch sees each change once and in order, or is told to relist",
  cause: "watch-broken",
  judge: ofHistory((history) => {
    const { spans } = history;
    const writes = acknowledged(history);
    const isLast = (span: Span): boolean => span === spans.findLast(({ watcher }) => watcher === span.watcher);
    const blind = spans.filter(({ watcher }) => !spans.some((one) => one.watcher === watcher && one.events.length > 0));
    const missing =
      spans.length === 0
        ? ["no watcher listed"]
        : blind.filter(isLast).map(({ watcher }) => `the ${watcher} watcher saw no change`);
    return outcomeOf(
      spans.flatMap((span) => faultsOf(span, isLast(span) && history.stored !== undefined, writes)),
      missing,
    );
  }),
};

const scheduleSurvived: Check<Snapshot> = {
  id: "masters-return",
  promise: "the three masters are healthy again after each fault",
  judge: ofHistory(({ schedule, survived }) =>
    outcomeOf(
      survived < schedule.length
        ? [`they were not healthy in time after fault ${survived + 1}, ${schedule[survived]}`]
        : [],
    ),
  ),
};

/** The verdict of `random-faults`. */
export function judgeRandomFaults(after: Snapshot): Judgement {
  const checks = [writesKept, watchesWhole, { ...membersAgree, cause: "etcd-diverged" }, scheduleSurvived];
  const judgement = withChecks({ ...emptyJudgement(), warnings: after.warnings }, after, checks);
  const { history } = after.drill ?? {};
  if (!history) return judgement;
  const measured = {
    faults: history.survived,
    acknowledgedWrites: acknowledged(history).length,
    unknownWrites: history.writes.length - acknowledged(history).length,
    relists: history.spans.length - new Set(history.spans.map(({ watcher }) => watcher)).size,
  };
  const shown = `faults: ${measured.faults}; writes kept and watched: ${measured.acknowledgedWrites}; with an unknown outcome: ${measured.unknownWrites}; relists: ${measured.relists}`;
  const summary =
    judgement.verdict === "pass" ? shown : judgement.checks.find(({ status }) => status === judgement.verdict)?.saw[0];
  return { ...judgement, measured, summary };
}
