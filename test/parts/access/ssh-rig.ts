import { writeFileSync } from "node:fs";
import { loadSshSettings } from "../../../lib/access/ssh-settings.js";
import { Ssh, type SshHost, type SshOptions } from "../../../lib/access/ssh.js";
import { suiteFolder } from "../../support/loopback.js";
import { makeSshKey, type Sshd, startSshd } from "../../support/sshd.js";
import { TcpProxy } from "../../support/tcp-proxy.js";

export const PATIENT = { timeoutMs: 60_000 };

/** A bastion and a master for the `describe` block that makes this, each behind a proxy that is new for each test. */
export class SshRig {
  bastion!: Sshd;
  master!: Sshd;
  toBastion!: TcpProxy;
  toMaster!: TcpProxy;
  readonly at: (...names: string[]) => string;
  readonly #clients: Ssh[] = [];

  constructor() {
    before(async () => {
      writeFileSync(this.at("authorized_keys"), `${await makeSshKey(this.at("id"))}\n`);
      this.bastion = await startSshd(this.at("bastion"), this.at("authorized_keys"));
      this.master = await startSshd(this.at("master"), this.at("authorized_keys"));
    });
    beforeEach(async () => {
      this.toBastion = await TcpProxy.start(this.bastion.port);
      this.toMaster = await TcpProxy.start(this.master.port);
    });
    afterEach(async () => {
      for (const client of this.#clients.splice(0)) client.close();
      await Promise.all([this.toBastion.stop(), this.toMaster.stop()]);
    });
    after(() => Promise.all([this.bastion?.stop(), this.master?.stop()]));
    this.at = suiteFolder();
  }

  get host(): SshHost {
    return { name: "master-0", address: "127.0.0.1", port: this.toMaster.port };
  }

  async connect(env: NodeJS.ProcessEnv = {}, options: Partial<SshOptions> = {}): Promise<Ssh> {
    const settings = await loadSshSettings({
      KUBE_SSH_USER: "core",
      KUBE_SSH_KEY_PATH: this.at("id"),
      KUBE_SSH_BASTION: `127.0.0.1:${this.toBastion.port}`,
      ...env,
    });
    const client = new Ssh(settings, { connectTimeoutMs: 60_000, retryForMs: 60_000, ...options });
    this.#clients.push(client);
    return client;
  }
}
