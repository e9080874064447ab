import { execFile } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "../../support/errors.js";
import type { Member as Listed } from "../controllers/etcd-membership.js";
import { Api } from "../shared/api.js";
import { callJson } from "../shared/json-http.js";
import { klog } from "../shared/klog.js";
import { ETCD_CERTS, KOPS_ETCD_FOLDER, type EtcdManagerConfig, type EtcdState } from "../shared/spec.js";
import { decide, type Member, type Peer, type Rules } from "./decision.js";

const CALL_MS = 1500;
const BACKUPS = "/var/lib/etcd-manager-backups";

const log = klog("controller.ts");
const [CA, CERT, KEY] = [`${ETCD_CERTS}/ca.crt`, `${ETCD_CERTS}/etcd.crt`, `${ETCD_CERTS}/etcd.key`];

/** The cycle of the manager with the lowest name, which alone changes the membership. */
export class Leader {
  private readonly clients = new Map<string, Api>();
  private readonly unhealthySince = new Map<string, number>();

  constructor(
    private readonly config: EtcdManagerConfig,
    private readonly rules: Rules,
  ) {}

  async cycle(): Promise<void> {
    const peers = await this.reachablePeers();
    if (peers[0]?.name !== this.config.name) return this.unhealthySince.clear();

    const addresses = Object.values(this.config.peers);
    const { address, listed } = await Promise.any(addresses.map((one) => this.listThrough(one)));
    const members = await Promise.all(listed.map((member) => this.examine(member)));
    const decision = decide(members, peers, this.rules);
    if (decision.action === "no-idle-peer") log.info("etcd has unhealthy members, but no idle peers ready to join");
    if (decision.action === "wait") {
      log.info(
        `empty disk replacement candidate ${decision.member.name} is waiting for stale member unhealthy deadline`,
      );
    }
    if (decision.action === "wait" || decision.action === "stuck") {
      log.info("etcd has unhealthy members, but we already have a slot where we could add another member");
    }
    if (decision.action === "remove") {
      await this.backUp(address);
      log.info(`removing stale etcd member for empty disk replacement: ${decision.member.name}`);
      await this.etcd(address).create("/v3/cluster/member/remove", { ID: decision.member.id });
    }
    if (decision.action === "add") await this.add(decision.peer, address, listed);
  }

  /** In order of name. */
  private async reachablePeers(): Promise<Peer[]> {
    const { peers, ports } = this.config;
    const answers = await Promise.allSettled(
      Object.keys(peers)
        .toSorted()
        .map((name) => callJson<Peer>({ host: peers[name] ?? "", port: ports.manager }, "info", {}, CALL_MS)),
    );
    return answers.flatMap((answer) => (answer.status === "fulfilled" ? answer.value : []));
  }

  private async listThrough(address: string): Promise<{ address: string; listed: Listed[] }> {
    // A read that needs quorum first, so that a member which was cut off gives no old list.
    await this.probe(address);
    const { members } = await this.etcd(address).create<{ members: Listed[] }>("/v3/cluster/member/list", {});
    return { address, listed: members };
  }

  private async examine({ ID: id, name = "", peerURLs }: Listed): Promise<Member> {
    try {
      await this.probe(new URL(peerURLs[0] ?? "").hostname);
      this.unhealthySince.delete(id);
      return { id, name };
    } catch (error) {
      log.warning(`health-check unable to reach member ${id}: ${messageOf(error)}`);
      const sinceMs = this.unhealthySince.get(id) ?? Date.now();
      this.unhealthySince.set(id, sinceMs);
      return { id, name, unhealthyForMs: Date.now() - sinceMs };
    }
  }

  private async add({ name }: Peer, through: string, listed: Listed[]): Promise<void> {
    const { peers, ports, token } = this.config;
    const address = peers[name] ?? "";
    const peerUrl = `https://${address}:${ports.peer}`;
    log.info(`etcd has ${listed.length} members registered, we want ${this.rules.wanted}; will try to expand cluster`);
    await this.backUp(through);
    log.info(`Adding member to cluster: ${name}`);
    await this.etcd(through).create("/v3/cluster/member/add", { peerURLs: [peerUrl] });
    const members = [...listed.map((member) => `${member.name}=${member.peerURLs[0]}`), `${name}=${peerUrl}`];
    await callJson(
      { host: address, port: ports.manager },
      "join",
      { token, members, isNew: false } satisfies EtcdState,
      10 * CALL_MS,
    );
  }

  private async backUp(address: string): Promise<void> {
    const { ports, token } = this.config;
    mkdirSync(BACKUPS, { recursive: true });
    const flags = [
      `--endpoints=https://${address}:${ports.client}`,
      `--cacert=${CA}`,
      `--cert=${CERT}`,
      `--key=${KEY}`,
    ];
    const save = ["snapshot", "save", join(BACKUPS, `${token}.db`)];
    await promisify(execFile)(join(KOPS_ETCD_FOLDER, "etcdctl"), [...flags, ...save], { timeout: 20_000 });
  }

  private probe(address: string): Promise<unknown> {
    return this.etcd(address).create("/v3/kv/range", { key: btoa("health") });
  }

  private etcd(address: string): Api {
    const known = this.clients.get(address);
    if (known) return known;
    const [ca = "", cert, key] = [CA, CERT, KEY].map((file) => readFileSync(file, "utf8"));
    const client = new Api({ host: address, port: this.config.ports.client, ca, cert, key }, 2 * CALL_MS);
    this.clients.set(address, client);
    return client;
  }
}
