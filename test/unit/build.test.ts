import { expect } from "chai";
import { cpSync, existsSync, mkdirSync, renameSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { packagePath } from "../../lib/support/package-root.js";
import { newFolder } from "../support/cli.js";
import { succeed } from "../support/package.js";

describe("building a checkout", () => {
  let root: string;
  const build = () => succeed(root, process.execPath, "scripts/prepare.js");
  const has = (path: string) => existsSync(join(root, path));

  beforeEach(async () => {
    root = newFolder();
    for (const path of ["scripts/prepare.js", "package.json"]) cpSync(packagePath(path), join(root, path));
    symlinkSync(packagePath("node_modules"), join(root, "node_modules"));
    for (const path of ["lib/cli/main.ts", "lib/lab/kept/main.ts", "lib/lab/gone/main.ts", "suites/old.ts"]) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), "export {};");
    }
    await build();
  });

  it("removes what was built from a deleted source, though no other has changed", async () => {
    const outputs = ["dist/lib/lab/gone", "dist/lab-programs/gone.cjs"];
    expect(outputs.filter(has)).to.deep.equal(outputs);
    rmSync(join(root, "lib/lab/gone"), { recursive: true });
    await build();
    expect(outputs.filter(has)).to.deep.equal([]);
    expect(["dist/lab-programs/kept.cjs", "dist/lib/cli/start.js"].every(has)).to.equal(true);
  });

  it("follows a source that was renamed, which keeps its time", async () => {
    renameSync(join(root, "suites/old.ts"), join(root, "suites/new.ts"));
    await build();
    expect(["dist/suites/old.js", "dist/suites/new.js"].filter(has)).to.deep.equal(["dist/suites/new.js"]);
  });

  it("does nothing when no source has changed", async () => {
    const builtAt = () => statSync(join(root, "dist/.built")).mtimeMs;
    const first = builtAt();
    await build();
    expect(builtAt()).to.equal(first);
  });
});
