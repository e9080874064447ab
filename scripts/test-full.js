// Runs every test, or the parts that are named. Each part has a Mocha process of its own, so that it does the same
// alone as among the others, and one that fails does not stop the rest.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import "./prepare.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const filesIn = (folder) => readdirSync(`${root}${folder}`, { recursive: true }).sort();
const isTest = (file) => file.endsWith(".test.ts");

/** Each folder of `test/` is a part, except `test/full`, where each file is one. */
const folders = new Set(
  filesIn("test")
    .filter(isTest)
    .map((file) => file.split("/")[0]),
);
folders.delete("full");
const parts = new Map([
  ...[...folders].map((name) => [name, `test/${name}/**/*.test.ts`]),
  ...filesIn("test/full")
    .filter(isTest)
    .map((file) => [`full/${file.replace(".test.ts", "")}`, `test/full/${file}`]),
]);

const named = process.argv.slice(2);
const unknown = named.find((name) => !parts.has(name));
if (unknown !== undefined) {
  console.error(`There is no part named "${unknown}". Name none to run them all, or any of:`);
  console.error([...parts.keys()].map((name) => `  ${name}`).join("\n"));
  process.exit(2);
}

const MOCHA = [
  "node_modules/mocha/bin/mocha.js",
  "--config",
  "test/mocharc.yml",
  "--require",
  "test/support/install.ts",
];
const chosen = named.length > 0 ? named : [...parts.keys()];
const lines = [];
const failed = [];
for (const [index, name] of chosen.entries()) {
  console.log(`\nPart ${index + 1} of ${chosen.length}: ${name}`);
  const beganMs = Date.now();
  const { status } = spawnSync(process.execPath, [...MOCHA, parts.get(name)], { cwd: root, stdio: "inherit" });
  const minutes = ((Date.now() - beganMs) / 60_000).toFixed(1);
  lines.push(`${status === 0 ? "ok  " : "FAIL"} ${minutes.padStart(5)} min  ${name}`);
  console.log(lines.at(-1));
  if (status !== 0) failed.push(name);
}

console.log(`\n${lines.join("\n")}`);
if (failed.length > 0) {
  console.log(`\nTo repeat what failed: npm run test:full -- ${failed.join(" ")}`);
  process.exitCode = 1;
}
