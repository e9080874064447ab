import { apiServerWarnings } from "../../../checks/api-server.js";
import { staleWatchesOf } from "../../../checks/census.js";
import { runCheck, unknown, verdictOf } from "../../../checks/check.js";
import { distributionOf } from "../../../checks/distribution.js";
import { keyHashesAgree } from "../../../checks/etcd.js";
import { isReplacement } from "../../../checks/facts.js";
import { findingsFrom } from "../../../checks/findings.js";
import { pinnedIn, pinnedRunning, workloadsOf } from "../../../checks/pinned.js";
import type { CheckResult, Judgement } from "../../../checks/types.js";
import { strictWatchParts, watchesCurrent, type JudgeOptions } from "../../../checks/watches.js";
import type { Snapshot } from "../../../snapshot/snapshot.js";
import { explanationsOf } from "../../../subjects/approver/causes.js";
import { watchesHarmless } from "../../../subjects/approver/checks.js";
import { floodParts, partsOf } from "../../../subjects/approver/findings.js";
import { stallsOf, type Stall } from "../../../subjects/approver/stalls.js";
import { behaviourChecks, staleComponentParts } from "./behaviour.js";
import { deletionWarnings, nothingElseLost } from "./losses.js";
import { mastersRejoined, rejoinedCsrsIssued } from "./rejoin.js";
import {
  etcdHasThreeMembers,
  operatorsSettled,
  replacementCsrsApproved,
  replacementsJoined,
  restoredEtcdParts,
  victimsGone,
  type AfterRestore,
} from "./restore-checks.js";

const NO_NEW_MACHINE = "no new Machine was tested";

/** The drill's verdict. The victims, the replacements and the restore are read from `after`'s `drill.json`. */
export function judgeRestore(before: Snapshot, after: Snapshot, { strictWatches }: JudgeOptions = {}): Judgement {
  const required = restoreResults({ before, after });
  const watches = runCheck(strictWatches ? watchesCurrent : watchesHarmless, after);
  const checks = [...required, watches];
  const verdict = verdictOf(checks, strictWatches ? checks : required);

  const stuck = explanationsOf(after).filter(
    ({ stall, blindedBy, serverCache }) =>
      holdsUpReplacement(stall, after) || (stall.overdue && (blindedBy ?? serverCache)),
  );
  const parts = [
    ...stuck.flatMap(partsOf),
    ...(stuck.length > 0 ? floodParts(after) : []),
    ...staleComponentParts(after),
    ...restoredEtcdParts(after, checks),
    ...(strictWatches ? strictWatchParts(after) : []),
  ];
  const { summary, warnings } = limitsOf(after);
  return {
    ...(summary !== undefined && { summary }),
    verdict,
    checks,
    findings: verdict === "fail" ? findingsFrom(parts, distributionOf(after)) : [],
    staleWatches: staleWatchesOf(after),
    ...workloadsOf(after, strictWatches ?? false),
    warnings: [
      ...before.warnings.map((warning) => `before: ${warning}`),
      ...after.warnings.map((warning) => `after: ${warning}`),
      ...apiServerWarnings(after),
      ...deletionWarnings(before, after),
      ...(after.drill?.untouched ?? []),
      ...warnings,
    ],
  };
}

/** The checks of a restore, without the one that compares two snapshots if there is only one. */
export function restoreResults(input: AfterRestore): CheckResult[] {
  const { after, before } = input;
  const rejoined = after.drill?.rejoined;
  const joins = rejoined
    ? [mastersRejoined, ...(rejoined.some(({ withCsr }) => withCsr) ? [rejoinedCsrsIssued] : [])].map((check) =>
        runCheck(check, after),
      )
    : [runCheck(replacementsJoined, input), runCheck(replacementCsrsApproved, input)];
  const stopped = joins[0]?.status === "fail" || stallsOf(after).some((one) => holdsUpReplacement(one, after));
  const unlessEcho = (result: CheckResult): CheckResult =>
    stopped && result.status === "fail" && joins.some(({ status }) => status === "fail")
      ? { ...result, ...unknown("not judged, since the replacements did not join") }
      : result;
  const behaviour = behaviourChecks(after).map((check) => runCheck(check, after));
  return [
    ...joins,
    ...(rejoined ? [] : [runCheck(victimsGone, input)]),
    ...(before ? [runCheck(nothingElseLost, input)] : []),
    unlessEcho(runCheck(etcdHasThreeMembers, input)),
    ...(behaviour.length > 0 ? [unlessEcho(runCheck(keyHashesAgree, input))] : []),
    ...(after.drill?.distribution === "kubeadm" ? [] : [unlessEcho(runCheck(operatorsSettled, input))]),
    ...behaviour,
    ...(pinnedIn(after).length > 0 ? [runCheck(pinnedRunning, after)] : []),
  ];
}

/** What a pass does not cover. */
function limitsOf(after: Snapshot): Pick<Judgement, "summary" | "warnings"> {
  const { rejoined, behaviour } = after.drill ?? {};
  const untried = (behaviour?.untried ?? []).map((node) => `${node} was not probed: its host key is not trusted`);
  if (!rejoined) return { warnings: untried };
  // With `--pin` the headline is about those workloads.
  if (pinnedIn(after).length > 0) return { warnings: [...untried, NO_NEW_MACHINE] };
  return {
    warnings: untried,
    summary: `${rejoined.map(({ node }) => node).join(" and ")} rejoined; ${NO_NEW_MACHINE}`,
  };
}

function holdsUpReplacement({ machine, overdue }: Stall, after: Snapshot): boolean {
  return overdue && machine !== undefined && isReplacement(machine, after);
}
