import "../scenarios/declarations.js";
import leven from "leven";
import { variableOf } from "../config/flag.js";
import { allFlags } from "../config/flags.js";
import { ASSIGNMENT_VARIABLE } from "../engine/assignment.js";
import { NODE_MIRROR_VARIABLES } from "../lab/install/node-releases.js";
import { headline, paragraphs } from "../report/layout.js";
import { RefusedError } from "../support/errors.js";
import { nearest, offer } from "../support/suggest.js";
import { styleFor } from "./output.js";

const PREFIX = "QUORUM_DRILL_";

/** Those that users may set. */
export const variables = (): string[] => [
  ...Object.keys(allFlags()).map(variableOf),
  "QUORUM_DRILL_INSTALL_FROM",
  "QUORUM_DRILL_KUBERNETES_MIRROR",
  "QUORUM_DRILL_ETCD_MIRROR",
  ...NODE_MIRROR_VARIABLES,
];

/** The real variables that a stranger may be a slip for, or undefined if it is none of our business. */
function meantBy(name: string): string[] | undefined {
  const upper = name.toUpperCase();
  if (upper.startsWith(PREFIX)) {
    // With the prefix, every name would look long enough to be three edits from another.
    const [typed = "", ...known] = [upper, ...variables()].map((each) =>
      each.slice(PREFIX.length).replaceAll("_", "-"),
    );
    return nearest(typed, known).map((each) => PREFIX + each.replaceAll("-", "_"));
  }
  const withSlipInPrefix = variables().filter((known) => {
    const ending = known.slice(PREFIX.length);
    return upper.endsWith(ending) && leven(upper.slice(0, -ending.length), PREFIX) <= 2;
  });
  return withSlipInPrefix.length > 0 ? withSlipInPrefix : undefined;
}

/** A mistyped variable that was ignored could make a green result that means nothing. No value is ever shown. */
export function checkVariables(env: NodeJS.ProcessEnv, stderr: NodeJS.WriteStream = process.stderr): void {
  for (const [name, value] of Object.entries(env)) {
    if (!value?.trim() || variables().includes(name) || name === ASSIGNMENT_VARIABLE) continue;
    const meant = meantBy(name);
    if (!meant) continue;
    const problem = `${name} is set, and is not a variable of quorum-drill`;
    if (meant.length > 0) throw new RefusedError(problem, `${offer(meant)}Rename it, or unset it.`);
    stderr.write(paragraphs(headline("WARN", "yellow", `${problem}, so it is ignored`, styleFor(stderr))));
  }
}
