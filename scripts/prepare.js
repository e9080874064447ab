// Makes a checkout runnable: installs the npm packages if they are missing, and rebuilds dist/ if a source has changed.
// It writes to stderr only, because stdout may be a --json document.
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const stamp = join(root, "dist", ".built");
const modifiedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (!existsSync(join(root, "node_modules", "typescript"))) {
  const { spawnSync } = await import("node:child_process");
  // The lab refuses this too, but only after the wait for the npm packages. Other commands work without the fix.
  const restriction = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
  const isRestricted = existsSync(restriction) && readFileSync(restriction, "utf8").trim() === "1";
  if (isRestricted && spawnSync("unshare", ["--user", "--map-root-user", "--net", "true"]).status !== 0) {
    console.error("AppArmor does not let you create user namespaces, which the lab needs. To allow them, run:");
    console.error("  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0\n");
  }
  console.error("Installing the npm packages, once...");
  const { status } = spawnSync("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], {
    cwd: root,
    stdio: ["ignore", 2, 2],
  });
  if (status !== 0) {
    console.error("npm ci failed. Fix the error above and run this command again.");
    process.exit(3);
  }
}

// Several times as quick as readdirSync's own recursion, which normalises and stats every path.
const filesIn = (folder) =>
  readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    return entry.isDirectory() ? filesIn(path) : path;
  });
const sources = ["lib", "suites"].flatMap(filesIn).filter((path) => path.endsWith(".ts"));
// The stamp lists them, because deleting or moving a source makes none of them newer.
const listing = sources.join("\n");

const labPrograms = readdirSync(join(root, "lib", "lab")).filter((name) =>
  existsSync(join(root, "lib", "lab", name, "main.ts")),
);

const newest = Math.max(...sources.map((path) => modifiedAt(join(root, path))));

if (newest >= modifiedAt(stamp) || readFileSync(stamp, "utf8") !== listing) {
  const { build } = await import("esbuild");
  const common = { absWorkingDir: root, platform: "node", target: "node20", metafile: true, logLevel: "error" };
  // Such an import is then made from the bundle's folder, and no longer from its own file's.
  const keepLazy = ({ kind, path, resolveDir }) =>
    kind === "dynamic-import"
      ? { path: `./${relative(join(root, "lib/cli"), join(resolveDir, path))}`, external: true }
      : undefined;
  const declarationsOnly = {
    name: "declarations",
    setup: ({ onLoad }) =>
      onLoad({ filter: /scenarios.declarations\.ts$/ }, () => ({
        contents: readFileSync(join(root, "lib/scenarios/index.ts"), "utf8").replace(
          /export \* from (.*)index/g,
          "import $1scenario",
        ),
      })),
  };
  const builds = await Promise.all([
    build({
      ...common,
      entryPoints: sources,
      format: "esm",
      plugins: [declarationsOnly],
      outbase: root,
      outdir: "dist",
    }),
    // All that --help needs as one file, since Node takes over a millisecond for each module. Commands stay apart.
    build({
      ...common,
      entryPoints: ["lib/cli/main.ts"],
      bundle: true,
      format: "esm",
      plugins: [declarationsOnly, { name: "lazy", setup: ({ onResolve }) => onResolve({ filter: /^\./ }, keepLazy) }],
      outfile: "dist/lib/cli/start.js",
    }),
    // One file for each program that runs inside a lab, so that a sandboxed host needs no node_modules.
    build({
      ...common,
      entryPoints: labPrograms.map((name) => ({
        in: `lib/lab/${name}/main.ts`,
        out: name,
      })),
      bundle: true,
      format: "cjs",
      outdir: "dist/lab-programs",
      outExtension: { ".js": ".cjs" },
    }),
  ]);
  // File by file, and not the whole folder before the build, since another command may be running from it.
  const current = new Set([
    ...builds.flatMap(({ metafile }) => Object.keys(metafile.outputs)),
    ...sources.map((path) => `dist/${path.replace(/\.ts$/, ".d.ts")}`),
    "dist/.built",
  ]);
  const holdsCurrent = (folder) => [...current].some((path) => path.startsWith(`${folder}/`));
  for (let path of filesIn("dist").filter((path) => !current.has(path))) {
    while (!holdsCurrent(dirname(path))) path = dirname(path);
    rmSync(join(root, path), { recursive: true, force: true });
  }
  writeFileSync(stamp, listing);
}
