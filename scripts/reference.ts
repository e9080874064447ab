// Writes the suites' flags into the reference, from their declarations.
import { readFileSync, writeFileSync } from "node:fs";
import { packagePath } from "../lib/support/package-root.js";
import { referenceRows } from "./reference-rows.js";

const file = packagePath("docs", "configuration.md");
const table = /(?<=^\| Flag +\| Suites .*\n.*\n)(\|.*\n)*/m;
writeFileSync(
  file,
  readFileSync(file, "utf8").replace(table, () => `${referenceRows().join("\n")}\n`),
);
