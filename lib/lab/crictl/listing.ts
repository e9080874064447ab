// How `ps` and `pods` choose and print their rows.
import type { Listed, ListedContainer } from "./runtime.js";

export interface Filter {
  id?: string;
  name?: string;
  namespace?: string;
  label?: string[];
  state?: string;
}

export const namespaceOf = ({ labels }: Listed): string => labels["io.kubernetes.pod.namespace"] ?? "";
export const shortId = (id: string): string => id.replace("sha256:", "").slice(0, 13);

export function matches(one: Listed, { id = "", name = "", namespace = "", label = [], state }: Filter): boolean {
  return (
    one.id.startsWith(id) &&
    new RegExp(name).test(one.name) &&
    new RegExp(namespace).test(namespaceOf(one)) &&
    label.every((wanted) => Object.entries(one.labels).some((pair) => pair.join("=") === wanted)) &&
    (state === undefined || state.toLowerCase() === one.state.toLowerCase())
  );
}

export const asJson = ({ id, podId, name, attempt, imageId, state, labels }: ListedContainer): object => ({
  id,
  podSandboxId: podId,
  metadata: { name, attempt },
  imageRef: imageId,
  state: `CONTAINER_${state.toUpperCase()}`,
  labels,
});

export function table(rows: string[][]): string {
  const widthOf = (column: number): number => Math.max(20, ...rows.map((row) => (row[column]?.length ?? 0) + 3));
  const lines = rows.map((row) => row.map((cell, column) => cell.padEnd(widthOf(column))).join(""));
  return lines.map((line) => `${line.trimEnd()}\n`).join("");
}

/** A container's log file as its two streams, in order. Each line is `<time> <stream> <F for full, or P> <text>`. */
export function logEntries(file: string): { stream: "stdout" | "stderr"; text: string }[] {
  return [...file.matchAll(/^\S+ (stdout|stderr) ([FP]) ([^\n]*)\n/gm)].map(([, stream, tag, text = ""]) => ({
    stream: stream === "stderr" ? "stderr" : "stdout",
    text: tag === "F" ? `${text}\n` : text,
  }));
}
