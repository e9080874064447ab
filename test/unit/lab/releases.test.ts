import { expect } from "chai";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ETCD_VERSION, releaseFiles } from "../../../lib/lab/install/releases.js";
import { ensurePrograms } from "../../../lib/lab/programs.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { newFolder } from "../../support/cli.js";
import { rejection } from "../../support/rejection.js";

describe("the makers' releases", () => {
  for (const [arch, goArch] of Object.entries({ x64: "amd64", arm64: "arm64" })) {
    it(`are looked for where they are published for ${goArch}`, () => {
      const [etcd, apiServer] = releaseFiles({}, arch).map(({ url, checksumUrl }) => [url.href, checksumUrl.href]);
      const release = `https://github.com/etcd-io/etcd/releases/download/v${ETCD_VERSION}`;
      expect(etcd).to.deep.equal([`${release}/etcd-v${ETCD_VERSION}-linux-${goArch}.tar.gz`, `${release}/SHA256SUMS`]);
      const program = `https://dl.k8s.io/release/v1.34.3/bin/linux/${goArch}/kube-apiserver`;
      expect(apiServer).to.deep.equal([program, `${program}.sha256`]);
    });
  }

  it("are refused for another processor", () =>
    expect(() => releaseFiles({}, "riscv64")).to.throw(RefusedError, "riscv64"));

  for (const value of ["mirror.invalid/etcd", "ftp://me:secret@mirror.invalid", "https://mirror.invalid/?key=secret"]) {
    it(`are refused from the mirror ${value}, which is not repeated`, () => {
      expect(() => releaseFiles({ QUORUM_DRILL_ETCD_MIRROR: value })).to.throw(
        RefusedError,
        /^QUORUM_DRILL_ETCD_MIRROR is not the address of a mirror$/,
      );
    });
  }
});

describe("a folder of programs", () => {
  const KUBERNETES = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"];

  function folderWith(etcd: string, extra: string[] = [], sshd = "echo OpenSSH_10.5p1 >&2") {
    const bin = join(newFolder(), "bin");
    mkdirSync(bin);
    const write = (name: string, script = "") =>
      writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    for (const name of ["etcdctl", "ssh-keygen", "bwrap", ...KUBERNETES, ...extra]) write(name);
    write("etcd", `echo 'etcd Version: ${etcd}'`);
    write("sshd", sshd);
    return bin;
  }

  it("has etcdctl stand in for etcdutl before etcd 3.6", async () => {
    for (const version of ["3.4.16", "3.5.30"]) {
      expect((await ensurePrograms(folderWith(version))).paths.etcdutl).to.match(/\/etcdctl$/);
    }
    expect((await ensurePrograms(folderWith("3.6.6", ["etcdutl"]))).paths.etcdutl).to.match(/\/etcdutl$/);
  });

  const refusals = { "3.6.6": "has no etcdutl", "3.3.27": "has etcd 3.3", "3.7.1": "has etcd 3.7" };
  for (const [version, message] of Object.entries(refusals)) {
    it(`is refused with "${message}"`, async () =>
      expect((await rejection(ensurePrograms(folderWith(version)), RefusedError)).message).to.include(message));
  }

  it("tells which sshd has penalties to turn off", async () => {
    const has = async (sshd: string) => (await ensurePrograms(folderWith("3.4.16", [], sshd))).sshdHasPenalties;
    expect(await has("echo 'unknown option -- V' >&2; echo 'OpenSSH_8.9p1 Ubuntu' >&2; exit 1")).to.equal(false);
    expect(await has("echo OpenSSH_9.7p1 >&2")).to.equal(false);
    expect(await has("echo OpenSSH_9.8p1 >&2")).to.equal(true);
    expect(await has("echo OpenSSH_10.0p2 >&2")).to.equal(true);
  });
});
