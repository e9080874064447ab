import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ETCD_CERTS, KOPS_DOMAIN, KOPS_ETCD_FOLDER, type EtcdManagerConfig, type EtcdState } from "../shared/spec.js";

const RESTART_MS = 1000;

/** One member's volume, and the etcd that runs from it. */
export class Volume {
  private readonly stateFile: string;

  constructor(private readonly config: EtcdManagerConfig) {
    this.stateFile = join(config.volume, "state");
    if (existsSync(this.stateFile)) this.runEtcd();
  }

  get empty(): boolean {
    const folders = ["data", "data-trashcan"].map((name) => join(this.config.volume, name));
    return (
      !existsSync(this.stateFile) && !folders.some((folder) => existsSync(folder) && readdirSync(folder).length > 0)
    );
  }

  join(state: EtcdState): void {
    if (!this.empty) throw new Error("this volume already belongs to a cluster");
    writeFileSync(this.stateFile, JSON.stringify(state));
    this.runEtcd();
  }

  private runEtcd(): void {
    const { name, address, volume, ports, peers } = this.config;
    const { token, members, isNew } = JSON.parse(readFileSync(this.stateFile, "utf8")) as EtcdState;
    for (const folder of ["data", "pki"]) mkdirSync(join(volume, folder), { recursive: true });
    const tls = { CERT_FILE: "etcd.crt", KEY_FILE: "etcd.key", TRUSTED_CA_FILE: "ca.crt" };
    // Through the environment, as the real manager does it.
    const env = {
      ETCD_NAME: name,
      ETCD_DATA_DIR: join(volume, "data", token),
      ETCD_LISTEN_CLIENT_URLS: `https://0.0.0.0:${ports.client}`,
      ETCD_ADVERTISE_CLIENT_URLS: `https://${name}.${KOPS_DOMAIN}:${ports.client}`,
      ETCD_LISTEN_PEER_URLS: `https://0.0.0.0:${ports.peer}`,
      ETCD_INITIAL_ADVERTISE_PEER_URLS: `https://${address}:${ports.peer}`,
      ETCD_INITIAL_CLUSTER: members.join(","),
      ETCD_INITIAL_CLUSTER_STATE: isNew ? "new" : "existing",
      ETCD_INITIAL_CLUSTER_TOKEN: token,
      ETCD_CLIENT_CERT_AUTH: "true",
      ETCD_PEER_CLIENT_CERT_AUTH: "true",
      ETCD_PRE_VOTE: "true",
      ETCD_LOGGER: "zap",
      ETCD_LOG_LEVEL: "error",
      ...Object.fromEntries(
        Object.entries(tls).flatMap(([variable, file]) =>
          ["ETCD_", "ETCD_PEER_"].map((prefix) => [prefix + variable, join(ETCD_CERTS, file)] as const),
        ),
      ),
    };
    // As in a real pod, only this cluster's members have names.
    const lines = Object.entries(peers).map(([peer, ip]) => `${ip} ${peer}.${KOPS_DOMAIN}\n`);
    const hosts = `/run/hosts-${token}`;
    writeFileSync(hosts, ["127.0.0.1 localhost\n", ...lines].join(""));
    const script = 'mount -n --bind "$0" /etc/hosts && exec "$1"';
    const withHosts = ["--user", "--map-root-user", "--mount", "sh", "-c", script, hosts];
    spawn("unshare", [...withHosts, join(KOPS_ETCD_FOLDER, "etcd")], {
      env: { ...env, PATH: process.env.PATH },
      stdio: "inherit",
    }).on("exit", () => {
      setTimeout(() => this.runEtcd(), RESTART_MS);
    });
  }
}
