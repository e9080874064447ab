import { expect } from "chai";
import * as fs from "node:fs";
import { join } from "node:path";
import { procedureOf } from "../../../lib/lab/install/distribution.js";
import { findSystemTool } from "../../../lib/lab/install/executables.js";
import { installByFirstOf, pendingOf } from "../../../lib/lab/install/first-run.js";
import { releaseRoute } from "../../../lib/lab/install/routes.js";
import { SYSTEM_PROGRAMS } from "../../../lib/lab/install/system-programs.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { packagePath } from "../../../lib/support/package-root.js";
import { AptRepository, SigningKey } from "../../support/apt-repository.js";
import { BIN, newFolder, start } from "../../support/cli.js";
import { rejection } from "../../support/rejection.js";
import { ReleaseSite } from "../../support/release-site.js";

const hasApt = ["apt-get", "dpkg-deb", "gpg", "gpg-agent"].every(findSystemTool);
const UBUNTU = 'ID=ubuntu\nID_LIKE=debian\nVERSION_ID="24.04"';

describe("a first run", () => {
  const original = { ...process.env };
  let site: ReleaseSite, cache: string;
  beforeEach(async () => {
    site = await ReleaseSite.start((name) => Buffer.from(name));
    cache = newFolder();
    Object.assign(process.env, site.mirrors(), { XDG_CACHE_HOME: cache });
  });
  afterEach(() => {
    site.stop();
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, original);
  });

  const systemOf = (osRelease: string, lacking: readonly string[] = SYSTEM_PROGRAMS, env = {}) => ({
    env,
    find: (name: string) => (lacking.includes(name) ? undefined : name),
    distribution: procedureOf(osRelease),
  });

  const commands = {
    "ID=fedora": "Run: sudo dnf install openssh-server openssh bubblewrap iproute",
    'ID="rocky"\nID_LIKE="rhel centos"': "Run: sudo dnf install openssh-server openssh bubblewrap iproute",
    'ID="opensuse-leap"\nID_LIKE="suse opensuse"':
      "Run: sudo zypper install openssh-server openssh-common bubblewrap iproute2",
    "ID=manjaro\nID_LIKE=arch": "Run: sudo pacman -S --needed openssh bubblewrap iproute2",
    "ID=alpine": "Run: sudo apk add openssh-server openssh-keygen bubblewrap iproute2",
    "ID=void": "Install the system packages openssh-server, openssh, bubblewrap, iproute2.",
  };
  for (const [osRelease, command] of Object.entries(commands)) {
    it(`on ${osRelease.split("\n")[0]} says how to install what is missing, and downloads nothing`, async () => {
      const { remedy } = await rejection(installByFirstOf([releaseRoute()], {}, systemOf(osRelease)), RefusedError);
      expect([remedy, site.seen, fs.readdirSync(cache)]).to.eql([command, [], []]);
    });
  }

  it("plans to unpack only what is missing, also on a derivative of Ubuntu", () => {
    const system = systemOf('ID=linuxmint\nID_LIKE="ubuntu debian"\nVERSION_ID="22"', ["bwrap"]);
    expect(pendingOf([releaseRoute()], system)!.plan()).to.match(/, and unpacks bubblewrap from apt's packages$/);
  });

  (hasApt ? describe : describe.skip)("with apt", () => {
    const program = (name: string) => `#!/bin/sh\necho ${name} "$@"; cat "$LD_LIBRARY_PATH/libwrap.so.0"\n`;
    const PACKAGES = [
      {
        name: "openssh-server",
        depends: "libwrap0",
        files: { "usr/sbin/sshd": program("sshd"), "usr/lib/openssh/sshd-session": "" },
      },
      { name: "libwrap0", files: { "usr/lib/x86_64-linux-gnu/libwrap.so.0": "with its library" } },
      { name: "openssh-client", files: { "usr/bin/ssh-keygen": "", "usr/lib/openssh/ssh-keysign": "" } },
      { name: "bubblewrap", files: { "usr/bin/bwrap": "" } },
      { name: "iproute2", files: { "bin/ip": "" } },
    ];
    let key: SigningKey, repository: AptRepository, system;
    before(() => (key = new SigningKey()));
    after(() => key.close());
    beforeEach(() => {
      repository = new AptRepository(site, key);
      repository.publish("noble", PACKAGES);
      repository.configure("sources.list", `deb [signed-by=${repository.keyring}] ${repository.uri} noble main`);
      system = systemOf(UBUNTU, SYSTEM_PROGRAMS, { PATH: process.env.PATH, APT_CONFIG: repository.config });
    });
    const install = () => installByFirstOf([releaseRoute()], {}, system);

    it("unpacks the programs once, and they find their libraries under any name of their folder", async () => {
      const { unpacked } = await install();
      expect(fs.readdirSync(unpacked!)).to.have.members(["bin", "lib", "libexec"]);
      expect(fs.readdirSync(join(unpacked!, "libexec"))).to.have.members([...SYSTEM_PROGRAMS, "sshd-session"]);
      const elsewhere = join(newFolder(), "bin/a b");
      fs.cpSync(fs.realpathSync(unpacked!), elsewhere, { recursive: true });
      expect((await start([join(elsewhere, "bin/sshd"), "-f", "x"]).ended).all).to.equal("sshd -f x\nwith its library");

      site.seen.length = 0;
      expect(await install()).to.include({ unpacked });
      expect([site.seen, pendingOf([releaseRoute()], system)]).to.eql([[], undefined]);
    });

    it("is due again when the system has lost a program since", async () => {
      await releaseRoute().install({});
      expect(pendingOf([releaseRoute()], systemOf(UBUNTU, []))).to.equal(undefined);
      expect(pendingOf([releaseRoute()], system)).to.include({ source: "apt's packages" });
    });

    const faults = {
      "Unable to locate package bubblewrap": PACKAGES.filter(({ name }) => name !== "bubblewrap"),
      "have no ip": PACKAGES.map((one) => (one.name === "iproute2" ? { ...one, files: { "bin/tc": "" } } : one)),
    };
    for (const [fault, packages] of Object.entries(faults)) {
      it(`is refused before the long download, with the command for root, after "${fault}"`, async () => {
        repository.publish("noble", packages);
        const { message, remedy } = await rejection(install(), RefusedError);
        expect(message).to.include(fault);
        expect(remedy).to.include("sudo apt-get install --no-install-recommends openssh-server openssh-client");
        expect(site.seen.filter(({ path }) => !path.startsWith("/debian"))).to.eql([]);
        expect(fs.readdirSync(join(cache, "quorum-drill"))).to.eql([]);
      });
    }
  });

  describe("where AppArmor forbids user namespaces", () => {
    const FIX = "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0";

    /** In a mount namespace whose `unshare` fails as Ubuntu's does, and where a plain file stands for the setting. */
    function restricted(command: string[], env = {}) {
      const [kernel, unshare] = [newFolder(), join(newFolder(), "unshare")];
      fs.mkdirSync(join(kernel, "random"));
      fs.writeFileSync(join(kernel, "random/boot_id"), fs.readFileSync("/proc/sys/kernel/random/boot_id"));
      fs.writeFileSync(join(kernel, "apparmor_restrict_unprivileged_userns"), "1\n");
      const complaint = "unshare: write failed /proc/self/uid_map: Operation not permitted";
      fs.writeFileSync(unshare, `#!/bin/sh\necho '${complaint}' >&2; exit 1\n`, { mode: 0o755 });
      const script = 'mount -n --bind "$1" /proc/sys/kernel && mount -n --bind "$2" "$3" && shift 3 && exec "$@"';
      const real = findSystemTool("unshare")!;
      const enter = [real, "--user", "--map-root-user", "--mount", "sh", "-c", script, "sh", kernel, unshare, real];
      return start([...enter, ...command], env).ended;
    }

    it("is refused with the fix, and downloads nothing", async () => {
      const command = [process.execPath, BIN, "run", "--json", "--artifacts", newFolder()];
      const { code, stdout, all } = await restricted(command, { QUORUM_DRILL_PROGRAMS: "" });
      expect(code, all).to.equal(2);
      const { error, runs } = JSON.parse(stdout);
      const { message, remedy } = error ?? runs[0].error;
      expect(message).to.match(/^AppArmor does not let you create user namespaces/);
      expect(remedy).to.include(FIX);
      expect([site.seen, fs.readdirSync(cache)]).to.eql([[], []]);
    });

    it("gives the fix even before a checkout installs its npm packages", async () => {
      const checkout = newFolder();
      fs.cpSync(packagePath("scripts/prepare.js"), join(checkout, "scripts/prepare.mjs"));
      fs.writeFileSync(join(checkout, "npm"), "#!/bin/sh\necho npm ran; exit 1\n", { mode: 0o755 });
      const command = [process.execPath, join(checkout, "scripts/prepare.mjs")];
      const { stderr } = await restricted(command, { PATH: `${checkout}:/usr/bin:/bin` });
      expect(stderr).to.match(new RegExp(`^AppArmor [^]*${FIX}[^]*npm ran`));
    });
  });
});
