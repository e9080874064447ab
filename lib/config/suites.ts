import { basename } from "node:path";
import { absolutePath } from "../support/absolute-path.js";
import type { Cause } from "../support/cause-names.js";
import { minutes } from "../support/duration.js";
import { RefusedError } from "../support/errors.js";
import { didYouMean } from "../support/suggest.js";

interface SuiteFacts {
  /** The failure that it is for, which is also its `--lab-bug`. */
  cause: Cause;
  /** The flags that mean something to it and not to every suite. */
  flags: readonly string[];
  /** What it needs on a real cluster. A shorter `--timeout` is refused. */
  cloudRunMs: number;
}

export const SUITES = {
  "quorum-restore": {
    cause: "stale-cache",
    flags: [
      ...["approver", "survivor", "kill", "restore", "rewind", "touch", "replace-names", "backup-age", "outage"],
      ...[
        "approver-image",
        "approver-verbosity",
        "strict-watches",
        "pin",
        "kill-command",
        "replace-command",
        "after-restore",
      ],
    ],
    cloudRunMs: minutes(75),
  },
  "etcd-member-loss": { cause: "stale-etcd-member", flags: ["victim", "etcd-cluster"], cloudRunMs: minutes(45) },
  "csr-race": { cause: "approval-loop", flags: ["victim", "csr-approver", "csr-rival"], cloudRunMs: minutes(15) },
  "late-node": { cause: "stale-vm-cache", flags: ["balancer", "worker-set"], cloudRunMs: minutes(45) },
  "isolated-master": { cause: "unfenced-node", flags: ["victim"], cloudRunMs: minutes(30) },
} as const satisfies Record<string, SuiteFacts>;

export type SuiteName = keyof typeof SUITES;

export const SUITE_NAMES = Object.keys(SUITES) as SuiteName[];
export const DEFAULT_SUITE: SuiteName = "quorum-restore";

export const isSuite = (name: string): name is SuiteName => Object.hasOwn(SUITES, name);
export const takesFlag = (suite: SuiteName, flag: string): boolean =>
  (SUITES[suite].flags as readonly string[]).includes(flag);

export interface SuiteChoice {
  suites: SuiteName[];
  /** Those that came with `all` and were not named too. One that the cluster lacks the parts for is skipped. */
  optional: SuiteName[];
  /** Suites of the user's own. */
  files?: string[];
}

/** A built-in suite, or a file of the user's with the built-in one whose flags, plan and lab it takes. */
export type ChosenSuite = SuiteName | { suite: SuiteName; file: string };

export const isSuiteFile = (word: string): boolean => /\.[cm]?[jt]s$|[\\/]/i.test(word.trim());

/** What results call a suite. A file keeps its extension, and so never passes for a built-in one. */
export const suiteNameOf = ({ suite, suiteFile }: { suite: SuiteName; suiteFile?: string }): string =>
  suiteFile === undefined ? suite : basename(suiteFile);

/** As `chooseSuites`, for a command that also takes files. */
export function chooseSuitesOrFiles(words: string[]): SuiteChoice {
  const files = [...new Set(words.filter(isSuiteFile).map((word) => absolutePath(word.trim())))];
  const names = words.filter((word) => !isSuiteFile(word));
  if (files.length === 0) return chooseSuites(names);
  const twin = files.find((file) => files.some((other) => other !== file && basename(other) === basename(file)));
  if (twin)
    throw new RefusedError(`two suite files are named ${basename(twin)}`, "Rename one: results go by that name.");
  return { ...(names.length > 0 ? chooseSuites(names) : { suites: [], optional: [] }), files };
}

/** A name as its suite's title has it, such as "late node". */
const SPACED_NAME = new RegExp(SUITE_NAMES.join("|").replaceAll("-", "[\\s-]+"), "g");

export function chooseSuites(words: string[], fallback: SuiteName = DEFAULT_SUITE): SuiteChoice {
  const names = words.flatMap((word) =>
    word
      .toLowerCase()
      .replaceAll("_", "-")
      .replace(SPACED_NAME, (name) => name.replace(/\s+/g, "-"))
      .split(/[\s,]+/)
      .filter(Boolean),
  );
  const stranger = words.some((word) => !word.trim()) ? "" : names.find((name) => name !== "all" && !isSuite(name));
  if (stranger !== undefined) {
    throw new RefusedError(
      `there is no suite named "${stranger}"`,
      `${didYouMean(stranger, [...SUITE_NAMES, "all"])}Use ${SUITE_NAMES.join(", ")} or all.`,
    );
  }
  const suites = [...new Set(names.flatMap((name) => (isSuite(name) ? name : SUITE_NAMES)))];
  return { suites: suites.length > 0 ? suites : [fallback], optional: suites.filter((name) => !names.includes(name)) };
}
