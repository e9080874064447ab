// A Node script of `--lab-bin` is bundled with what it imports, since a lab sees nothing else of the machine.
import type * as Esbuild from "esbuild";
import { readFileSync, realpathSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname } from "node:path";
import { RefusedError } from "../support/errors.js";
import { headOf } from "../support/file-head.js";
import { packagePath } from "../support/package-root.js";

export interface Bundle {
  code: Uint8Array;
  /** As in package.json. */
  type: "module" | "commonjs";
}

/** What a CommonJS package expects to find, once it is part of an ES module. */
const COMMONJS_GLOBALS = [
  'globalThis.require = (await import("node:module")).createRequire(import.meta.url);',
  'globalThis.__filename = require("node:url").fileURLToPath(import.meta.url);',
  'globalThis.__dirname = require("node:path").dirname(__filename);',
].join("\n");

export function isNodeScript(path: string): boolean {
  const [firstLine = ""] = headOf(path).toString("latin1").split("\n");
  return firstLine.startsWith("#!") ? /[/ ]node(js)?(\s|$)/.test(firstLine) : /\.[cm]?js$/.test(path);
}

/** Undefined for a file that runs as it is: another kind of program, or a script that imports only Node's modules. */
export function bundleOf(path: string): Bundle | undefined {
  if (!isNodeScript(path)) return undefined;
  const script = realpathSync(path);
  const [input] = Object.values(build(script, { format: "esm", external: ["*"] }).metafile.inputs);
  if (!input || input.imports.every((one) => isBuiltin(one.path) || one.path === "<runtime>")) return undefined;
  // Its own format, so that `require.main === module` and a top-level await both keep their meaning.
  const isModule = input.format === "esm" || script.endsWith(".mjs");
  const { outputFiles } = build(
    script,
    isModule ? { format: "esm", banner: { js: COMMONJS_GLOBALS } } : { format: "cjs" },
  );
  return { code: outputFiles[0]?.contents ?? readFileSync(script), type: isModule ? "module" : "commonjs" };
}

function build(script: string, options: Esbuild.BuildOptions): Esbuild.BuildResult<{ write: false; metafile: true }> {
  // Loaded on use, since few runs have such a script.
  const { buildSync } = createRequire(import.meta.url)("esbuild") as typeof Esbuild;
  try {
    return buildSync({
      ...options,
      entryPoints: [script],
      absWorkingDir: dirname(script),
      bundle: true,
      platform: "node",
      // These three make it resolve an import as Node does.
      mainFields: ["main"],
      conditions: [],
      tsconfigRaw: "{}",
      // The example operator imports a package of ours, and is run from wherever it was copied to.
      nodePaths: [packagePath("node_modules"), packagePath("..")],
      ignoreAnnotations: true,
      keepNames: true,
      logLevel: "silent",
      metafile: true,
      write: false,
    });
  } catch (error) {
    const [first] = (error as Partial<Esbuild.BuildFailure>).errors ?? [];
    if (!first) throw error;
    const place = first.location ? `${first.location.file}:${first.location.line}: ` : "";
    throw new RefusedError(
      `the --lab-bin ${script} cannot be bundled with its imports: ${place}${first.text}`,
      "Check that node can run it, after npm install. For a program with a native addon, give the folder that holds it and its node_modules.",
    );
  }
}
