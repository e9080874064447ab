import { expect } from "chai";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import * as today from "../../lib/index.js";
import { packagePath } from "../../lib/support/package-root.js";
import { readJson, unpack } from "./released.js";
import { typeLossesOf } from "./type-losses.js";

/** Users pass it on inside a `Cluster`, and no export or document offers its members. Its file is held elsewhere. */
const OPAQUE_TYPES = ["Journal"];

describe("the released exports", () => {
  let program: ts.Program;
  let declarations: string;
  let consumers: string[];

  before(() => {
    const folder = unpack("api");
    symlinkSync(packagePath("node_modules"), join(folder, "node_modules"));
    declarations = join(folder, "lib/index.d.ts");
    const suites = readdirSync(join(folder, "suites")).map((name) => join(folder, "suites", name));
    consumers = [packagePath("test/contract/consumer.ts"), ...suites];
    const { config } = ts.readConfigFile(packagePath("tsconfig.json"), ts.sys.readFile);
    const { options } = ts.parseJsonConfigFileContent(config, ts.sys, packagePath());
    program = ts.createProgram([declarations, ...consumers], {
      ...options,
      typeRoots: [packagePath("node_modules/@types")],
    });
  });

  it("are all there at run time", () => {
    expect(Object.keys(today)).to.include.members(readJson(unpack("api"), "exports.json"));
  });

  it("keep every field, parameter and result that can be reached through them", () => {
    expect(typeLossesOf(program, declarations, packagePath("lib/index.ts"), OPAQUE_TYPES)).to.deep.equal([]);
  });

  it("still compile the released suites, the example and a user's own values", () => {
    const errors = consumers.flatMap((file) => ts.getPreEmitDiagnostics(program, program.getSourceFile(file)));
    expect(errors.map((error) => ts.formatDiagnostic(error, ts.createCompilerHost({}))).join("")).to.equal("");
  });
});
