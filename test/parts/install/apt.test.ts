import { expect } from "chai";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { unpackPackages, type AptOptions, type AptRequest } from "../../../lib/lab/install/apt.js";
import { findSystemTool } from "../../../lib/lab/install/executables.js";
import { installPart } from "../../../lib/lab/install/locate.js";
import { nodeParts } from "../../../lib/lab/install/node-parts.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { AptRepository, SigningKey } from "../../support/apt-repository.js";
import { newFolder } from "../../support/cli.js";
import { standIn } from "../../support/node-stand-ins.js";
import { rejection } from "../../support/rejection.js";
import { ReleaseSite } from "../../support/release-site.js";

const hasApt = ["apt-get", "dpkg-deb", "gpg", "gpg-agent"].every(findSystemTool);

(hasApt ? describe : describe.skip)("unpacking the distribution's packages, with no package lists", () => {
  const ETCD = { packages: ["etcd-server"] };
  const etcdOf = (release: string) => [{ name: "etcd-server", files: { "usr/bin/etcd": release } }];
  let key: SigningKey, stranger: SigningKey, site: ReleaseSite, repository: AptRepository, folder: string;
  before(() => ([key, stranger] = [new SigningKey(), new SigningKey()]));
  after(() => [key, stranger].forEach((one) => one.close()));
  beforeEach(async () => {
    site = await ReleaseSite.start(standIn);
    repository = new AptRepository(site, key);
    repository.publish("old", etcdOf("old"));
    repository.configure("sources.list", sourceAt(repository.uri));
    folder = join(newFolder(), "env");
  });
  afterEach(() => site.stop());

  const sourceAt = (uri: string) => `deb [signed-by=${repository.keyring}] ${uri} old main`;
  const env = () => ({ PATH: process.env.PATH, APT_CONFIG: repository.config });
  const unpack = (request: AptRequest, options?: AptOptions) =>
    unpackPackages(folder, request, { env: env(), ...options });
  const borrowed = () => ({ ...ETCD, borrow: { ownRelease: "old", release: "new", keyring: repository.keyring } });
  const etcd = () => readFileSync(join(folder, "usr/bin/etcd"), "utf8");

  it("brings the libraries but not the C library, and neither runs the machine's hooks nor writes its state", async () => {
    repository.publish("old", [
      { name: "nftables", depends: "libnftables1, netbase", files: { "usr/sbin/nft": "" } },
      { name: "libnftables1", depends: "libmnl0, libc6", files: { "usr/lib/libnftables.so": "" } },
      ...["libmnl0", "libc6", "netbase"].map((name) => ({ name, files: { [`usr/lib/${name}`]: "" } })),
    ]);
    repository.configure("apt.conf.d/hook", `APT::Update::Post-Invoke { "touch ${repository.etc}/state/hook"; };`);
    await unpack({ packages: ["nftables"], withLibraries: true });
    expect(readdirSync(folder)).to.eql(["usr"]);
    expect(readdirSync(join(folder, "usr/lib"))).to.have.members(["libnftables.so", "libmnl0"]);
    expect(readdirSync(join(repository.etc, "state"))).to.eql([]);
  });

  it("is not stopped by another vendor's broken source", async () => {
    repository.configure("sources.list.d/vendor.list", sourceAt(`${repository.uri}-gone`));
    await unpack(ETCD);
    expect(etcd()).to.equal("old");
  });

  for (const form of ["one line", "deb822", "a list of mirrors"]) {
    it(`takes a later release from the mirror of a source given as ${form}`, async () => {
      repository.publish("new", etcdOf("new"));
      repository.configure("apt.conf.d/release", 'APT::Default-Release "old";');
      if (form !== "one line") {
        repository.configure("sources.list", "");
        repository.configure("mirrors", repository.uri);
        const uri = form === "deb822" ? repository.uri : `mirror+file://${repository.etc}/mirrors`;
        const stanza = `Types: deb\nURIs: ${uri}\nSuites: old old-updates\nComponents: main contrib`;
        repository.configure("sources.list.d/own.sources", stanza);
      }
      await unpack(borrowed());
      expect(etcd()).to.equal("new");
    });
  }

  it("refuses a release that a stranger signed, even where the machine's apt would take it", async () => {
    repository.publish("new", etcdOf("new"), stranger);
    const lax = 'Acquire::AllowInsecureRepositories "true"; APT::Get::AllowUnauthenticated "true";';
    repository.configure("apt.conf.d/lax", lax);
    expect((await rejection(unpack(borrowed()), RefusedError)).message).to.include("is not signed");
    expect(existsSync(join(folder, "usr"))).to.equal(false);
  });

  it("refuses a changed package, and shows no password", async () => {
    repository.configure("sources.list", sourceAt(repository.uri.replace("//", "//me:secret@")));
    const path = "/debian/pool/old/etcd-server.deb";
    site.files.set(path, Buffer.from(site.files.get(path)!).reverse());
    const { message } = await rejection(unpack(ETCD), RefusedError);
    expect(message).to.include("Hash Sum mismatch").and.not.include("secret");
  });

  it("says so when no source is the distribution's", async () => {
    repository.configure("sources.list", "");
    expect((await rejection(unpack(borrowed()), RefusedError)).message).to.include("no source for old main");
  });

  it("stops a download when it is cancelled, and goes no further", async () => {
    const [stop, reason] = [new AbortController(), new Error("cancelled")];
    site.faults.set("/debian/dists/old/InRelease", () => stop.abort(reason));
    expect(await rejection(unpack(ETCD, { signal: stop.signal }), Error)).to.equal(reason);
    expect(site.seen).to.have.length(1);
  });

  it("gives up on a mirror that never answers", async () => {
    site.faults.set("/debian/dists/old/InRelease", () => undefined);
    const { message } = await rejection(unpack(ETCD, { timeoutMs: 300 }), RefusedError);
    expect(message).to.include("apt-get to get etcd-server");
  });

  it("gives way to the makers' release where the package lacks a program, and gives both reasons if that fails", async () => {
    const cache = process.env.XDG_CACHE_HOME;
    process.env.XDG_CACHE_HOME = newFolder();
    try {
      const distribution = { name: "test", packages: { etcd: ETCD } };
      const machine = {
        env: { ...env(), ...site.nodeMirrors() },
        findSystemTool,
        condaClient: undefined,
        distribution,
      };
      const part = nodeParts(machine).find(({ name }) => name === "etcd")!;
      const published = new Map(site.files);
      for (const path of published.keys()) if (path.startsWith("/etcd")) site.files.delete(path);
      const { message } = await rejection(installPart(part, part.sources(), {}), RefusedError);
      expect(message).to.match(/apt's packages, lacks one of etcd[^]*answered 404/);
      for (const [path, content] of published) site.files.set(path, content);
      expect((await installPart(part, part.sources(), {})).paths.etcdutl).to.include("/releases-");
    } finally {
      if (cache === undefined) delete process.env.XDG_CACHE_HOME;
      else process.env.XDG_CACHE_HOME = cache;
    }
  });
});
