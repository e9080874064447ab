import { expect } from "chai";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { procedureOf } from "../../../lib/lab/install/distribution.js";
import { namespaceRefusal } from "../../../lib/lab/install/user-namespaces.js";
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

  const systemOf = (osRelease: string, lacking: string[], unshare = "/bin/true") => ({
    env: {},
    find: (tool: string) => (lacking.includes(tool) ? undefined : unshare),
    distribution: procedureOf(osRelease),
  });

  it("is the system's tools, in one command with what else this system cannot get by itself", async () => {
    const remedyOn = async (osRelease: string) =>
      (await rejection(requireLabMachine("linux", systemOf(osRelease, ["unshare", "tar", "ip"])), RefusedError)).remedy;
    expect(await remedyOn("ID=fedora")).to.equal("Run: sudo dnf install util-linux tar iproute");
    expect(await remedyOn("ID=debian")).to.equal("Run: sudo apt-get install --no-install-recommends util-linux tar");
  });

  it("is user namespaces, which are asked for before any tool", async () => {
    const unshare = file("#!/bin/sh\necho 'unshare: Operation not permitted' >&2; exit 1");
    const { message } = await rejection(requireLabMachine("linux", systemOf("", ["tar"], unshare)), RefusedError);
    expect(message).to.match(/user namespaces.*Operation not permitted/);
  });

  const fixes = {
    "kernel/apparmor_restrict_unprivileged_userns": "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0",
    "kernel/unprivileged_userns_clone": "sudo sysctl kernel.unprivileged_userns_clone=1",
    "user/max_user_namespaces": "sudo sysctl user.max_user_namespaces=15000",
    "no setting": "seccomp",
  };
  for (const [culprit, fix] of Object.entries(fixes)) {
    it(`is user namespaces, with the one fix for ${culprit}`, () => {
      const root = newFolder();
      for (const [index, path] of Object.keys(fixes).slice(0, 3).entries()) {
        const [allows, forbids] = index === 0 ? [0, 1] : [1, 0];
        mkdirSync(dirname(join(root, "proc/sys", path)), { recursive: true });
        writeFileSync(join(root, "proc/sys", path), `${path === culprit ? forbids : allows}\n`);
      }
      const { remedy } = namespaceRefusal("", root);
      expect(Object.values(fixes).filter((one) => remedy.includes(one))).to.deep.equal([fix]);
    });
  }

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
