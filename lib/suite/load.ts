// Loads a suite without running it, for what the command line must know beforehand.
import { statSync } from "node:fs";
import { readSuites } from "../config/config.js";
import { findScenario, scenarioNamed, SCENARIOS, type Scenario } from "../config/scenario.js";
import type { Settings } from "../config/settings.js";
import { isSuiteFile, type ChosenSuite } from "../config/suites.js";
import { EXIT } from "../engine/outcome.js";
import { absolutePath } from "../support/absolute-path.js";
import { minutes } from "../support/duration.js";
import { messageOf, RefusedError, remedyOf } from "../support/errors.js";
import { withDeadline } from "../support/wait.js";
import { drillOfTest, type DeclaredDrill } from "./declared.js";

const loaded = new Map<string, Promise<DeclaredDrill>>();

/** One at a time, since a suite declares itself through Mocha's globals. */
export function loadDrill({ suite, suiteFile }: { suite?: string; suiteFile?: string }): Promise<DeclaredDrill> {
  const key = suiteFile ?? String(suite);
  // The query has it evaluated again in a process whose Mocha has loaded it already.
  const builtIn = (): Promise<unknown> => import(new URL(`../../suites/${suite}.js?declaration`, import.meta.url).href);
  const drill = loaded.get(key) ?? (suiteFile === undefined ? onlyDrillIn(key, builtIn) : ownDrillIn(suiteFile));
  loaded.set(key, drill);
  return drill;
}

async function ownDrillIn(file: string): Promise<DeclaredDrill> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) {
    throw new RefusedError(`there is no suite file ${file}`, "Name a .ts or .js file.");
  }
  // What it prints must stay out of a --json document, and its exit(0) must not pass for a verdict.
  globalThis.console = new console.Console(process.stderr);
  const onExit = (): void => {
    console.error(`${file} cannot be loaded: loading it ended the process`);
    process.exitCode = EXIT.refused;
  };
  process.on("exit", onExit);
  const { loadOwnModule } = await import("./compile.js");
  const load = (): Promise<unknown> =>
    withDeadline({ what: "it to load", timeoutMs: minutes(2) }, () => loadOwnModule(file)).catch((error: unknown) => {
      throw new RefusedError(`${file} cannot be loaded: ${messageOf(error)}`, remedyOf(error) ?? "Correct the file.");
    });
  return onlyDrillIn(file, load).finally(() => process.off("exit", onExit));
}

async function onlyDrillIn(file: string, load: () => Promise<unknown>): Promise<DeclaredDrill> {
  const mocha = new (await import("mocha")).default();
  mocha.suite.emit("pre-require", globalThis, file, mocha);
  await load();
  const drills: DeclaredDrill[] = [];
  mocha.suite.eachTest((test) => {
    const drill = drillOfTest(test);
    if (drill && !test.isPending()) drills.push(drill);
  });
  const [drill, second] = drills;
  if (!drill) throw new RefusedError(`${file} holds no drill`, 'Write one as it("…", drill(needs, async (run) => …)).');
  if (second)
    throw new RefusedError(
      `${file} holds ${drills.length} drills, and each needs a run of its own`,
      "Put each in its own file, and name them all.",
    );
  if (findScenario(drill.needs.suite)) return drill;
  throw new RefusedError(
    `the drill in ${file} builds on the suite "${drill.needs.suite}", which does not exist`,
    "Declare a suite of your own with needs({ name, harm }).",
  );
}

/** The suites that a command names. Each file is loaded, since its needs decide the flags, the plan and the lab. */
export async function resolveSuites(
  settings: Settings,
  args: string[],
): Promise<{ suites: ChosenSuite[]; optional: string[] }> {
  const { suites, optional, files = [] } = readSuites(settings, args);
  const own: ChosenSuite[] = [];
  for (const file of files) own.push({ suite: (await loadDrill({ suiteFile: file })).needs.suite, file });
  for (const suite of suites) await scenarioNamed(suite).prepare?.();
  return { suites: [...suites, ...own], optional };
}

/** The scenarios of those words that are suite files. What is wrong with a file is for its command to report. */
export async function ownScenariosIn(words: string[]): Promise<Scenario[]> {
  for (const word of words.filter(isSuiteFile))
    await loadDrill({ suiteFile: absolutePath(word.trim()) }).catch(() => undefined);
  return SCENARIOS.filter(({ own }) => own);
}
