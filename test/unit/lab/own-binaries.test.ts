import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { chmodSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readBinary } from "../../../lib/config/own-binary.js";
import { readLab } from "../../../lib/config/read-lab.js";
import { entryPointOf } from "../../../lib/lab/own/entry-point.js";
import { placeStandIns, standInsFor } from "../../../lib/lab/own/stand-ins.js";
import { requireUsableOptions } from "../../../lib/lab/requirements.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { newFolder } from "../../support/cli.js";
import { fileWith, folderWith } from "../../support/manifests.js";
import { APPROVER, settingsOf } from "../config/settings.js";

const SH = "#!/bin/sh\n";
const labWith = (path: string) => readLab(settingsOf({ "lab-bin": `${APPROVER}=${path}` }), ["quorum-restore"]);

describe("a folder of --lab-bin", () => {
  const entryOf = (files: Record<string, string>, command?: string[]) =>
    entryPointOf("it", folderWith(files), { command });
  const project = { "package.json": '{"main":"lib"}', "lib/index.js": "", "dist/a.js": "", "a.js": "", "bin/tool": SH };

  it("runs the file that the command names", () => {
    expect(entryOf(project, ["/usr/local/bin/tool", "a.js"])).to.equal("bin/tool");
    expect(entryOf(project, ["node", "-r", "./a.js", "/app/dist/a.js"])).to.equal("dist/a.js");
    expect(entryOf(project, ["sh", "-c", "cat package.json; exec tool --all"])).to.equal("bin/tool");
  });

  it("or else what package.json names, or else the only executable", () => {
    expect(entryOf(project, null)).to.equal("lib/index.js");
    expect(entryOf(project, ["/manager"])).to.equal("lib/index.js");
    expect(entryOf({ ...project, "package.json": '{"main":"lib","bin":{"a":"./a.js"}}' })).to.equal("a.js");
    expect(entryOf({ "bin/tool": SH, "notes.txt": "" })).to.equal("bin/tool");
  });

  it("is refused where that is not clear", () => {
    expect(() => entryOf({ "a.txt": "" })).to.throw(RefusedError, "it has no executable");
    expect(() => entryOf({ a: SH, "bin/b": SH })).to.throw(RefusedError, "several executables: a, bin/b");
    expect(() => entryOf({ "package.json": '{"main":"x.js"}', a: SH })).to.throw(RefusedError, "names x.js, which");
    expect(() => entryOf({ "package.json": "{" })).to.throw(RefusedError, "package.json cannot be read");
  });

  it("is refused with a link that leads out of it", () => {
    const folder = folderWith({ "bin/tool": SH });
    symlinkSync("../bin/tool", join(folder, "bin/alias"));
    writeFileSync(join(folder, "package.json"), '{"bin":"bin/tool"}');
    requireUsableOptions(labWith(folder));
    symlinkSync("../node_modules", join(folder, "node_modules"));
    expect(() => requireUsableOptions(labWith(folder))).to.throw(RefusedError, "its node_modules is a link");
  });

  it("has a digest that follows its files, and not its place or a run's results", () => {
    const files = { tool: SH, "node_modules/a/index.js": "1" };
    const digestWith = (more: Record<string, string>) => readBinary(folderWith({ ...files, ...more })).digest;
    expect(digestWith({ "artifacts/result.json": "", ".git/HEAD": "" })).to.equal(digestWith({}));
    expect(digestWith({ "node_modules/a/index.js": "2" })).not.to.equal(digestWith({}));
    const folder = folderWith(files);
    chmodSync(join(folder, "tool"), 0o644);
    expect(readBinary(folder).digest).not.to.equal(digestWith({}));
  });
});

describe("a Node script of --lab-bin", () => {
  const script = (name: string, code: string, word = "hello") =>
    join(
      folderWith({
        [`src/${name}`]: code,
        "node_modules/word/index.js": `module.exports = require("path").basename("/${word}") + typeof __dirname;`,
      }),
      "src",
      name,
    );
  const outputOf = (path: string, name: string) => {
    const [{ source }] = placeStandIns(standInsFor(labWith(path), ""), newFolder()).ownFiles;
    return execFileSync(process.execPath, [join(source, name)], { encoding: "utf8", timeout: 20_000 });
  };
  const MODULE = '#!/usr/bin/env node\nimport word from "word"; console.log(await word);';

  it("runs away from the packages above it, in its own format", () => {
    expect(outputOf(script("a.js", MODULE), "a.js")).to.equal("hellostring\n");
    const commonJs = 'if (require.main === module) console.log(require("word"));';
    expect(outputOf(script("a.js", commonJs), "a.js")).to.equal("hellostring\n");
  });

  it("has a digest that follows those packages", () => {
    const digestWith = (word: string) => readBinary(script("a.mjs", MODULE, word)).digest;
    expect(digestWith("a")).to.equal(digestWith("a")).and.not.to.equal(digestWith("b"));
  });

  it("is left as it is if it imports only Node's modules", () => {
    expect(readBinary(fileWith("a.mjs", 'import "node:fs"; import "path"; class A {}')).bundle).to.equal(undefined);
  });

  it("is refused if an import is missing", () => {
    expect(() => readBinary(fileWith("a.mjs", '\nimport "absent";'))).to.throw(RefusedError, /a.mjs:2: .*"absent"/);
  });
});
