import type { CommandResult } from "../access/ssh.js";
import { NoVerdictError } from "../support/errors.js";
import { notYet } from "../support/wait.js";
import { runOn, tryOn, waitOn, type Access } from "./cluster.js";
import type { EtcdHost, KnownHost } from "./hosts.js";
import { profileNamed } from "./profile.js";

export interface Member {
  /** In hex, as etcdctl takes it. */
  id: string;
  name: string;
  address: string;
  clientUrls: string[];
  /** Absent in the journals of the first release. */
  peerUrl?: string;
  isLearner: boolean;
}

/** As snapshots have it. */
export const decimalIdOf = ({ id }: Member): string => BigInt(`0x${id}`).toString();

/** etcdctl against that host's own member. */
export function etcdctlCommand({ etcd }: Pick<EtcdHost, "etcd">, ...args: string[]): string {
  return profileNamed(etcd?.distribution).etcdctl(etcd?.cluster ?? "main", args);
}

/** Patient, so that a member which is only busy is not called unhealthy. */
export function etcdctl(access: Access, host: EtcdHost, ...args: string[]): Promise<CommandResult> {
  return tryOn(access, host, etcdctlCommand(host, `--command-timeout=${access.deadlines.connect}ms`, ...args));
}

/** For a poll, where a "no" is asked again, and for the proof that quorum is lost, which must not linger. */
export const briefly = (access: Access): Access => ({
  ...access,
  deadlines: { ...access.deadlines, connect: access.deadlines.silence },
});

/** The member's own revision, which it gives even without quorum. Undefined while it does not run. */
export async function localRevision(access: Access, host: EtcdHost): Promise<number | undefined> {
  const { code, stdout } = await etcdctl(briefly(access), host, "endpoint", "status", "-w", "json");
  const revision = /"revision":(\d+)/.exec(stdout)?.[1];
  return code === 0 && revision ? Number(revision) : undefined;
}

/** For a host that has crictl. */
export async function runsEtcd(access: Access, host: EtcdHost): Promise<boolean> {
  return /^[0-9a-f]{12,}$/m.test(await runOn(access, host, "sudo -n crictl ps -q --name '^etcd$'"));
}

/** In etcdctl's own words, and not in those of sudo or crictl. */
const NOT_SERVED = /^Error: .*(deadline|etcdserver:|unavailable|timed out)/im;

/** Whether a linearizable read succeeds, which needs a majority. Throws if the read could not be tried. */
export async function hasQuorum(access: Access, host: EtcdHost): Promise<boolean> {
  const { code, stdout, stderr } = await etcdctl(briefly(access), host, "get", "health", "--keys-only");
  if (code === 0) return true;
  if (NOT_SERVED.test(`${stdout}\n${stderr}`) || !(await runsEtcd(access, host))) return false;
  throw new NoVerdictError(`etcd on ${host.name} cannot be asked: ${stderr.trim() || `exit ${code}`}`);
}

export function parseMembers(json: string): Member[] {
  // The IDs are 64-bit numbers, which JSON.parse would round.
  const { members = [] } = JSON.parse(json.replace(/"ID":(\d+)/g, '"ID":"$1"')) as {
    members?: { ID: string; name?: string; peerURLs: string[]; clientURLs?: string[]; isLearner?: boolean }[];
  };
  return members.map(({ ID, name = "", peerURLs, clientURLs = [], isLearner = false }) => ({
    id: BigInt(ID).toString(16),
    name,
    address: new URL(peerURLs[0] ?? "").hostname.replace(/^\[|\]$/g, ""),
    clientUrls: clientURLs,
    peerUrl: peerURLs[0],
    isLearner,
  }));
}

/** Undefined if the host's member cannot say. */
export async function listMembers(access: Access, host: EtcdHost): Promise<Member[] | undefined> {
  const { code, stdout } = await etcdctl(access, host, "member", "list", "-w", "json");
  return code === 0 ? parseMembers(stdout) : undefined;
}

export async function requireMembers(access: Access, host: EtcdHost): Promise<Member[]> {
  return parseMembers(await runOn(access, host, etcdctlCommand(host, "member", "list", "-w", "json")));
}

export interface EtcdView {
  members: Member[];
  /** The voting members that pass a health check. */
  healthy: Member[];
  /** Why the two lists may be empty although etcd is well. */
  failure?: string;
}

export async function viewEtcd(access: Access, host: EtcdHost): Promise<EtcdView> {
  const [members = [], health] = await Promise.all([
    listMembers(access, host),
    etcdctl(access, host, "endpoint", "health", "--cluster", "-w", "json"),
  ]);
  const endpoints = JSON.parse(/^\[.*\]$/m.exec(health.stdout)?.[0] ?? "[]") as { endpoint: string; health: boolean }[];
  const answers = ({ clientUrls }: Member): boolean =>
    endpoints.some(({ endpoint, health }) => health && clientUrls.includes(endpoint));
  const healthy = members.filter((member) => !member.isLearner && answers(member));
  if (members.length > 0 && endpoints.length > 0) return { members, healthy };
  const said = endpoints.length > 0 ? "it lists no members" : health.stderr.trim().split("\n").at(-1);
  return { members, healthy, failure: `etcd on ${host.name} cannot be asked: ${said}` };
}

/** For a step that acts on a member's being unwell. In an election all seem so, and so a majority must not. */
export function awaitEtcdView(access: Access, host: EtcdHost): Promise<EtcdView> {
  return waitOn(access, "etcd to say which members are healthy", access.deadlines.command, async () => {
    const view = await viewEtcd(access, host);
    if (view.failure) return notYet(view.failure);
    const voters = view.members.filter(({ isLearner }) => !isLearner).length;
    return view.healthy.length * 2 > voters ? view : notYet(`${view.healthy.length} of ${voters} are`);
  });
}

export const isOn = ({ address }: Member, { internalAddresses }: KnownHost): boolean =>
  internalAddresses.includes(address);

export function awaitThreeMembers(access: Access, host: EtcdHost, timeoutMs: number): Promise<void> {
  return waitOn(access, "three voting etcd members", timeoutMs, async () => {
    const { healthy, members } = await viewEtcd(briefly(access), host);
    if (healthy.length === 3 && members.length === 3) return;
    return notYet(`${healthy.length} of 3 etcd members vote`);
  });
}
