export interface Flag {
  /** How its value is shown in help. A switch has none. */
  value?: string;
  help: string;
  /** The only values that it takes, if it is such a flag. */
  values?: readonly string[];
}

export const variableOf = (flag: string): string => `QUORUM_DRILL_${flag.toUpperCase().replaceAll("-", "_")}`;

/** As help and the reference give it. */
export const helpOf = ({ help, values }: Flag): string =>
  values ? help.replace(/(?=\. Default)|$/, `: ${values.join(", ")}`) : help;

/** These may be given several times. Their variables hold one value a line. */
export const REPEATING_FLAGS = ["lab-bug", "lab-apply", "lab-bin", "lab-arg", "ignore"];
