import { expect } from "chai";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { findExecutable } from "../../../lib/lab/install/executables.js";
import type { Machine } from "../../../lib/lab/install/node-parts.js";
import {
  CNI_PLUGINS,
  CONTAINERD_PROGRAMS,
  KUBERNETES_NODE_PROGRAMS,
  VERSIONS,
} from "../../../lib/lab/install/node-releases.js";
import { KUBERNETES_PROGRAMS, KUBERNETES_VERSION } from "../../../lib/lab/install/releases.js";
import { ensureNodePrograms } from "../../../lib/lab/node-programs.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { packagePath } from "../../../lib/support/package-root.js";
import { newFolder, quorumDrill, start } from "../../support/cli.js";
import { folderOf, standIn } from "../../support/node-stand-ins.js";
import { rejection } from "../../support/rejection.js";
import { ReleaseSite } from "../../support/release-site.js";

const ETCD = ["etcd", "etcdctl", "etcdutl"];
const ALL = [
  ...KUBERNETES_NODE_PROGRAMS,
  ...CONTAINERD_PROGRAMS,
  ...CNI_PLUGINS,
  ...ETCD,
  "runc",
  "coredns",
  "jq",
  "nft",
];

describe("the programs of real nodes", () => {
  const original = { ...process.env };
  let site: ReleaseSite;
  let cache: string;
  beforeEach(async () => {
    site = await ReleaseSite.start(standIn);
    await site.publishNodePrograms(standIn);
    cache = process.env.XDG_CACHE_HOME = newFolder();
  });
  afterEach(() => {
    site.stop();
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, original);
  });

  /** It has no apt and no conda. */
  const machineWith = (system: string): Machine => ({
    env: site.nodeMirrors(),
    findSystemTool: (name) => findExecutable(name, [system]),
    condaClient: undefined,
    distribution: { name: "test", packages: {} },
  });
  const install = (system: string, prefix = newFolder()) =>
    ensureNodePrograms({ prefix }, undefined, {}, machineWith(system));
  const fromFolder = (folder: string, system = newFolder()) =>
    ensureNodePrograms({ prefix: folder }, folder, {}, machineWith(system));

  it("are downloaded once, and anyone can run them whatever the umask", async () => {
    const system = folderOf(["nft"]);
    const umask = process.umask(0o077);
    const programs = await install(system).finally(() => process.umask(umask));
    const { paths, cniFolder, roots, versions } = programs;
    expect(versions).to.eql({ kubernetes: KUBERNETES_VERSION, etcd: "3.5.16", coredns: VERSIONS.COREDNS });
    const files = [...Object.values(paths), ...CNI_PLUGINS.map((name) => join(cniFolder, name))];
    expect(files.map((file) => basename(file))).to.have.members(ALL);
    for (const file of files.filter((path) => path !== paths.nft)) {
      expect(fs.readFileSync(file)).to.eql(standIn(basename(file)));
      expect(roots).to.include(dirname(file));
      for (let path = file; basename(path) !== "quorum-drill"; path = dirname(path)) {
        expect(fs.statSync(path).mode & 0o005, path).to.equal(0o005);
      }
    }
    site.seen.length = 0;
    expect(await install(system)).to.eql(programs);
    expect(site.seen).to.eql([]);
  });

  it("are the system's where it has them, and its containerd and kubelet are never run", async () => {
    const system = folderOf([...ALL, "crictl"]);
    const base = folderOf(KUBERNETES_NODE_PROGRAMS);
    for (const path of [join(system, "containerd"), join(base, "kubelet")]) {
      fs.writeFileSync(path, `#!/bin/sh\n: >${cache}/ran\n`);
    }
    const { paths, crictl } = await install(system, base);
    expect([paths.containerd, paths.etcd, paths.nft, crictl!].map(dirname)).to.eql(Array(4).fill(system));
    expect(dirname(paths.kubelet)).to.equal(base);
    expect(paths.runc).to.include(cache);
    expect(fs.existsSync(join(cache, "ran"))).to.equal(false);
  });

  const unfit: Record<string, [keyof Awaited<ReturnType<typeof install>>["paths"], () => string]> = {
    "containerd 1.5": ["ctr", () => folderOf(ALL, { ctr: "ctr github.com/containerd/containerd v1.5.9" })],
    "containerd without its shim": ["ctr", () => folderOf(["containerd", "ctr", "nft"])],
    "etcd 3.4": ["etcd", () => folderOf(ALL, { etcd: "etcd Version: 3.4.23" })],
  };
  for (const [what, [program, system]] of Object.entries(unfit)) {
    it(`do not include the system's ${what}`, async () =>
      expect((await install(system())).paths[program]).to.include(cache));
  }

  it("are refused before any download where nft is too old and cannot be fetched", async () => {
    const { message, remedy } = await rejection(install(folderOf(["nft"], { nft: "nftables v0.9.8" })), RefusedError);
    expect(`${message} ${remedy}`).to.match(/nft 1\.0\.1 or later.*packages nftables/);
    expect(site.seen).to.eql([]);
  });

  it("are refused when a download was changed, with the variable of its mirror", async () => {
    site.files.set(
      [...site.files.keys()].find((path) => /runc\.a/.test(path))!,
      "changed",
    );
    expect((await rejection(install(folderOf(["nft"])), RefusedError)).remedy).to.include("QUORUM_DRILL_RUNC_MIRROR");
  });

  it("come from --programs and the system, with the whole of a conda prefix and with their own versions", async () => {
    const [prefix, system] = [newFolder(), folderOf(["jq"])];
    folderOf(
      ALL.filter((name) => name !== "jq"),
      {},
      join(prefix, "bin"),
    );
    expect((await fromFolder(prefix, system)).roots).to.have.members([join(prefix, "bin"), system]);
    fs.mkdirSync(join(prefix, "conda-meta"));
    const { roots, versions } = await fromFolder(prefix, system);
    expect(roots).to.have.members([prefix, system]);
    expect(versions).to.eql({ kubernetes: "1.33.4", etcd: "3.5.16", coredns: "1.11.3" });
  });

  it("can be downloaded into a folder for --programs", async () => {
    const folder = newFolder();
    const script = [process.execPath, packagePath("scripts", "download-programs.js"), "--real-nodes", folder];
    const { code, all } = await start(script, site.nodeMirrors()).ended;
    expect(code, all).to.equal(0);
    expect((await fromFolder(folder, folderOf(["nft"]))).cniFolder).to.equal(join(folder, "bin"));
  });

  it("are not installed for a --programs that lacks one", async () => {
    const folder = folderOf(ALL.filter((name) => name !== "coredns"));
    expect((await rejection(fromFolder(folder), RefusedError)).message).to.include(`${folder} does not have CoreDNS`);
    expect([site.seen, fs.readdirSync(cache)]).to.eql([[], []]);
  });

  it("are refused where they lie in the home folder itself", async () => {
    process.env.HOME = folderOf(ALL);
    expect((await rejection(fromFolder(process.env.HOME), RefusedError)).message).to.include("your home folder");
  });

  it("are left alone by doctor, which says what is there, what is missing and what a first run installs", async () => {
    const doctor = (folder: string, ...flags: string[]) =>
      quorumDrill(["doctor", "--target", "lab", "--json", ...flags], {
        ...site.nodeMirrors(),
        QUORUM_DRILL_PROGRAMS: folder,
      }).then(({ stdout }) => JSON.parse(stdout));
    const folder = folderOf(
      [...ALL, ...KUBERNETES_PROGRAMS, "sshd", "ssh-keygen", "bwrap"].filter((name) => name !== "ptp"),
    );
    const [first, own, simulated] = await Promise.all([
      doctor("", "--lab-nodes", "real"),
      doctor(folder, "--lab-nodes", "real"),
      doctor(folder),
    ]);
    expect(first.notes.join("\n")).to.include(`The first run installs CoreDNS from 127.0.0.1:${site.port}`);
    expect(own.notes).to.include(`Found containerd in ${folder}.`);
    expect(own.exitCode).to.equal(2);
    expect(own.checks.find(({ name }) => name === "real nodes: the CNI plugins").remedy).to.include("Put ptp,");
    expect(JSON.stringify(simulated)).to.not.include("real nodes");
    expect([site.seen, fs.readdirSync(cache)]).to.eql([[], []]);
  });
});
