import { expect } from "chai";
import fc from "fast-check";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import type { Diagnosis } from "../../../lib/checks/types.js";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { packagePath } from "../../../lib/support/package-root.js";
import { capture, filesIn, read, sample, scratch } from "../snapshot/files.js";
import { CASES } from "./case.js";

const RECORDED = packagePath("fixtures", "recorded");
const RUNS = Number(process.env.PROPERTY_RUNS ?? 9);

function unpack(archive: string): string {
  const folder = scratch();
  execFileSync("tar", ["-xzf", `${RECORDED}/${archive}`, "-C", folder, "--exclude=*.gz"]);
  return folder;
}

/** Half the time a few files go, and half the time any share of them. */
async function holdsWithoutAnyFiles(files: Record<string, string>, runs = RUNS): Promise<void> {
  const whole = diagnose(await read(files));
  const paths = Object.keys(files);
  const removals = fc.oneof(
    fc.subarray(paths, { minLength: 1, maxLength: Math.min(3, paths.length) }),
    fc.subarray(paths),
  );
  const property = fc.asyncProperty(removals, async (removed) => {
    const left = Object.fromEntries(Object.entries(files).filter(([path]) => !removed.includes(path)));
    const diagnosis = await read(left).then(diagnose, (error) => void expect(error).to.be.instanceOf(RefusedError));
    if (whole.verdict !== "fail") expect(diagnosis?.verdict, JSON.stringify(diagnosis?.checks)).not.to.equal("fail");
    else if (diagnosis?.verdict === "pass") expectToSayWhatIsMissing(diagnosis, whole);
  });
  await fc.assert(property, { seed: 1, numRuns: runs, endOnFailure: true });
}

/** It must name a gap that the whole snapshot did not have, or say that a missing file cannot be noticed. */
function expectToSayWhatIsMissing({ notJudged = [], summary }: Diagnosis, whole: Diagnosis): void {
  const telling = notJudged.filter((gap) => !whole.notJudged?.includes(gap) || gap.startsWith("missing files"));
  expect(telling, JSON.stringify(notJudged)).not.to.eql([]);
  expect(summary).to.include("not judged");
}

describe("removing files never fails a healthy snapshot, or passes a failed one in silence", () => {
  const folders = {
    ...Object.fromEntries(
      readdirSync(CASES).flatMap((name) => (name === "README.md" ? [] : [[name, () => `${CASES}/${name}`]])),
    ),
    ...Object.fromEntries(readdirSync(RECORDED).map((name) => [name, () => unpack(name)])),
    "restored-healthy": () => capture("restored-healthy"),
    "stale-machine-cache": () => capture("stale-machine-cache"),
  };
  for (const [name, folder] of Object.entries(folders)) it(name, () => holdsWithoutAnyFiles(filesIn(folder())));

  for (const name of ["aws-4.8", "metal-4.9", "gcp-4.18", "gcp-4.18-insights"]) {
    it(name, function () {
      return holdsWithoutAnyFiles(filesIn(sample(this, name)), Math.ceil(RUNS / 3));
    });
  }
});
