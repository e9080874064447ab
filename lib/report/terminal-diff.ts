import type { ObjectId, SnapshotDiff } from "../checks/diff.js";
import { headline, paint, paragraphs, type Style, type Tone } from "./layout.js";
import { printable } from "./printable.js";

const nameOf = ({ kind, namespace, name }: ObjectId): string => `${kind} ${namespace ? `${namespace}/` : ""}${name}`;

/** One line for each object, never wrapped or cut short, so that it can be searched. */
export function renderDiff({ added, removed, replaced, wentBack, warnings }: SnapshotDiff, style: Style): string {
  const block = (title: string, mark: string, tone: Tone, lines: string[]): string[] =>
    lines.length === 0
      ? []
      : [
          paint(`${title} (${lines.length})`, "bold", style),
          ...lines.map((line) => `  ${paint(mark, tone, style)} ${printable(line)}`),
        ];
  const uids = replaced.map((each) => `${nameOf(each)}: UID ${each.beforeUid} -> ${each.afterUid}`);
  const revisions = wentBack.map((each) => `${nameOf(each)}: ${each.beforeRevision} -> ${each.afterRevision}`);
  const changes = [
    block("Added", "+", "green", added.map(nameOf)),
    block("Removed", "-", "red", removed.map(nameOf)),
    block("Replaced under the same name", "~", "yellow", uids),
    block("Went back in revision", "<", "yellow", revisions),
  ];
  return paragraphs(
    ...(changes.flat().length > 0 ? changes : [["Nothing was added, removed or replaced, and no revision went back."]]),
    warnings.flatMap((warning) => headline("WARN", "yellow", warning, style)),
  );
}
