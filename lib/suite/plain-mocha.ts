import { basename, extname } from "node:path";
import { readSuites } from "../config/config.js";
import { defaultSuite, isSuite } from "../config/scenario.js";
import type { Settings } from "../config/settings.js";
import { RefusedError } from "../support/errors.js";

const suitesIn = (files: string[]): string[] => files.map((file) => basename(file, extname(file))).filter(isSuite);

/**
 * `.mocharc.yml` loads every suite, even beside one that is named, and a process runs one drill. So this takes the
 * file on the command line, else the variable, else what `--grep` has left.
 */
export function chooseSuiteUnderMocha(runner: Mocha.Runner, settings: Settings, words: string[]): string {
  const named = suitesIn(words.filter((word) => /\.[cm]?[jt]s$/.test(word)));
  const left = suitesIn(runner.suite.suites.filter((one) => runner.grepTotal(one) > 0).map(({ file = "" }) => file));
  const isAsked = named.length > 0 || settings.all("suite").length > 0;
  if (!isAsked && (left.length === 0 || left.includes(defaultSuite()))) return defaultSuite();
  const { suites, files } = readSuites(settings, isAsked ? named : left);
  if (files) settings.refuse("suite", "names a file, which plain mocha does not run", "Use quorum-drill run.");
  if (suites.length === 1) return suites[0] as string;
  throw new RefusedError(
    `mocha runs one suite, and ${suites.join(", ")} were chosen`,
    "Name one, or use quorum-drill run.",
  );
}
