import { build, transform, type Plugin } from "esbuild";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const LIBRARY = fileURLToPath(new URL("../index.js", import.meta.url));

/** Packages stay where they are, and this one is the running copy, so that a global install needs no local one. */
const leavePackages: Plugin = {
  name: "leave-packages",
  setup(compiler) {
    compiler.onResolve({ filter: /^[^.]/ }, async ({ path, kind, resolveDir, pluginData }) => {
      if (kind === "entry-point" || pluginData || isBuiltin(path)) return undefined;
      const isOurs = path === "quorum-drill";
      const found = isOurs ? LIBRARY : (await compiler.resolve(path, { kind, resolveDir, pluginData: true })).path;
      if (!isOurs && !found.includes("node_modules")) return undefined;
      return { path: kind === "require-call" ? found : pathToFileURL(found).href, external: true };
    });
  },
};

/** A suite may read files beside itself. */
const keepPlaces: Plugin = {
  name: "keep-places",
  setup(compiler) {
    compiler.onLoad({ filter: /\.[cm]?[jt]s$/ }, async ({ path }) => {
      const places = {
        "import.meta.url": pathToFileURL(path).href,
        "import.meta.filename": path,
        __filename: path,
        "import.meta.dirname": dirname(path),
        __dirname: dirname(path),
      };
      const define = Object.fromEntries(Object.entries(places).map(([name, value]) => [name, JSON.stringify(value)]));
      const options = { define, loader: "ts", sourcefile: path, sourcemap: "inline" } as const;
      return { contents: (await transform(await readFile(path, "utf8"), options)).code };
    });
  },
};

/**
 * Imports a file of the user's own, in TypeScript or JavaScript. For a suite, Mocha's globals must be there already.
 * It is compiled to one module first: loader hooks differ by Node.js version, and by the project's module type.
 */
export async function loadOwnModule(file: string): Promise<{ default?: unknown }> {
  const folder = await mkdtemp(join(tmpdir(), "quorum-drill-suite-"));
  const outfile = join(folder, "suite.mjs");
  try {
    await build({
      entryPoints: [file],
      outfile,
      bundle: true,
      plugins: [leavePackages, keepPlaces],
      format: "esm",
      platform: "node",
      target: "node20",
      sourcemap: "inline",
      logLevel: "silent",
      banner: { js: `const require = process.getBuiltinModule("module").createRequire(${JSON.stringify(file)});` },
    });
    process.setSourceMapsEnabled(true);
    return (await import(pathToFileURL(outfile).href)) as { default?: unknown };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
