import { expect } from "chai";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findExecutable, findSystemTool } from "../../lib/lab/install/executables.js";
import { SYSTEM_PROGRAMS, thisSystem } from "../../lib/lab/install/system-programs.js";
import { ensurePrograms, type ProgramName } from "../../lib/lab/programs.js";
import { minutes } from "../../lib/support/duration.js";
import { drill, start } from "../support/cli.js";
import { useLab } from "../support/lab.js";
import { copyOfCheckout } from "../support/package.js";
import { commandOf, descendantsOf, readProc } from "../support/processes.js";
import { ReleaseSite } from "../support/release-site.js";
import { withoutLinux } from "../support/without-linux.js";

const isRoot = process.getuid!() === 0;
/** When root runs the test, a uid that no account has. */
const [uid, gid] = isRoot ? [65529, 65529] : [process.getuid!(), process.getgid!()];

/** Runs the command that follows as an ordinary user, in a mount namespace without the system's sshd and the rest. */
function asNewUser(): string[] {
  const present = SYSTEM_PROGRAMS.flatMap((name) => findSystemTool(name) ?? []);
  const hide = 'while [ "$1" != -- ]; do mount -n --bind /dev/null "$1" || exit; shift; done; shift; exec "$@"';
  const [enter, leave] = isRoot
    ? ["unshare --mount", `setpriv --reuid ${uid} --regid ${gid} --clear-groups`]
    : ["unshare --user --map-root-user --mount", `unshare --map-user=${uid} --map-group=${gid}`];
  return [...enter.split(" "), "sh", "-c", hide, "sh", ...present, "--", ...leave.split(" ")];
}

describe("a fresh checkout, for an ordinary user with no cache, conda client, sshd, bubblewrap or ip", () => {
  let home: string | undefined;
  let site: ReleaseSite | undefined;
  after(() => {
    site?.stop();
    if (home) fs.rmSync(home, { recursive: true, force: true });
  });

  it("passes with npm start as the only command, and its set-up warns of nothing", async function () {
    if (!thisSystem().distribution.canUnpack) {
      console.log("    Skipped: this machine is not Debian or Ubuntu.");
      this.skip();
    }
    const { paths } = await ensurePrograms(process.env.QUORUM_DRILL_PROGRAMS || undefined);
    site = await ReleaseSite.start((name) => fs.readFileSync(paths[name as ProgramName]));
    home = fs.mkdtempSync(join(tmpdir(), "quorum-drill-home-"));
    const [checkout, bin] = [join(home, "checkout"), join(home, "bin")];
    fs.cpSync(await copyOfCheckout(), checkout, { recursive: true });
    fs.mkdirSync(bin);
    fs.symlinkSync(process.execPath, join(bin, "node"));
    fs.symlinkSync(findExecutable("npm")!, join(bin, "npm"));
    for (const path of ["", ...fs.readdirSync(home, { recursive: true })]) fs.lchownSync(join(home, path), uid, gid);
    const inherited = Object.keys(process.env).filter((name) => /^(npm_(?!config_registry)|XDG_|QUORUM_)/.test(name));
    const env = {
      ...Object.fromEntries(inherited.map((name) => [name, undefined])),
      ...site.mirrors(),
      HOME: home,
      PATH: `${bin}:/usr/bin:/bin`,
    };

    const running = start([...asNewUser(), "npm", "start"], env, checkout);
    await running.when("the npm packages", () => running.output.all.includes("packages in"), minutes(5));
    await running.when("a lab", () => running.output.all.includes("back up etcd"), minutes(5));
    for (const name of ["sshd", "bwrap"]) {
      const pid = descendantsOf(running.child.pid!).find((one) => commandOf(one) === name)!;
      expect(readProc(pid, "status"), name).to.include(`Uid:\t${uid}\t`);
      expect(fs.readlinkSync(`/proc/${pid}/exe`)).to.match(/\/(system|env)\/libexec\//);
    }
    const { code, all } = await running.ended;
    expect(code, all).to.equal(0);
    // Only the set-up, since a verdict may warn of other clients' stale watches.
    expect(all.slice(0, all.indexOf("boot the lab")), all).not.to.match(/warn/i);

    const file = fs
      .readdirSync(join(checkout, "artifacts"), { recursive: true })
      .find((one) => /result\.json$/.test(one));
    const { runs } = JSON.parse(fs.readFileSync(join(checkout, "artifacts", file), "utf8"));
    expect(runs.map(({ verdict, exposure }) => [verdict, exposure.exposed])).to.eql([
      ["pass", true],
      ["pass", false],
    ]);
    expect(runs.map(({ steps }) => steps[0].name)).to.eql([
      "install the lab's programs from their makers' releases",
      "boot the lab",
    ]);
    expect(site.seen.map(({ path }) => path)).to.have.members([...site.files.keys()]);
  });
});

describe("a machine without Linux or the lab's programs", () => {
  const lab = useLab("");

  it("drills a cluster with Node.js and ps", async () => {
    const { env, used } = withoutLinux();
    const { result } = await drill(0, "--approver on-survivor", { ...lab.env, ...env });
    expect(result.target).to.include({ kind: "cluster" });
    expect(used()).to.have.members([`start ${process.execPath}`, "start /bin/ps"]);
  });
});
