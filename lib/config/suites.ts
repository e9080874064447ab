import { basename } from "node:path";
import { absolutePath } from "../support/absolute-path.js";
import { RefusedError } from "../support/errors.js";
import { didYouMean } from "../support/suggest.js";
import { defaultSuite, findScenario, isSuite, scenarioNamed, suiteNames } from "./scenario.js";

export interface SuiteChoice {
  suites: string[];
  /** Those that came with `all` and were not named too. One that the cluster lacks the parts for is skipped. */
  optional: string[];
  /** Suites of the user's own. */
  files?: string[];
}

/** A built-in suite, or a file of the user's with the scenario whose flags, plan and lab it takes. */
export type ChosenSuite = string | { suite: string; file: string };

export const isSuiteFile = (word: string): boolean => /\.[cm]?[jt]s$|[\\/]/i.test(word.trim());

/** What results call a suite. A file that declares no name goes by its own, with the extension, and so never passes for a built-in one. */
export const suiteNameOf = ({ suite, suiteFile }: { suite: string; suiteFile?: string }): string =>
  suiteFile === undefined || findScenario(suite)?.own ? suite : basename(suiteFile);

/** As `chooseSuites`, for a command that also takes files. */
export function chooseSuitesOrFiles(words: string[]): SuiteChoice {
  const files = [...new Set(words.filter(isSuiteFile).map((word) => absolutePath(word.trim())))];
  const names = words.filter((word) => !isSuiteFile(word));
  if (files.length === 0) return chooseSuites(names);
  const twin = files.find((file) => files.some((other) => other !== file && basename(other) === basename(file)));
  if (twin)
    throw new RefusedError(
      `two suite files are named ${basename(twin)}`,
      "Rename one: results are identified by that name.",
    );
  return { ...(names.length > 0 ? chooseSuites(names) : { suites: [], optional: [] }), files };
}

export function chooseSuites(words: string[], fallback: string = defaultSuite()): SuiteChoice {
  // A name may be as its suite's title has it, such as "late node".
  const spacedName = new RegExp(suiteNames().join("|").replaceAll("-", "[\\s-]+"), "g");
  const names = words.flatMap((word) =>
    word
      .toLowerCase()
      .replaceAll("_", "-")
      .replace(spacedName, (name) => name.replace(/\s+/g, "-"))
      .split(/[\s,]+/)
      .filter(Boolean),
  );
  const stranger = words.some((word) => !word.trim()) ? "" : names.find((name) => name !== "all" && !isSuite(name));
  if (stranger !== undefined) {
    throw new RefusedError(
      `there is no suite named "${stranger}"`,
      `${didYouMean(stranger, [...suiteNames(), "all"])}Use ${suiteNames().join(", ")} or all.`,
    );
  }
  const all = suiteNames().filter((name) => !scenarioNamed(name).onlyByName);
  const suites = [...new Set(names.flatMap((name) => (isSuite(name) ? name : all)))];
  return { suites: suites.length > 0 ? suites : [fallback], optional: suites.filter((name) => !names.includes(name)) };
}
