import { diffSnapshots } from "../checks/diff.js";
import { renderDiff } from "../report/terminal-diff.js";
import { readSnapshot } from "../snapshot/read.js";
import type { Command } from "./command.js";

export const diff: Command = async ({ args: [before = "", after = ""], output, signal }) => {
  const changes = diffSnapshots(await readSnapshot(before, { signal }), await readSnapshot(after, { signal }));
  output.text(renderDiff(changes, output.style));
  output.document(changes);
  return 0;
};
