import { execFile, spawn, type ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { promisify } from "node:util";
import { messageOf } from "../../support/errors.js";
import { withDeadline } from "../../support/wait.js";
import { SSHD_HELPERS } from "../install/sshd-helpers.js";
import { log } from "../shared/control-loop.js";
import { macOf } from "../shared/ip.js";
import { GATEWAY, type LabSpec } from "../shared/spec.js";
import { FLAVORS } from "./flavors.js";
import { plugIn, unplug } from "./network.js";
import { HOST_PATH, hostFoldersOf, sandboxArguments, UNPACKED } from "./sandbox.js";

const SANDBOX_START_MS = 20_000;
/** How long a host that reboots stays dark. */
const REBOOT_MS = 1500;
const UNPLUG_MS = 500;

/** One sandboxed machine: its folder, and whether it is powered on. */
export class Host {
  readonly folder: string;
  protected readonly searchPath: string = HOST_PATH;
  private sandbox: ChildProcess | undefined;
  private reboot: NodeJS.Timeout | undefined;

  constructor(
    readonly spec: LabSpec,
    readonly name: string,
    readonly address: string,
    private readonly onPowerOff: () => void = () => undefined,
  ) {
    this.folder = join(spec.folder, "hosts", address);
  }

  get running(): boolean {
    return this.sandbox !== undefined;
  }

  get rebooting(): boolean {
    return this.reboot !== undefined;
  }

  /** Where a path inside the host is, seen from the lab. */
  path(inside: string): string {
    return join(this.folder, inside);
  }

  has(inside: string): boolean {
    return fs.existsSync(this.path(inside));
  }

  read(inside: string): string | undefined {
    return this.has(inside) ? fs.readFileSync(this.path(inside), "utf8") : undefined;
  }

  list(folder: string): string[] {
    return this.has(folder) ? fs.readdirSync(this.path(folder)) : [];
  }

  /** Atomic, since the agent watches the manifests. */
  write(inside: string, content: string): void {
    const path = this.path(inside);
    const draft = join(dirname(path), ".draft");
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(draft, content, { mode: 0o600 });
    fs.renameSync(draft, path);
  }

  /** Writes what every host has: its one user, sshd and the host tools. */
  async install(): Promise<void> {
    const { fixtures, folder, programs, options } = this.spec;
    const { user } = FLAVORS[options.flavor];
    for (const name of hostFoldersOf(this.spec)) fs.mkdirSync(this.path(name), { recursive: true });
    fs.symlinkSync("/run", this.path("var/run"));
    for (const tool of ["sudo", "systemctl", "nsenter"]) {
      fs.copyFileSync(join(fixtures, "host/bin", tool), this.path(`usr/local/bin/${tool}`));
    }
    this.write("etc/passwd", `${user}:x:1000:1000::/home/${user}:/bin/bash\n`);
    this.write("etc/group", `${user}:x:1000:\n`);
    this.write("etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n");
    this.write("etc/hostname", `${this.name}\n`);
    this.write("etc/hosts", `127.0.0.1 localhost\n${this.address} ${this.name}\n`);
    // Nothing answers there, and says so at once.
    this.write("etc/resolv.conf", `nameserver ${GATEWAY}\n`);
    this.write("etc/machine-id", `${randomUUID().replaceAll("-", "")}\n`);
    this.write("etc/ssh/sshd_config", this.sshdConfig());
    this.write(`home/${user}/.ssh/authorized_keys`, fs.readFileSync(join(folder, "id_ed25519.pub"), "utf8"));
    await generateSshKey(programs.paths["ssh-keygen"], this.path("etc/ssh/ssh_host_ed25519_key"));
  }

  async powerOn(): Promise<void> {
    if (this.sandbox) return;
    this.cancelReboot();
    fs.rmSync(this.path("run"), { recursive: true, force: true });
    fs.mkdirSync(this.path("run/secrets/kubernetes.io/serviceaccount"), { recursive: true });
    this.write("boot_id", `${randomUUID()}\n`);

    const output = fs.openSync(this.path("console.log"), "a");
    const [program = "", ...args] = this.sandboxCommand();
    const sandbox = spawn(program, args, { stdio: ["pipe", output, output, "pipe"] });
    fs.closeSync(output);
    this.sandbox = sandbox;
    sandbox.stdin?.on("error", () => undefined); // the exit below tells of a host that failed to start
    sandbox.on("exit", () => {
      this.sandbox = undefined;
      this.onPowerOff();
      if (!this.has("run/reboot-requested")) return;
      this.reboot = setTimeout(() => {
        this.powerOn().catch((error: unknown) => log(`${this.name} did not come back: ${messageOf(error)}`));
      }, REBOOT_MS);
    });
    const deadline = { what: `the sandbox of ${this.name}`, timeoutMs: SANDBOX_START_MS };
    const pid = await withDeadline(deadline, () => this.sandboxPid(sandbox.stdio[3] as Readable));
    await plugIn(pid);
    // Not at once: its processes die after the sandbox, and only their closing sockets tell their peers so.
    sandbox.on("exit", () => setTimeout(() => void unplug(pid), UNPLUG_MS));
    sandbox.stdin?.end("\n");
    await this.started?.(sandbox.pid ?? 0, pid);
  }

  async powerOff(): Promise<void> {
    const exited = this.sandbox && once(this.sandbox, "exit");
    this.kill();
    await exited;
    this.cancelReboot();
  }

  /** It tells the ID of the host's first process on descriptor 3. */
  protected sandboxCommand(): string[] {
    const sandbox = sandboxArguments(this.spec, this.folder, this.name);
    const init = ["/opt/lab/libexec/init", this.address, macOf(this.address)];
    return [this.spec.programs.paths.bwrap, ...sandbox, "--info-fd", "3", ...init];
  }

  /** The last step of a power-on. */
  protected started?(sandboxPid: number, initPid: number): Promise<void>;

  protected kill(): void {
    this.sandbox?.kill("SIGKILL");
  }

  private cancelReboot(): void {
    clearTimeout(this.reboot);
    this.reboot = undefined;
  }

  private async sandboxPid(info: Readable): Promise<number> {
    let text = "";
    for await (const chunk of info.iterator({ destroyOnReturn: false })) {
      const pid = /"child-pid": (\d+)\D/.exec((text += String(chunk)))?.[1];
      if (pid !== undefined) return Number(pid);
    }
    throw new Error(`bubblewrap could not start ${this.name}: ${this.read("console.log")?.trim()}`);
  }

  private sshdConfig(): string {
    // An sshd that is not the system's looks for its helpers at a path that a host does not have.
    const { prefix, unpacked, paths, sshdHasPenalties } = this.spec.programs;
    const [outside, inside] =
      unpacked && paths.sshd.startsWith(unpacked) ? [unpacked, UNPACKED] : [prefix, "/opt/programs"];
    const helpers = Object.entries(SSHD_HELPERS)
      .filter(([, file]) => paths.sshd.startsWith(outside) && fs.existsSync(join(outside, "libexec", file)))
      .map(([option, file]) => `${option} ${inside}/libexec/${file}`);
    // Every connection comes from the bastion or the relay, so penalties for one failed login would lock all out.
    const penalties = sshdHasPenalties ? ["PerSourcePenalties no"] : [];
    const common = ["HostKey /etc/ssh/ssh_host_ed25519_key", "PidFile none", "StrictModes no", "MaxStartups 100"];
    const logins = ["AuthenticationMethods publickey", `SetEnv PATH=${this.searchPath}`];
    return `${[...common, ...logins, ...helpers, ...penalties].join("\n")}\n`;
  }
}

export async function generateSshKey(keygen: string, file: string): Promise<void> {
  await promisify(execFile)(keygen, ["-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", file], { timeout: 20_000 });
}
