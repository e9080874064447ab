import { expect } from "chai";
import * as fs from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { sweepAttempts } from "../../../lib/lab/install/attempts.js";
import { installByFirstOf } from "../../../lib/lab/install/first-run.js";
import { thisMachine } from "../../../lib/lab/install/node-parts.js";
import { installOnce } from "../../../lib/lab/install/publish.js";
import { condaRoute, releaseRoute, routesFor } from "../../../lib/lab/install/routes.js";
import { shortfallOf, SYSTEM_PROGRAMS, thisSystem } from "../../../lib/lab/install/system-programs.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { packagePath } from "../../../lib/support/package-root.js";
import { newFolder, quorumDrill, start, type Env } from "../../support/cli.js";
import { rejection } from "../../support/rejection.js";
import { kubernetesPath, ReleaseSite } from "../../support/release-site.js";

describe("the cache of programs", () => {
  const original = { ...process.env };
  let site: ReleaseSite;
  let cache: string;
  beforeEach(async () => {
    site = await ReleaseSite.start((name) => Buffer.from(name));
    Object.assign(process.env, site.mirrors(), { XDG_CACHE_HOME: newFolder() });
    cache = join(process.env.XDG_CACHE_HOME!, "quorum-drill");
  });
  afterEach(() => {
    site.stop();
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, original);
  });

  const entries = () => (fs.existsSync(cache) ? fs.readdirSync(cache) : []);
  const installer = (route: string, env?: Env) =>
    start([process.execPath, packagePath("test", "support", "installer.js"), route], env);
  const install = () => releaseRoute().install({});

  /** Starts installs that wait for their last file, with the others on the disk already. */
  async function heldInstalls(count: number) {
    const held: (() => void)[] = [];
    site.faults.set(kubernetesPath("kubectl"), (_, pass) => held.push(pass));
    const running = Array.from({ length: count }, () => installer("releases"));
    await running[0]!.when("the last file", () => held.length === count);
    site.faults.clear();
    return { running, release: () => held.forEach((pass) => pass()) };
  }

  function expectOneWholeInstall() {
    const { prefix } = releaseRoute();
    expect(entries()).to.have.members([basename(prefix), basename(dirname(fs.realpathSync(prefix)))]);
    expect(fs.readdirSync(join(prefix, "bin"))).to.have.length(7);
    expect(fs.readFileSync(join(prefix, "bin/kubectl"), "utf8")).to.equal("kubectl");
  }

  /** A PATH whose conda client runs this script, with the prefix as $4. */
  function condaClient(script: string) {
    const folder = newFolder();
    fs.writeFileSync(join(folder, "micromamba"), `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}\n`, { mode: 0o755 });
    return folder;
  }

  it("is empty after SIGINT during a download", async () => {
    const [running] = (await heldInstalls(1)).running;
    expect(entries()).to.have.length(1);
    running!.child.kill("SIGINT");
    expect((await running!.ended).code).to.equal(130);
    expect(entries()).to.deep.equal([]);
  });

  it("is empty after SIGINT to a conda client that writes as it ends", async () => {
    const script = `trap 'sleep 0.2; mkdir -p "$4/late"; exit 1' TERM; mkdir -p "$4"; while sleep 0.02; do :; done`;
    const running = installer("conda", { PATH: condaClient(script) });
    await running.when("conda", () => entries().some((name) => fs.existsSync(join(cache, name, "env"))));
    running.child.kill("SIGINT");
    expect((await running.ended).code).to.equal(130);
    expect(entries()).to.deep.equal([]);
  });

  it("loses a killed install to the next one, which spares a live one, which then takes the winner's", async () => {
    const { running, release } = await heldInstalls(2);
    const [killed, live] = running;
    const before = entries();
    killed!.child.kill("SIGKILL");
    await killed!.ended;
    expect(fs.existsSync(releaseRoute().prefix)).to.equal(false);

    const winner = fs.realpathSync(await install());
    expect(entries().filter((name) => before.includes(name))).to.have.length(1);
    release();
    expect(await live!.ended).to.include({ code: 0, stdout: `${winner}\n` });
    expectOneWholeInstall();
  });

  it("keeps one of three installs that end together, also once its process has gone", async () => {
    const { running, release } = await heldInstalls(3);
    release();
    const results = await Promise.all(running.map(({ ended }) => ended));
    for (const result of results) expect(result).to.include({ code: 0, stdout: results[0]!.stdout });
    site.seen.length = 0;
    await install();
    expect(site.seen).to.deep.equal([]);
    expectOneWholeInstall();
  });

  it("keeps for a day an attempt whose process it cannot see, and for ever what is no attempt", async () => {
    const namespace = fs.readlinkSync("/proc/self/ns/pid");
    const owners = {
      "programs-0123456789.remote": { host: "elsewhere", pid: 1, start: "other", namespace },
      "programs-0123456789.inAPod": { host: hostname(), pid: 1, start: "other", namespace: "pid:[1]" },
      "programs-0123456789.newest": undefined,
      labs: undefined,
    };
    for (const [name, owner] of Object.entries(owners)) {
      fs.mkdirSync(join(cache, name), { recursive: true });
      if (owner) fs.writeFileSync(join(cache, name, "owner.json"), JSON.stringify(owner));
    }
    await sweepAttempts();
    expect(entries()).to.have.members(Object.keys(owners));
    const earlier = new Date(Date.now() - 25 * 3_600_000);
    for (const name of entries()) fs.utimesSync(join(cache, name), earlier, earlier);
    await sweepAttempts();
    expect(entries()).to.deep.equal(["labs"]);
  });

  it("is filled again after its folder was deleted", async () => {
    fs.rmSync(dirname(fs.realpathSync(await install())), { recursive: true });
    await install();
    expectOneWholeInstall();
  });

  it("is empty after a failure of either route", async () => {
    site.files.set(kubernetesPath("kubectl"), "changed");
    await rejection(install(), RefusedError);
    process.env.PATH = condaClient('mkdir -p "$4"; echo no such package; exit 1');
    expect((await rejection(condaRoute().install({}), RefusedError)).message).to.include("no such package");
    expect(entries()).to.deep.equal([]);
  });

  it("is refused where it cannot be written", async () => {
    fs.writeFileSync(cache, "");
    expect((await rejection(install(), RefusedError)).remedy).to.include("XDG_CACHE_HOME");
  });

  describe("where conda fails", () => {
    const complete = { env: {}, find: (name: string) => name, distribution: { name: "test", packages: {} } };
    const byEither = (options = {}) => installByFirstOf([condaRoute(), releaseRoute()], options, complete);
    beforeEach(() => (process.env.PATH = condaClient('mkdir -p "$4"; echo nothing provides etcd; exit 1')));

    it("is filled by the download, with a warning", async () => {
      const warnings: string[] = [];
      await byEither({ onWarning: (text: string) => warnings.push(text) });
      expectOneWholeInstall();
      expect(warnings.join()).to.match(/^The lab's programs are from their makers' releases, because micromamba could/);
    });

    it("is refused with both reasons if the download fails too", async () => {
      site.files.delete(kubernetesPath("kubectl"));
      expect((await rejection(byEither(), RefusedError)).message).to.match(/nothing provides etcd[^]*answered 404/);
    });

    it("gets no download after an interrupt", async () => {
      const stop = new AbortController();
      const reason = new RefusedError("stopped");
      const options = { signal: stop.signal, onProgress: () => stop.abort(reason) };
      expect(await rejection(byEither(options), RefusedError)).to.equal(reason);
      expect(site.seen).to.deep.equal([]);
    });
  });

  describe("has a route", () => {
    const [CONDA, DOWNLOAD] = [condaRoute().source, releaseRoute().source];
    function sources({ client = true, mirror = "", asked = "", arch = "x64" }) {
      Object.assign(process.env, {
        PATH: client ? condaClient("exit 1") : newFolder(),
        QUORUM_DRILL_ETCD_MIRROR: mirror,
        QUORUM_DRILL_KUBERNETES_MIRROR: "",
        QUORUM_DRILL_INSTALL_FROM: asked,
      });
      return routesFor(undefined, arch).map(({ source }) => source);
    }
    const mirror = "http://127.0.0.1:1";

    it("through conda and then the download, unless there is no client, a mirror or an arm64 processor", () => {
      expect(sources({})).to.eql([CONDA, DOWNLOAD]);
      for (const one of [{ client: false }, { mirror }, { arch: "arm64" }]) expect(sources(one)).to.eql([DOWNLOAD]);
    });

    it("that filled it before", async () => {
      await installOnce(releaseRoute().prefix, (folder) => fs.promises.mkdir(folder));
      expect(sources({})).to.eql([DOWNLOAD]);
      await installOnce(condaRoute().prefix, (folder) => fs.promises.mkdir(folder));
      expect(sources({ client: false, mirror })).to.eql([CONDA]);
    });

    it("that the user names, and then no other", async () => {
      expect(sources({ asked: "conda", mirror, arch: "arm64" })).to.eql([CONDA]);
      await installOnce(condaRoute().prefix, (folder) => fs.promises.mkdir(folder));
      expect(sources({ asked: " Download " })).to.eql([DOWNLOAD]);
      expect(thisMachine().condaClient, "for real nodes").to.equal(undefined);
      expect(() => sources({ asked: "apt" })).to.throw(RefusedError, "QUORUM_DRILL_INSTALL_FROM=apt is not a route");
    });
  });

  it("is left alone by doctor, which names the route of a first run", async () => {
    const doctor = (env: Env) => quorumDrill(["doctor", "--target", "lab"], { QUORUM_DRILL_PROGRAMS: "", ...env });
    const [conda, releases, noClient, misspelt] = await Promise.all([
      doctor({ PATH: condaClient("exit 1"), QUORUM_DRILL_INSTALL_FROM: "conda" }),
      doctor({ PATH: newFolder() }),
      doctor({ PATH: newFolder(), QUORUM_DRILL_INSTALL_FROM: "conda" }),
      doctor({ QUORUM_DRILL_INSTALL_FROM: "donwload", QUORUM_DRILL_LAB_NODES: "real" }),
    ]);
    expect(conda.stdout).to.include("The first run installs its programs from conda-forge, with micromamba.");
    const canGetTheRest = thisSystem().distribution.canUnpack || !shortfallOf(SYSTEM_PROGRAMS);
    expect(releases.stdout).to.match(
      canGetTheRest ? /first run downloads etcd .* from 127\.0\.0\.1:/ : /the lab needs/,
    );
    expect(noClient.stdout).to.include("there is no micromamba");
    expect(misspelt.all).to.include("Give auto, conda or download.");
    expect([releases.code, noClient.code, misspelt.code]).to.eql([canGetTheRest ? 0 : 2, 2, 2]);
    expect([site.seen, entries()]).to.deep.equal([[], []]);
  });
});
