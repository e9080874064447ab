// Usage: npx tsx test/contract/record-answers.ts <a built checkout of the released commit>
import "../support/isolate.js";
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { ask } from "./ask.js";
import { QUESTIONS, titleOf } from "./questions.js";
import { releasedPath } from "./released.js";

const [checkout] = process.argv.slice(2);
if (!checkout) throw new Error("Name a built checkout of the released commit.");

const answers: Record<string, object> = {};
for (const question of Object.values(QUESTIONS).flat()) {
  answers[titleOf(question)] = await ask(resolve(checkout, "bin/quorum-drill.js"), question);
}
writeFileSync(releasedPath("answers.json.gz"), gzipSync(JSON.stringify(answers, null, 1)));
