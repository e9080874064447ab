import { conclude } from "../engine/outcome.js";
import { listShards } from "../report/hunt-wording.js";
import type { Result, RunResult } from "../report/result.js";
import { firstFew } from "../report/wording.js";
import { NoVerdictError, RefusedError } from "../support/errors.js";
import { groupBy } from "../support/group-by.js";
import { abridger } from "./abridge.js";
import { commonTarget } from "./common-target.js";
import type { SavedShard } from "./saved-shard.js";
import { statisticsOf } from "./statistics.js";

export type Shards = [SavedShard, ...SavedShard[]];

const nameOf = ({ hunt: { shard } }: SavedShard): string => `${shard.index}/${shard.count}`;

/** Refuses shards that are not distinct parts of one plan. */
export function requireOnePlan(shards: Shards): void {
  const [first] = shards;
  for (const other of shards) {
    const difference = differenceBetween(first, other);
    if (difference === undefined) continue;
    throw new RefusedError(
      `${first.folder} and ${other.folder} are shards of different plans: ${difference}`,
      "Run every shard with the same release, flags and binaries, and change only the I of --shard I/N.",
    );
  }
  for (const [name, [one, twin]] of groupBy(shards, nameOf)) {
    if (!twin) continue;
    throw new RefusedError(`${one.folder} and ${twin.folder} are both shard ${name}`, "Name only one of them.");
  }
  const numbers = new Set<number>();
  for (const { folder, result, hunt } of shards) {
    for (const { number = 0, cell = 0 } of result.runs) {
      if (number < 1 || number > hunt.plannedRuns || !hunt.cells[cell - 1] || numbers.has(number)) {
        throw new RefusedError(`${folder} holds a run that is not in its share of the plan`, "Run that shard again.");
      }
      numbers.add(number);
    }
  }
}

const VERSIONS: Record<string, (run: RunResult) => string | undefined> = {
  etcd: ({ versions }) => versions?.etcd,
  Kubernetes: ({ versions }) => versions?.kubernetes,
  "the releases": ({ target }) => target?.version,
};

/** One failure rate over two versions describes neither. Suites are compared apart, since each may have its own lab. */
export function requireSameVersions(shards: Shards): void {
  for (const [name, versionOf] of Object.entries(VERSIONS)) {
    const known = shards.flatMap(({ folder, result }) =>
      result.runs.flatMap((run) => (versionOf(run) ? { folder, suite: run.suite, version: versionOf(run) } : [])),
    );
    for (const [suite, [first, ...rest]] of groupBy(known, (run) => run.suite)) {
      const other = rest.find(({ version }) => version !== first.version);
      if (!other) continue;
      throw new RefusedError(
        `${[...new Set([first.folder, other.folder])].join(" and ")} ran ${suite} on ${name} ${first.version} and ${other.version}`,
        "Run every shard on the same versions. For labs, give each the same --programs.",
      );
    }
  }
}

function differenceBetween({ hunt: one }: SavedShard, { hunt: other }: SavedShard): string | undefined {
  if (one.shard.count !== other.shard.count) return `one of ${one.shard.count} shards, and one of ${other.shard.count}`;
  if (one.fingerprint === other.fingerprint) return undefined;
  if (one.seed !== other.seed) return `their seeds are ${one.seed} and ${other.seed}`;
  if (one.repeat !== other.repeat) return `they repeat ${one.repeat} and ${other.repeat} times`;
  if (JSON.stringify(one.cells) !== JSON.stringify(other.cells)) return "they have different combinations";
  return "their flags, their binaries or their releases of quorum-drill differ";
}

/** Judges the shards' runs as one command would have. A set that lacks a shard or a run is never a pass. */
export function mergeShards(shards: Shards): Result {
  const ordered = shards.toSorted((a, b) => a.hunt.shard.index - b.hunt.shard.index);
  const results = ordered.map(({ result }) => result);
  const { shard, ...hunt } = shards[0].hunt;
  const present = new Set(ordered.map((one) => one.hunt.shard.index));
  const missing = Array.from({ length: shard.count }, (_, index) => index + 1).filter((index) => !present.has(index));

  const runs = results.flatMap((result) => result.runs).sort((a, b) => (a.number ?? 0) - (b.number ?? 0));
  const skips = results.flatMap((result) => result.skipped ?? []);
  const skipped = [...groupBy(skips, ({ suite }) => suite).values()].map(([first]) => first);
  const notRun = results.flatMap((result) => result.notRun ?? []);
  const result = conclude({
    startedAt: results.map(({ startedAt }) => startedAt).sort()[0] ?? "",
    target: commonTarget(runs),
    runs: runs.map(abridger()),
    skipped: skipped.length > 0 ? skipped : undefined,
    planned: skipped.length > 0 ? ordered.reduce((sum, one) => sum + one.hunt.shard.runs, 0) : hunt.plannedRuns,
    expect: results.find(({ expected }) => expected)?.expected?.cause,
    seeksOneFailure: hunt.untilFailure,
    error: whatIsMissing(ordered, listShards(missing, shard.count), missing.length),
  });
  return {
    ...result,
    notRun: notRun.length > 0 ? notRun : undefined,
    hunt,
    statistics: statisticsOf(hunt.cells, result),
    merged: {
      count: shard.count,
      shards: ordered.map((one) => ({ index: one.hunt.shard.index, folder: one.folder })),
      missing,
    },
  };
}

function whatIsMissing(shards: SavedShard[], missing: string, missingCount: number): NoVerdictError | undefined {
  const failed = ({ verdict }: RunResult): boolean => verdict === "fail";
  const unfinished = shards
    .filter(({ result: { runs }, hunt }) => runs.length < hunt.shard.runs && !(hunt.untilFailure && runs.some(failed)))
    .map((one) => `shard ${nameOf(one)} did ${one.result.runs.length} of its ${one.hunt.shard.runs} runs`);
  const absent = missingCount === 1 ? `shard ${missing} is missing` : `shards ${missing} are missing`;
  const gaps = [...(missingCount > 0 ? [absent] : []), ...firstFew(unfinished, 5)];
  if (gaps.length === 0) return undefined;
  return new NoVerdictError(gaps.join("; "), "Run each of them with the same flags and its --shard, and merge again.");
}
