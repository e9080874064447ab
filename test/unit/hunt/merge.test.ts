import { expect } from "chai";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { merge as mergeCommand } from "../../../lib/cli/merge.js";
import type { Output } from "../../../lib/cli/output.js";
import { Interrupted } from "../../../lib/engine/outcome.js";
import type { Result } from "../../../lib/report/result.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { newFolder } from "../../support/cli.js";
import { rejection } from "../../support/rejection.js";
import { settingsOf } from "../config/settings.js";
import { parseJunit } from "../report/parse-junit.js";
import { at } from "../report/samples.js";
import { FAIL, hunt, PASS, staleCache, stillborn, type Extras, type Outcome, type Script } from "./scripted.js";

const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), "utf8"));

async function shard(line: string, script: Script = () => PASS, extras: Extras = {}): Promise<string> {
  const folder = newFolder();
  await hunt(line, script, { ...extras, folder });
  return folder;
}

const shards = (count: number, line: string, script?: Script, extras?: Extras) =>
  Promise.all(
    Array.from({ length: count }, (_, index) => shard(`${line} --shard ${index + 1}/${count}`, script, extras)),
  );

async function merge(args: string[], folder = newFolder()) {
  let text = "";
  const output = {
    style: { color: false, width: 80 },
    progress: { handle: () => undefined },
    text: (more: string) => (text += more),
    document: () => undefined,
  } as unknown as Output;
  const settings = settingsOf({ artifacts: folder });
  const exitCode = await mergeCommand({ args, settings, output, signal: new AbortController().signal });
  const junit = readdirSync(join(folder, "junit")).map((name) => readFileSync(join(folder, "junit", name), "utf8"));
  const failures = junit.flatMap((xml) => parseJunit(xml).cases).filter(({ outcome }) => outcome === "failure");
  return { exitCode, text, folder, failures, result: readJson(folder, "result.json") as Result };
}

async function refusalOf(args: string[], folder?: string): Promise<string> {
  return (await rejection(merge(args, folder), RefusedError)).message;
}

