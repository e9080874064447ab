import { addressesOf } from "../../objects/read.js";
import { notYet, waitFor } from "../../support/wait.js";
import { Api, ApiError } from "../shared/api.js";
import { log } from "../shared/control-loop.js";
import { ETCD_MANIFEST, installEtcd, peerUrlOf } from "../supervisor/control-plane.js";
import type { Host } from "../supervisor/host.js";
import type { World } from "../supervisor/world.js";
import type { Aftermath } from "./aftermath.js";
import type { View } from "./view.js";

/** A member that has caught up announces its name within moments, unless that announcement was lost. */
const SERVE_WITHIN_MS = 150;
/** After this the pass ends, and the next one goes on waiting. */
const START_MS = 3000;

export interface Member {
  ID: string;
  name?: string;
  peerURLs: string[];
  isLearner?: boolean;
}

export const addressOf = (member: Member): string => new URL(member.peerURLs[0] ?? "").hostname;

const initialCluster = (members: Member[], newcomer: Host): string[] =>
  members.map((member) => `${member.name ?? newcomer.name}=${member.peerURLs[0]}`);

/** The part of the etcd operator that adds new masters to etcd, one at a time, each first as a learner. */
export class EtcdMembership {
  private readonly clients = new Map<string, Api>();

  constructor(
    private readonly world: World,
    private readonly aftermath: Aftermath,
  ) {}

  async members(): Promise<Member[]> {
    return (await this.call<{ members: Member[] }>("cluster/member/list")).members;
  }

  /** Makes at most one change. Returns whether more are due. */
  async reconcile(members: Member[], { masters, machines, nodes }: View, mayChange: boolean): Promise<boolean> {
    const { cloud, flavor, spec } = this.world;
    const hostOf = (member: Member): Host | undefined =>
      cloud.runningMasters.find(({ address }) => address === addressOf(member));
    const machineAddresses = machines.flatMap((machine) => addressesOf(machine, "InternalIP"));
    const nodeAddresses = nodes.flatMap((node) => addressesOf(node, "InternalIP"));
    const known = spec.options.platform === "none" ? nodeAddresses : machineAddresses;
    const orphan = members.find((member) => !hostOf(member) && !known.includes(addressOf(member)));
    const learner = members.find(({ isLearner }) => isLearner);
    // A host that still has the member of an earlier cluster cannot join this one.
    const isClean = (host: Host): boolean => !host.has(ETCD_MANIFEST) && !host.has("/var/lib/etcd/member");
    const newcomer = masters.find(
      (host) =>
        !members.some((member) => hostOf(member) === host) && isClean(host) && !this.aftermath.holdsBack(host, "etcd"),
    );

    if (orphan && flavor.guardsQuorum) await this.call("cluster/member/remove", { ID: orphan.ID });
    else if (learner) await this.promote(learner, hostOf(learner), members);
    else if (newcomer && mayChange && members.every(hostOf)) {
      await this.call("cluster/member/add", { peerURLs: [peerUrlOf(newcomer)], isLearner: true });
    } else return false;
    return true;
  }

  /** Before a member is restarted, so that the others need no election. */
  async takeLeadershipFrom(host: Host, members: Member[]): Promise<void> {
    const heir = members.find((member) => !member.isLearner && addressOf(member) !== host.address);
    // It refuses if it does not lead, and then there is nothing to do.
    await this.clientOf(host)
      .create("/v3/maintenance/transfer-leadership", { targetID: heir?.ID })
      .catch(() => undefined);
  }

  private async promote(learner: Member, host: Host | undefined, members: Member[]): Promise<void> {
    if (!host) throw new Error(`the learner at ${addressOf(learner)} has no host`);
    if (!host.has(ETCD_MANIFEST)) installEtcd(host, initialCluster(members, host), "existing");
    await waitFor({ what: `etcd on ${host.name}`, timeoutMs: START_MS, intervalMs: 20 }, async () => {
      if (await this.serves(host)) return;
      // A real kubelet takes about as long to restart it.
      if (!this.world.spec.nodePrograms) await this.unstall(host, members);
      return notYet("it does not serve");
    });
    await this.call("cluster/member/promote", { ID: learner.ID });
    log(`${host.name} is a voting member of etcd`);
  }

  private serves(host: Host): Promise<boolean> {
    return this.clientOf(host, SERVE_WITHIN_MS)
      .create("/v3/maintenance/status", {})
      .then(
        () => true,
        (error: unknown) => error instanceof ApiError,
      );
  }

  /**
   * etcd 3.4 serves once it has applied the entry that announces its name. If that entry reaches it inside the
   * leader's snapshot it never notices, and sits out a 7 s timeout. Started again, it announces itself anew.
   */
  private async unstall(host: Host, members: Member[]): Promise<void> {
    const hasSnapshot = host.list("/var/lib/etcd/member/snap").some((file) => file.endsWith(".snap"));
    const wasRestarted = host.read(ETCD_MANIFEST)?.includes("--initial-cluster-token");
    if (!hasSnapshot || wasRestarted || (await this.serves(host))) return;
    log(`etcd on ${host.name} has missed its own announcement, and is restarted`);
    installEtcd(host, initialCluster(members, host), "existing", { "initial-cluster-token": "restarted" });
  }

  /** Through the first master that answers: another may be down, or a learner, which serves none of this. */
  private async call<T>(action: string, body: object = {}): Promise<T> {
    let failure: unknown = new Error("no master runs etcd");
    for (const host of this.world.cloud.runningMasters.filter((master) => master.has(ETCD_MANIFEST))) {
      try {
        return await this.clientOf(host).create(`/v3/${action}`, body);
      } catch (error) {
        if (error instanceof ApiError && !error.message.includes("not supported for learner")) throw error;
        failure = error;
      }
    }
    throw failure;
  }

  private clientOf({ address }: Host, timeoutMs?: number): Api {
    const { pki } = this.world;
    const key = `${address} ${timeoutMs}`;
    const client =
      this.clients.get(key) ??
      new Api({ host: address, port: 2379, ca: pki.etcd.pair.cert, ...pki.etcdClient }, timeoutMs);
    this.clients.set(key, client);
    return client;
  }
}
