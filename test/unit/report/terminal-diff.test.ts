import { expect } from "chai";
import type { SnapshotDiff } from "../../../lib/checks/diff.js";
import { renderDiff } from "../../../lib/report/terminal-diff.js";
import { HOSTILE } from "./samples.js";

function render(changes: Partial<SnapshotDiff>): string {
  const none: SnapshotDiff = { formatVersion: 1, added: [], removed: [], replaced: [], wentBack: [], warnings: [] };
  return renderDiff({ ...none, ...changes }, { color: false, width: 80 });
}

describe("a diff on the terminal", () => {
  it("lists each kind of change", () => {
    const text = render({
      added: [{ kind: "Machine", namespace: "api", name: "master-3" }],
      removed: [{ kind: "Node", name: "a" }],
      replaced: [{ kind: "Node", name: "b", beforeUid: "u1", afterUid: "u2" }],
      wentBack: [{ kind: "Node", name: "c", beforeRevision: 755, afterRevision: 400 }],
    });
    expect(text.split("\n\n")).to.deep.equal([
      "Added (1)\n  + Machine api/master-3",
      "Removed (1)\n  - Node a",
      "Replaced under the same name (1)\n  ~ Node b: UID u1 -> u2",
      "Went back in revision (1)\n  < Node c: 755 -> 400\n",
    ]);
  });

  it("says when nothing changed, and what was not compared", () => {
    expect(render({ warnings: ["Pod: not compared"] })).to.match(/^Nothing was added.*WARN Pod: not compared\n$/s);
  });

  it("keeps a hostile name as text", () => {
    const text = render({ added: [{ kind: "Node", name: HOSTILE }], warnings: [HOSTILE] });
    expect(text).to.not.match(/(?!\n)\p{Cc}/u);
  });
});
