import type { CommandResult, SshHost } from "../access/ssh.js";
import { commandLine } from "../support/shell.js";
import { runOn, tryOn, type Access } from "./cluster.js";
import type { Master } from "./masters.js";
import type { Operation } from "./operation.js";

export interface Member {
  /** In hex, as etcdctl takes it. */
  id: string;
  name: string;
  address: string;
  isLearner: boolean;
}

/**
 * etcdctl inside the `etcd` container, against that member alone. The restore pod has no `etcdctl` container, and
 * the endpoint goes in the variable because etcdctl rejects a flag that repeats one.
 */
export function etcdctlCommand(...args: string[]): string {
  const etcdctl = commandLine(["env", "ETCDCTL_ENDPOINTS=https://localhost:2379", "etcdctl", ...args]);
  return `sudo -n crictl exec "$(sudo -n crictl ps --name '^etcd$' -q | head -n 1)" ${etcdctl}`;
}

export function etcdctl(access: Access, host: SshHost, ...args: string[]): Promise<CommandResult> {
  return tryOn(access, host, etcdctlCommand(`--command-timeout=${access.deadlines.silence}ms`, ...args));
}

/** The member's own revision, which it gives even without quorum. Undefined while it does not run. */
export async function localRevision(access: Access, host: SshHost): Promise<number | undefined> {
  const { code, stdout } = await etcdctl(access, host, "endpoint", "status", "-w", "json");
  const revision = /"revision":(\d+)/.exec(stdout)?.[1];
  return code === 0 && revision ? Number(revision) : undefined;
}

/** Whether a linearizable read succeeds, which needs a majority. */
export async function hasQuorum(access: Access, host: SshHost): Promise<boolean> {
  return (await etcdctl(access, host, "get", "health", "--keys-only")).code === 0;
}

export function parseMembers(json: string): Member[] {
  // The IDs are 64-bit numbers, which JSON.parse would round.
  const { members = [] } = JSON.parse(json.replace(/"ID":(\d+)/g, '"ID":"$1"')) as {
    members?: { ID: string; name?: string; peerURLs: string[]; isLearner?: boolean }[];
  };
  return members.map(({ ID, name = "", peerURLs, isLearner = false }) => ({
    id: BigInt(ID).toString(16),
    name,
    address: new URL(peerURLs[0] ?? "").hostname.replace(/^\[|\]$/g, ""),
    isLearner,
  }));
}

/** The names of the voting members that pass a health check, and how many members there are of any kind. */
export async function etcdHealth(access: Access, host: SshHost): Promise<{ healthy: string[]; members: number }> {
  const [list, health] = await Promise.all([
    etcdctl(access, host, "member", "list", "-w", "json"),
    etcdctl(access, host, "endpoint", "health", "--cluster", "-w", "json"),
  ]);
  const members = list.code === 0 ? parseMembers(list.stdout) : [];
  const endpoints = JSON.parse(/^\[.*\]$/m.exec(health.stdout)?.[0] ?? "[]") as { endpoint: string; health: boolean }[];
  const answers = (address: string): boolean =>
    endpoints.some(
      ({ endpoint, health }) => health && [`//${address}:`, `//[${address}]:`].some((part) => endpoint.includes(part)),
    );
  const healthy = members.filter(({ isLearner, address }) => !isLearner && answers(address)).map(({ name }) => name);
  return { healthy, members: members.length };
}

export const removeMember: Operation<{ addresses: Master["internalAddresses"] }> = {
  name: "remove-etcd-member",
  describe: ({ addresses }) => etcdctlCommand("member", "remove", `<the member at ${addresses[0]}>`),
  async apply(cluster, { addresses }) {
    const { survivor } = cluster.journal.data;
    const members = parseMembers(await runOn(cluster, survivor, etcdctlCommand("member", "list", "-w", "json")));
    const member = members.find(({ address }) => addresses.includes(address));
    if (member) await runOn(cluster, survivor, etcdctlCommand("member", "remove", member.id));
  },
};
