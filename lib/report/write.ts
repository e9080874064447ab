import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { HTML_FILE, intervalsFiles, junitFile, RESULT_FILE } from "./file-names.js";
import { resultHtml } from "./html.js";
import { e2eEvents } from "./intervals.js";
import { junitXml } from "./junit.js";
import { printableJson } from "./printable.js";
import type { Result } from "./result.js";

/** Writes every report, the most needed first. A later call with the same `startedAt` replaces them. */
export async function writeReports(result: Result, folder: string): Promise<{ html: string }> {
  const html = join(folder, HTML_FILE);
  await replaceFile(join(folder, RESULT_FILE), printableJson(result));
  await replaceFile(join(folder, junitFile(result.startedAt)), junitXml(result));
  const intervals = printableJson(e2eEvents(result));
  for (const name of intervalsFiles(result.startedAt)) await replaceFile(join(folder, name), intervals);
  await replaceFile(html, resultHtml(result));
  return { html };
}

/** So that a command which dies, or cannot write, leaves no earlier command's verdict in the place of its own. */
export function removeVerdict(folder: string): void {
  for (const file of [RESULT_FILE, HTML_FILE].map((name) => join(folder, name))) if (existsSync(file)) rmSync(file);
}

/** A reader, or a kill, finds the old file or the new one and never half of either. */
async function replaceFile(path: string, text: string): Promise<void> {
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  await mkdir(dirname(path), { recursive: true });
  try {
    await writeFile(draft, text, { flush: true });
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
