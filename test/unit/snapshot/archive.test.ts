import { expect } from "chai";
import { execFileSync, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { pack } from "tar-stream";
import { ZipFile } from "yazl";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import { readSnapshot } from "../../../lib/snapshot/read.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { refusedByStaleApprover } from "../checks/drilled.js";
import { read, rejection, sample, scratch, under, write, type Files } from "./files.js";

function tar(files: Files): Promise<Buffer> {
  const archive = pack();
  for (const [name, content] of Object.entries(files)) archive.entry({ name }, content);
  archive.finalize();
  return buffer(archive as AsyncIterable<Buffer>);
}

function zip(files: Files): Promise<Buffer> {
  const archive = new ZipFile();
  for (const [name, content] of Object.entries(files)) archive.addBuffer(Buffer.from(content), name);
  archive.end();
  return buffer(archive.outputStream);
}

/** The name says nothing of the format, as after Prow's upload. */
const saved = (bytes: Buffer): string => join(write({ "must-gather.tar": bytes }), "must-gather.tar");

describe("archives", () => {
  let files: Files;

  before(async () => {
    const noise = randomBytes(600_000).toString("hex");
    files = under("case/must-gather.local.1/image", {
      "namespaces/a/pods/b/c/c/logs/current.log": noise,
      "namespaces/a/pods/b/c/c/logs/previous.log": gzipSync(noise),
      ...(await refusedByStaleApprover()).cluster.files(),
      "nodes/a/journal": noise,
    });
  });

  function xz(test: Mocha.Context, input: Buffer): Buffer {
    if (spawnSync("xz", ["--version"]).error) test.skip();
    return execFileSync("xz", ["-0"], { input, maxBuffer: 2 ** 26 });
  }

  const formats: Record<string, (test: Mocha.Context) => Promise<Buffer>> = {
    tar: () => tar(under(".", files)),
    "tar.gz": async () => gzipSync(await tar(files)),
    "tar.xz": async (test) => xz(test, await tar(files)),
    zip: () => zip(files),
  };
  for (const [format, make] of Object.entries(formats)) {
    it(`reads a ${format} to the same snapshot as its folder`, async function () {
      const snapshot = await readSnapshot(saved(await make(this)));
      expect(snapshot).to.eql(await read(files));
      expect(diagnose(snapshot).findings[0]?.cause).to.equal("stale-cache");
    });

    it(`refuses a ${format} past a limit`, async function () {
      const path = saved(await make(this));
      for (const limits of [{ entries: 5 }, { unpackedBytes: 100_000 }]) {
        expect(await rejection(readSnapshot(path, { limits })))
          .to.be.instanceOf(RefusedError)
          .with.property("message")
          .that.includes("past a limit");
      }
    });

    it(`${format === "zip" ? "refuses" : "reads the start of"} a ${format} that was cut`, async function () {
      const whole = await make(this);
      const reading = readSnapshot(saved(whole.subarray(0, whole.length * 0.9)));
      if (format === "zip") return void expect((await rejection(reading)).message).to.include("is cut or broken");
      const { warnings, nodes, incomplete } = await reading;
      expect(warnings[0]).to.include("must-gather.tar is cut or broken");
      expect(nodes).to.have.length(1);
      expect(incomplete).to.include("machines");
    });
  }

  it("survives a cut inside a file that it is reading", async () => {
    const whole = await tar(files);
    for (const length of [300_000, 1_500_000, whole.indexOf("Provisioned")]) {
      expect((await readSnapshot(saved(whole.subarray(0, length)))).warnings[0]).to.include("is cut or broken");
    }
  });

  it("writes nothing, whatever names an archive holds", async () => {
    const outside = scratch();
    const path = saved(await tar({ ...files, [`${outside}/timestamp`]: "x", "../drill.txt": "x" }));
    expect((await readSnapshot(path)).nodes).to.have.length(1);
    expect([readdirSync(outside), readdirSync(dirname(path))]).to.eql([[], ["must-gather.tar"]]);
  });

  it("refuses a decompression bomb without unpacking all of it", async () => {
    const member = gzipSync(Buffer.alloc(2 ** 24));
    const bomb = Buffer.concat(Array.from({ length: 640 }, () => member));
    const error = await rejection(read({ ...files, "audit_logs/kube-apiserver/a.log": bomb }));
    expect(error.message).to.include("decompression bomb");
  });

  it("reads a real must-gather that the system's tar packed", async function () {
    const folder = sample(this, "aws-4.8");
    const path = join(scratch(), "must-gather.tar.gz");
    execFileSync("tar", ["-czf", path, "-C", folder, "."]);
    expect(await readSnapshot(path)).to.eql(await readSnapshot(folder));
  });
});
