import { spawn } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { minutes, seconds } from "../../support/duration.js";
import { notYet, waitFor } from "../../support/wait.js";
import { ip, macOf } from "../shared/ip.js";
import { GATEWAY } from "../shared/spec.js";
import { FLAVORS } from "../supervisor/flavors.js";
import { Host } from "../supervisor/host.js";
import { tailOf } from "../supervisor/post-mortem.js";
import { chownFilter } from "./chown-filter.js";
import { nodeProgramsOf, podSubnetOf, PROGRAMS, REAL_HOST_PATH, RUNTIME_SOCKET } from "./paths.js";
import { containerMounts, realSandboxArguments } from "./sandbox.js";
import { cniConfig, containerdConfig } from "./settings.js";

const HOST_NAMESPACES = ["--mount", "--net", "--pid", "--uts", "--ipc", "--cgroup", "--preserve-credentials"];

/**
 * A host with containerd and a kubelet.
 *
 * It has two user namespaces. Logins are uid 1000 of the outer one. All else is uid 0 of the inner one, which owns the
 * host's mounts and network, and which `sudo` enters.
 */
export class RealHost extends Host {
  protected override readonly searchPath = REAL_HOST_PATH;
  private initPid: number | undefined;

  override async install(): Promise<void> {
    await super.install();
    const { spec } = this;
    const { user, osImage } = FLAVORS[spec.options.flavor];
    const copy = (from: string, to: string): void =>
      fs.cpSync(join(spec.folder, "opt/real-host", from), this.path(to), { recursive: true });
    fs.rmSync(this.path("usr/local/bin/nsenter")); // the machine's own works here
    copy("bin", "usr/local/bin");
    copy("units", "etc/lab/units");
    this.putOnPath("kubeadm", "kubelet", "kubectl", "ctr", "jq", ...(nodeProgramsOf(spec).crictl ? ["crictl"] : []));

    this.write("etc/passwd", `root:x:0:0::/root:/bin/bash\n${this.read("etc/passwd")}`);
    this.write("etc/group", `root:x:0:\n${user}:x:1000:\n`);
    this.write("etc/os-release", `PRETTY_NAME="${osImage}"\n`);
    this.write("etc/crictl.yaml", `runtime-endpoint: unix://${RUNTIME_SOCKET}\n`);
    this.write("etc/containerd/config.toml", containerdConfig(spec));
    this.write("etc/cni/net.d/10-lab.conflist", cniConfig(this.address));
    this.write("etc/lab/container-mounts.json", JSON.stringify(containerMounts(spec)));
    fs.writeFileSync(this.path("chown.bpf"), chownFilter());
    // Every host sends what is not its own to the gateway, so none has to learn of a later one.
    await ip([`route replace ${podSubnetOf(this.address)} via ${this.address}`]);
  }

  /** Links programs of the lab into /usr/local/bin. */
  putOnPath(...names: string[]): void {
    for (const name of names) {
      fs.rmSync(this.path(`usr/local/bin/${name}`), { force: true });
      fs.symlinkSync(join(PROGRAMS, name), this.path(`usr/local/bin/${name}`));
    }
  }

  /** A service for `systemctl`. It starts at the next boot, and again whenever its script exits. */
  addUnit(name: string, script: string): void {
    fs.writeFileSync(this.path(`etc/lab/units/${name}`), script, { mode: 0o755 });
  }

  /** Runs a command as the host's root. Its output goes to /var/log/<log>, whose end an error quotes. */
  async run(command: string[], log: string): Promise<void> {
    const file = this.path(`var/log/${log}`);
    const code = await new Promise((resolve, reject) => {
      this.enter(["--user", ...command], file, minutes(5))
        .on("error", reject)
        .on("exit", resolve);
    });
    if (code !== 0) throw new Error(`${command.slice(0, 2).join(" ")} failed on ${this.name}:\n${tailOf(file)}`);
  }

  protected override sandboxCommand(): string[] {
    const sandbox = realSandboxArguments(this.spec, this.folder, this.name);
    const init = ["/opt/lab/real-host/libexec/init", this.address, macOf(this.address), GATEWAY];
    return [
      ...["bash", "-c", 'exec "$@" 4<"$0"', this.path("chown.bpf")],
      ...["unshare", "--user", "--map-user=1000", "--map-group=1000"],
      ...[this.spec.programs.paths.bwrap, ...sandbox, "--info-fd", "3", "--seccomp", "4", ...init],
    ];
  }

  protected override async started(sandboxPid: number, initPid: number): Promise<void> {
    this.initPid = initPid;
    await waitFor({ what: `${this.name} to make its mounts`, timeoutMs: seconds(30), intervalMs: 20 }, () => {
      if (!this.running) throw new Error(`${this.name} did not boot:\n${tailOf(this.path("console.log"))}`);
      return this.has("run/lab-host.pid") ? undefined : notYet("its init is still running");
    });
    const sshd = [join(PROGRAMS, "sshd"), "-D", "-e", "-f", "/etc/ssh/sshd_config"];
    this.enter([`--user=/proc/${sandboxPid}/ns/user`, ...sshd], this.path("console.log"));
  }

  /** bubblewrap then exits only when all of the host has, so the next boot never meets the last one's processes. */
  protected override kill(): void {
    try {
      if (this.initPid === undefined) super.kill();
      else if (this.running) process.kill(this.initPid, "SIGKILL");
    } catch {
      // It is going down by itself.
    }
    this.initPid = undefined;
  }

  private enter(args: string[], logFile: string, timeout?: number): ReturnType<typeof spawn> {
    const output = fs.openSync(logFile, "a");
    const child = spawn("nsenter", ["--target", String(this.initPid), ...HOST_NAMESPACES, ...args], {
      env: { PATH: REAL_HOST_PATH },
      stdio: ["ignore", output, output],
      timeout,
    });
    fs.closeSync(output);
    return child;
  }
}
