// Builds dist/ as the package ships it: with declarations, the AWS SDK, and only the modules that can be loaded.
// npm runs this before it packs, and in its clone when it installs from a git URL.
import { spawnSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const filesIn = (folder) => readdirSync(join(root, folder), { recursive: true }).map((file) => join(folder, file));

rmSync(join(root, "dist"), { recursive: true, force: true });
await import("./prepare.js");

// The lab's programs are bundled, so most of lib/lab is not needed a second time.
const loadedByPath = ["lib/index.js", "lib/cli/start.js", "lib/cli/mocha-fixture.js", "lib/suite/spec.js"].map((file) =>
  join("dist", file),
);
const { build } = await import("esbuild");
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: [...loadedByPath, ...filesIn("dist/suites")],
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
  write: false,
  outdir: "dist",
  metafile: true,
  logLevel: "error",
});
const needed = new Set(Object.keys(metafile.inputs).map((file) => join(file)));
for (const file of filesIn("dist/lib")) if (file.endsWith(".js") && !needed.has(file)) rmSync(join(root, file));

const { bundleAwsSdk } = await import("./bundle-aws-sdk.js");
await bundleAwsSdk(root, [...needed]);

// npm may have compiled these optional add-ons for this machine, and the package carries their libraries to any other.
for (const folder of ["ssh2/lib/protocol/crypto/build", "cpu-features/build"]) {
  rmSync(join(root, "node_modules", folder), { recursive: true, force: true });
}

const tsc = join(root, "node_modules", "typescript", "bin", "tsc");
const { status } = spawnSync(process.execPath, [tsc, "-p", "tsconfig.build.json"], {
  cwd: root,
  stdio: ["ignore", 2, 2],
});
process.exitCode = status ?? 1;
