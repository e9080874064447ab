// Compiles the AWS SDK into dist/vendor. As npm packages it is ten times the size, and its parts drop a Node.js
// version in a minor release.
import { build } from "esbuild";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const SDK = /^@aws-sdk\//;

/** Points those of `modules` that import the SDK at the compiled copy. Paths are relative to `root`. */
export async function bundleAwsSdk(root, modules) {
  const entryPoints = modules.filter((file) => readFileSync(join(root, file), "utf8").includes('"@aws-sdk/'));
  const importers = new Set(entryPoints.map((file) => join(root, file)));
  const keepOtherImports = ({ importer, path }) =>
    importers.has(importer) && !SDK.test(path) ? { path, external: true } : undefined;
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints,
    plugins: [{ name: "only-the-sdk", setup: ({ onResolve }) => onResolve({ filter: /./ }, keepOtherImports) }],
    bundle: true,
    splitting: true,
    platform: "node",
    target: "node20",
    format: "esm",
    // The SDK's ES modules, since its CommonJS ones would have no named exports here.
    mainFields: ["module", "main"],
    outbase: "dist",
    outdir: "dist",
    chunkNames: "vendor/aws-sdk-[hash]",
    allowOverwrite: true,
    metafile: true,
    logLevel: "error",
  });
  const folders = new Set(
    Object.keys(metafile.inputs).flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []),
  );
  writeFileSync(join(root, "dist/vendor/LICENSES.txt"), licensesOf([...folders].map((folder) => join(root, folder))));
}

/** Each distinct licence text once, after the packages that it covers. */
function licensesOf(folders) {
  const packagesByText = new Map();
  for (const folder of folders.toSorted()) {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const file = ["LICENSE", "LICENSE.txt"].map((name) => join(folder, name)).find(existsSync);
    const text = file ? readFileSync(file, "utf8") : `Licensed under ${license}.\n`;
    packagesByText.set(text, [...(packagesByText.get(text) ?? []), `${name} ${version}`]);
  }
  return [...packagesByText].map(([text, packages]) => `${packages.join("\n")}\n\n${text}`).join("\n----\n\n");
}