describe("merge", () => {
  it("makes of three shards what the unsharded command gives, in a folder that stands alone", async () => {
    const line = "--kill poweroff,ec2-stop --repeat 5 --seed 7";
    const whole = readJson(await shard(line, staleCache), "result.json");
    const parts = await shards(3, line, staleCache);
    const { result, folder, exitCode } = await merge(parts.toReversed());
    for (const part of parts) rmSync(part, { recursive: true });

    const { merged, ...rest } = result;
    expect(rest).to.deep.equal(whole);
    expect([exitCode, merged.missing]).to.deep.equal([1, []]);
    for (const run of result.runs) {
      expect(run.plan).to.deep.include(readJson(folder, run.snapshots.after, "drill.json").plan);
      expect(readJson(folder, run.folder, "run.json").run.snapshots).to.deep.equal(run.snapshots);
      expect(existsSync(join(folder, run.folder, "journal.json"))).to.equal(false);
    }
    expect((await hunt(`--replay ${folder}`, () => PASS)).result.hunt.fingerprint).to.equal(whole.hunt.fingerprint);
  });

  it("names the missing shards and does not pass, until they are added", async () => {
    const first = await shard("--repeat 4 --shard 1/4", () => PASS, { startedAt: at(-60) });
    const [, second, third, fourth] = await shards(4, "--repeat 4");
    const partial = await merge([second, fourth]);
    expect([partial.exitCode, partial.result.merged.missing, partial.failures.length]).to.deep.equal([3, [1, 3], 1]);
    expect(partial.text).to.include("NO VERDICT shards 1/4, 3/4 are missing");
    const complete = await merge([first, second, third, fourth], partial.folder);
    expect([complete.exitCode, complete.failures]).to.deep.equal([0, []]);
  });

  it("is exit 1 for a failure even with a shard missing", async () => {
    const { exitCode, text } = await merge([await shard("--shard 1/2", () => FAIL)]);
    expect([exitCode, text.includes("shard 2/2 is missing")]).to.deep.equal([1, true]);
  });

  it("does not pass a shard that was cut short", async () => {
    const aborter = new AbortController();
    const script: Script = () => (aborter.abort(new Interrupted("SIGTERM")), PASS);
    const cut = await shard("--repeat 3 --shard 1/2", script, { signal: aborter.signal });
    const { exitCode, result } = await merge([cut, await shard("--repeat 3 --shard 2/2")]);
    expect([exitCode, result.error.message]).to.deep.equal([3, "shard 1/2 did 1 of its 3 runs"]);
  });

  it("takes empty shards as done", async () => {
    const parts = await shards(3, "");
    expect(readJson(parts[2], "result.json")).to.deep.include({ exitCode: 0, verdict: "unknown", runs: [] });
    expect([(await merge(parts)).exitCode, (await merge(parts.slice(2))).exitCode]).to.deep.equal([0, 3]);
  });

  it("meets --expect with --until-failure if one shard did", async () => {
    const script: Script = ({ number }) => (number === 2 ? FAIL : PASS);
    const { exitCode, result } = await merge(
      await shards(2, "--until-failure --repeat 6 --expect stale-cache", script),
    );
    expect([exitCode, result.runs.length]).to.deep.equal([0, 4]);
  });

  it("keeps skipped suites, and is exit 2 if that is all of them", async () => {
    const exitOf = async (lacks: (suite: string) => boolean) => {
      const script: Script = (planned) =>
        lacks(planned.config.suite) ? stillborn(planned, { kind: "refused", message: "none", unmet: true }) : PASS;
      const { exitCode, result } = await merge(
        await shards(2, "--target cluster --repeat 2", script, { suites: ["all"] }),
      );
      return [exitCode, result.skipped.length];
    };
    expect([await exitOf((suite) => suite === "late-node"), await exitOf(() => true)]).to.deep.equal([
      [0, 1],
      [2, 5],
    ]);
  });

  it("still judges a shard whose run folders were not kept", async () => {
    const [only] = await shards(1, "");
    rmSync(join(only, "runs"), { recursive: true });
    const { exitCode, result } = await merge([only]);
    expect([exitCode, result.runs[0].snapshots]).to.deep.equal([0, {}]);
    expect(result.runs[0].warnings.at(-1)).to.include("its folder is not in");
  });

  const others = {
    "--shard 2/3": "one of 2 shards, and one of 3",
    "--shard 2/2 --seed 9": "their seeds are 1 and 9",
    "--shard 2/2 --repeat 2": "they repeat 1 and 2 times",
    "--shard 2/2 --kill ec2-stop": "different combinations",
    "--shard 2/2 --lab-bug stale-cache": "their flags, their binaries or their releases",
    "--shard 1/2": "are both shard 1/2",
    "--seed 1": "it was not run with --shard",
  };
  for (const [line, message] of Object.entries(others)) {
    it(`refuses to join --shard 1/2 with ${line}`, async () => {
      expect(await refusalOf([await shard("--shard 1/2"), await shard(line)])).to.include(message);
    });
  }

  describe("shards' versions", () => {
    const USUAL = { kubernetes: "v1.34.3", etcd: "3.4.16" };
    const pair = (second: Outcome): Promise<string[]> =>
      Promise.all([
        shard("--shard 1/2", () => ({
          ...PASS,
          versions: USUAL,
          target: { kind: "lab", name: "a", version: "4.8.1" },
        })),
        shard("--shard 2/2", () => ({ ...PASS, ...second })),
      ]);

    for (const [difference, second] of Object.entries<Outcome>({
      "etcd 3.4.16 and 3.5.16": { versions: { ...USUAL, etcd: "3.5.16" } },
      "Kubernetes v1.34.3 and v1.33.0": { versions: { ...USUAL, kubernetes: "v1.33.0" } },
      "the releases 4.8.1 and 4.8.2": { versions: USUAL, target: { kind: "lab", name: "b", version: "4.8.2" } },
    })) {
      it(`may not be ${difference}`, async () => {
        expect(await refusalOf(await pair(second))).to.include(`ran quorum-restore on ${difference}`);
      });
    }

    it("may be the same, or unknown", async () => {
      for (const versions of [USUAL, undefined]) expect((await merge(await pair({ versions }))).exitCode).to.equal(0);
    });

    it("may differ between suites", async () => {
      const script: Script = ({ config }) => ({ ...PASS, target: { kind: "lab", name: "a", version: config.suite } });
      expect((await merge(await shards(2, "", script, { suites: ["all"] }))).exitCode).to.equal(0);
    });
  });

  it("refuses to write over a shard, and to read a merge or a folder with no result", async () => {
    const parts = await shards(2, "");
    expect(await refusalOf(parts, parts[0])).to.include("already holds other runs");
    expect(await refusalOf([(await merge(parts)).folder])).to.include("it is the result of a merge");
    expect(await refusalOf([newFolder()])).to.include("holds no result.json");
  });

  it("refuses a damaged result", async () => {
    const changes: [(result) => unknown, string][] = [
      [(result) => (result.runs[0].folder = "../elsewhere"), "damaged at runs.0.folder"],
      [(result) => (result.runs[0].verdict = "fine"), "damaged at runs.0.verdict"],
      [(result) => (result.runs[1] = result.runs[0]), "not in its share of the plan"],
    ];
    for (const [change, message] of changes) {
      const [only] = await shards(1, "");
      const result = readJson(only, "result.json");
      change(result);
      writeFileSync(join(only, "result.json"), JSON.stringify(result));
      expect(await refusalOf([only])).to.include(message);
    }
  });
});
