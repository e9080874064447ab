import "../lib/scenarios/declarations.js";
import { helpOf } from "../lib/config/flag.js";
import { allOptions, takersOf } from "../lib/config/scenario.js";

const code = (text: string): string => `\`${text}\``;

/** The rows of "The suites' flags" in docs/configuration.md. */
export const referenceRows = (): string[] =>
  allOptions().map((one) => {
    const meaning = helpOf(one).replace(/--[a-z-]+|DRILL_[A-Z_]+|\S+\/\S*[\w\]]/g, code);
    return `| ${code(`--${one.flag}`)} | ${takersOf(one.flag).map(code).join(", ")} | ${meaning} |`;
  });
