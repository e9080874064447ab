import { expect } from "chai";
import { mkdirSync, writeFileSync } from "node:fs";
import { release } from "node:os";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { procedureOf } from "../../../lib/lab/install/distribution.js";
import { requireInotify, requireNetfilter } from "../../../lib/lab/install/kernel.js";
import { sourcesFor } from "../../../lib/lab/install/locate.js";
import { nodeParts } from "../../../lib/lab/install/node-parts.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { newFolder } from "../../support/cli.js";

describe("the sources of a real node's programs", () => {
  function sources(name: string, osRelease: string, env = {}, condaClient?: string) {
    const machine = {
      env,
      condaClient,
      findSystemTool: (tool: string) => tool,
      distribution: procedureOf(osRelease),
    };
    const part = nodeParts(machine).find((one) => one.name === name)!;
    return sourcesFor(part, { prefix: undefined, folder: undefined, machine }).map((source) => source.name);
  }
  const [APT, GITHUB] = ["apt's packages", "github.com"];
  const DEBIAN_12 = 'VERSION_ID="12"\nID=debian';

  const cases: [string, string, string[], string[]][] = [
    ["Debian 11", 'VERSION_ID="11"\nID=debian', [GITHUB], [GITHUB]],
    ["Debian 12", DEBIAN_12, [APT, GITHUB], ["the trixie packages at apt's mirror", GITHUB]],
    ["Debian 13", 'VERSION_ID="13"\nID=debian', [APT, GITHUB], [APT, GITHUB]],
    ["Debian unstable", "ID=debian", [APT, GITHUB], [APT, GITHUB]],
    ["Ubuntu 24.04", 'VERSION_ID="24.04"\nID_LIKE=debian\nID=ubuntu', [APT, GITHUB], [GITHUB]],
  ];
  for (const [name, osRelease, containerd, etcd] of cases) {
    it(`fit ${name}`, () =>
      expect([sources("containerd", osRelease), sources("etcd", osRelease)]).to.eql([containerd, etcd]));
  }

  it("begin with conda where there is a client, unless a mirror is named", () => {
    expect(sources("runc", DEBIAN_12)).to.eql([GITHUB]);
    expect(sources("runc", DEBIAN_12, {}, "micromamba")).to.eql(["conda-forge", GITHUB]);
    const mirror = { QUORUM_DRILL_RUNC_MIRROR: "https://mirror.invalid" };
    expect(sources("runc", DEBIAN_12, mirror, "micromamba")).to.eql(["mirror.invalid", "conda-forge"]);
  });
});

describe("the kernel under real nodes", () => {
  function rootWith(files: Record<string, string | Buffer>): string {
    const root = newFolder();
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), content);
    }
    return root;
  }
  const CONFIG =
    "CONFIG_NF_TABLES=y\nCONFIG_NF_CONNTRACK=y\n" +
    ["CT", "NAT", "MASQ", "NUMGEN", "REJECT"].map((name) => `CONFIG_NFT_${name}=y\n`).join("");

  it("needs kube-proxy's netfilter options, and is not blamed when it hides them", () => {
    expect(requireNetfilter(rootWith({ "proc/config.gz": gzipSync(CONFIG) }))).to.equal(undefined);
    const without = CONFIG.replace("CONFIG_NFT_NAT=y", "# CONFIG_NFT_NAT is not set");
    const root = rootWith({ [`boot/config-${release()}`]: without });
    expect(() => requireNetfilter(root)).to.throw(RefusedError, "without CONFIG_NFT_NAT, which");
    expect(requireNetfilter(rootWith({}))).to.include("not checked");
  });

  it("needs its modules loaded already", () => {
    const modular = { "proc/config.gz": gzipSync(CONFIG.replace("TABLES=y", "TABLES=m")) };
    expect(() => requireNetfilter(rootWith(modular))).to.throw(RefusedError, "modules nf_tables, and");
    expect(requireNetfilter(rootWith({ ...modular, "sys/module/nf_tables/refcnt": "0" }))).to.equal(undefined);
  });

  it("is refused with few inotify instances, and gets a note with the usual number", () => {
    const withLimit = (limit: number) =>
      requireInotify(rootWith({ "proc/sys/fs/inotify/max_user_instances": `${limit}\n` }));
    expect(() => withLimit(0)).to.throw(RefusedError, "max_user_instances is 0");
    expect(withLimit(128)).to.include("sysctl fs.inotify.max_user_instances=512");
    expect(withLimit(512)).to.equal(undefined);
  });
});
