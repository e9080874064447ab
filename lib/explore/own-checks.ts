// Loads the file of `--checks`, and asks its checks.
import { existsSync } from "node:fs";
import { z } from "zod";
import type { KubeObject } from "../objects/types.js";
import { loadOwnModule } from "../suite/compile.js";
import { messageOf, NoVerdictError, RefusedError } from "../support/errors.js";
import type { ExploreCheck, ExploreChecks, ExploredState } from "./checks.js";
import type { Difference } from "./compare/difference.js";
import type { Store } from "./store.js";

const REMEDY = "Its default export must be exploreChecks({ ignore: [...], checks: [{ id, promise, judge }] }).";

const check = z.object({ id: z.string().min(1), promise: z.string().min(1), judge: z.function() });
const definition = z.strictObject({ ignore: z.string().array().optional(), checks: check.array().optional() });

export async function loadChecks(file: string): Promise<ExploreChecks> {
  if (!existsSync(file))
    throw new RefusedError(`--checks ${file} does not exist`, "Name a TypeScript or JavaScript file.");
  const loaded = await loadOwnModule(file).catch((error: unknown) => {
    throw new RefusedError(`--checks ${file} cannot be loaded: ${messageOf(error)}`, "Correct the file.");
  });
  const [issue] = definition.safeParse(loaded.default).error?.issues ?? [];
  if (!issue) return loaded.default as ExploreChecks;
  throw new RefusedError(
    `--checks ${file} is wrong at ${["default", ...issue.path].join(".")}: ${issue.message}`,
    REMEDY,
  );
}

export function checkDifferences(checks: ExploreCheck[], store: Store, step: string | undefined): Difference[] {
  if (checks.length === 0) return [];
  // Copies, so that a check which sorts or edits what it gets changes no other run.
  const state: ExploredState = {
    step,
    objects: <T extends KubeObject>(kind: string) =>
      structuredClone([...store.objects.values()].filter((one) => one.kind === kind)) as T[],
    history: structuredClone(store.changes.map(({ before, after, by }) => ({ before, after, by }))),
  };
  return checks.flatMap((one): Difference[] => {
    const seen = linesOf(one, state);
    const diff = [`- ${one.promise}`, ...seen.map((line) => `+ ${line}`)];
    return seen.length === 0
      ? []
      : [{ type: "check", subject: one.id, clause: `${one.id} does not hold: ${seen[0]}`, diff }];
  });
}

function linesOf(one: ExploreCheck, state: ExploredState): string[] {
  try {
    return z.string().array().parse(one.judge(state));
  } catch (error) {
    const problem = error instanceof z.ZodError ? "returned no list of lines" : `threw: ${messageOf(error)}`;
    throw new NoVerdictError(`the check ${one.id} ${problem}`, "Make its judge return one line for each fault, or [].");
  }
}
