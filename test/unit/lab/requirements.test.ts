import { expect } from "chai";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ensurePrograms } from "../../../lib/lab/programs.js";
import { requireLabMachine, requireUsableOptions } from "../../../lib/lab/requirements.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { newFolder } from "../../support/cli.js";
import { rejection } from "../../support/rejection.js";

function file(content: Buffer | string, mode = 0o755) {
  const path = join(newFolder(), "program");
  writeFileSync(path, content, { mode });
  return path;
}
const withBinary =
  (path: string, extra = {}) =>
  () =>
    requireUsableOptions({
      flavor: "openshift-4.8",
      suites: ["quorum-restore"],
      binaries: { "machine-approver-controller": path },
      args: {},
      bugs: [],
      ...extra,
    });
const elf = (machine: number) =>
  Buffer.concat([Buffer.from("7f454c460201", "hex"), Buffer.alloc(12), Buffer.from([machine, 0])]);

describe("what a lab needs", () => {
  it("is Linux", async () =>
    expect((await rejection(requireLabMachine("darwin"), RefusedError)).remedy).to.include("virtual machine"));

  it("is ip, by its package's name", async () => {
    const error = await rejection(
      requireLabMachine("linux", (tool) => (tool === "ip" ? undefined : tool)),
      RefusedError,
    );
    expect(error.remedy).to.include("iproute2");
  });

  it("is user namespaces", async () => {
    const unshare = file("#!/bin/sh\necho 'unshare: Operation not permitted' >&2; exit 1");
    const { message, remedy } = await rejection(
      requireLabMachine("linux", () => unshare),
      RefusedError,
    );
    expect(message).to.match(/user namespaces.*Operation not permitted/);
    expect(remedy).to.include("sysctl");
  });

  it("is every program in a folder that the user names", async () => {
    expect((await rejection(ensurePrograms(newFolder()), RefusedError)).message).to.include(
      "has no etcd, etcdctl, kube-apiserver",
    );
  });
});

describe("--lab-bin", () => {
  const refusals: [string, () => () => void][] = [
    ["built for macOS", () => withBinary(file(Buffer.from("cffaedfe", "hex")))],
    ["built for Windows", () => withBinary(file("MZ"))],
    ["built for linux/s390x", () => withBinary(file(elf(0x16)))],
    ["is not a program", () => withBinary(file("package main"))],
    ["is not executable", () => withBinary(file("#!/bin/sh", 0o644))],
    ["no such file", () => withBinary(join(newFolder(), "absent"))],
    ["which --lab-bin replaces", () => withBinary(process.execPath, { bugs: ["stale-cache"] })],
    ["has no parts for quorum-restore", () => withBinary(process.execPath, { flavor: "kops" })],
  ];
  for (const [message, attempt] of refusals) {
    it(`is refused with "${message}"`, () => expect(attempt()).to.throw(RefusedError, message));
  }

  it("takes a binary for this machine, or a script", () => {
    expect(withBinary(process.execPath)).not.to.throw();
    expect(withBinary(file("#!/bin/sh"))).not.to.throw();
  });
});
