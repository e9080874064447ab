// The model's hosts. A command is never run: it is known by its words, and has the effect that it has on a lab.
import type { CommandResult } from "../../../lib/access/ssh.js";
import type { ModelHost, World } from "./world.js";

const ok = (stdout = ""): CommandResult => ({ code: 0, stdout, stderr: "" });
const failed = (stderr: string, stdout = ""): CommandResult => ({ code: 1, stdout, stderr });
const TIMED_OUT = "Error: context deadline exceeded";
const FOLDERS = /\/[\w/.-]*quorum-drill-\w+/g;

function etcdctl(world: World, host: ModelHost, command: string): CommandResult {
  if (!world.runsEtcd(host)) return failed('container "" not found');
  const urlOf = ({ address }) => `https://${address}:2379`;
  if (/endpoint status/.test(command)) return ok(`[{"Status":{"header":{"revision":${world.revision}}}}]`);
  if (/member list/.test(command)) {
    const members = world.members.map((member) => ({
      ...member,
      ID: Number.NaN,
      peerURLs: [`https://${member.address}:2380`],
      clientURLs: [urlOf(member)],
    }));
    let index = 0;
    return ok(JSON.stringify({ members }).replace(/"ID":null/g, () => `"ID":${BigInt(`0x${members[index++].id}`)}`));
  }
  if (/endpoint health/.test(command)) {
    const healthy = world.hasQuorum ? world.healthyMembers : [];
    const json = JSON.stringify(world.members.map((one) => ({ endpoint: urlOf(one), health: healthy.includes(one) })));
    return healthy.length === world.members.length ? ok(json) : failed("Error: unhealthy cluster", json);
  }
  if (!world.hasQuorum) return failed(TIMED_OUT);
  const [, removed] = /member remove (\w+)/.exec(command) ?? [];
  if (removed) world.members = world.members.filter(({ id }) => BigInt(`0x${id}`) !== BigInt(`0x${removed}`));
  const [, name, address] = /member add (\S+) --peer-urls=https:\/\/([\d.]+)/.exec(command) ?? [];
  if (address && world.members.some((member) => member.address === address)) return failed("Peer URLs already exists");
  if (address) world.addMember({ name, address });
  return ok();
}

function detached(world: World, host: ModelHost, command: string, script: string): CommandResult {
  const folder = command.split(" ")[3]!;
  if (script.includes("detached-state")) {
    return ok(`detached-state: ${folder in host.jobs ? `exited ${host.jobs[folder]}` : "absent"}\n"revision":1\n`);
  }
  if (folder in host.jobs) return ok();
  leave(host, folder.match(FOLDERS)![0]);
  host.jobs[folder] = 0;
  if (/backup-\d+$/.test(folder)) world.backup = structuredClone(world.objects);
  else if (/rejoin-\d+$/.test(folder)) {
    const isTaken = world.members.some(({ address }) => address === host.address);
    if (isTaken || host.services) host.jobs[folder] = 1;
    else world.addMember(Object.assign(host, { services: true, hasManifest: true, data: world.witness.data }));
  } else if (world.restoreExit === 0) world.restore();
  else host.jobs[folder] = world.restoreExit;
  return ok();
}

function leave(host: ModelHost, litter: string) {
  host.litter = [...new Set([...host.litter, litter])];
}

function tidy(host: ModelHost, litter: string[]) {
  host.litter = host.litter.filter((one) => !litter.includes(one));
  for (const job of Object.keys(host.jobs)) if (litter.some((one) => job.startsWith(one))) delete host.jobs[job];
}

function setAside(world: World, host: ModelHost, spare: string) {
  for (const member of world.members) if (member.address === host.address) member.isStale = true;
  Object.assign(host, { data: undefined, hasManifest: false });
  leave(host, spare);
}

export function execute(world: World, host: ModelHost, command: string, script?: string): CommandResult {
  if (script) return detached(world, host, command, script);
  const has = (text: string) => command.includes(text);
  const folders = command.match(FOLDERS) ?? [];
  const hadQuorum = world.hasQuorum;

  if (has("etcdctl")) return etcdctl(world, host, command);
  if (has("machineId=")) return ok(`machineId=${host.machineId}\nsudo=yes\n`);
  if (has("/etc/machine-id")) return ok(`${host.machineId}\n`);
  if (has("sha256sum"))
    return host.litter.length > 0 ? ok("4096") : failed("", "the etcd snapshot is missing or empty");
  if (has("/proc/net/tcp")) return ok(world.runsEtcd(host) ? "2\n" : "0\n");
  if (has("/readyz")) return world.runsEtcd(host) ? ok() : failed("not ready");
  if (has("is-active"))
    return ok(host.services ? "a kubelet or a container runs\n" : "no kubelet and no container runs\n");
  if (has("test ! -e")) return host.hasManifest ? failed("") : ok();
  if (has("echo parked")) return ok(host.hasManifest ? "" : "parked\n");

  if (has("systemctl poweroff")) host.power = false;
  else if (has("systemctl stop kubelet")) {
    host.services = false;
    if (hadQuorum && !world.hasQuorum && host.data === "restored")
      world.harm.push(`lost quorum to ${host.name}'s stop`);
  } else if (/systemctl (re)?start kubelet/.test(command)) host.services = true;
  else if (has("$spare/.done")) {
    if (host.litter.includes(folders[0]!)) return ok();
    if (has("is back") ? host.hasManifest : world.runsEtcd(host)) return failed("", "etcd may be running");
    setAside(world, host, folders[0]!);
  } else if (has('mkdir -p -- "$2"')) {
    host.hasManifest = false;
    leave(host, folders[0]!);
  } else if (has("rm -rf")) {
    if (has("mv --") && host.litter.includes(folders[0]!)) host.hasManifest = true;
    else if (!has("mv --") && folders.some((one) => host.litter.includes(one)) && world.healthyMembers.length < 3)
      world.harm.push(`deleted ${folders[0]} before etcd was whole`);
    tidy(host, folders);
  } else if (has("route replace")) leave(host, "routes");
  else if (has("route delete")) tidy(host, ["routes"]);
  else if (has("--initial-cluster-state") || has("crictl stop")) return ok();
  else if (has("crictl ps")) return ok(has("^etcd$") && world.runsEtcd(host) ? "0123456789abcdef\n" : "");
  else world.harm.push(`the model does not know the command ${command}`);
  return ok();
}
