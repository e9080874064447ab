import { areComparable, diffSnapshots } from "../checks/diff.js";
import { renderDiff } from "../report/terminal-diff.js";
import { readSnapshot } from "../snapshot/read.js";
import { NoVerdictError } from "../support/errors.js";
import type { Command } from "./command.js";

export const diff: Command = async ({ args: [before = "", after = ""], output, signal }) => {
  const snapshots = [await readSnapshot(before, { signal }), await readSnapshot(after, { signal })] as const;
  if (!areComparable(...snapshots)) {
    throw new NoVerdictError(
      `${before} and ${after} have no kind of object in common, so nothing was compared`,
      "Give two snapshots that were collected in the same way.",
    );
  }
  const changes = diffSnapshots(...snapshots);
  output.text(renderDiff(changes, output.style));
  output.document(changes);
  return 0;
};
