import { mkdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { SshHost } from "../access/ssh.js";
import { fileName, type Gatherer } from "../snapshot/gather.js";
import { commandLine } from "../support/shell.js";
import type { Access } from "./cluster.js";
import { etcdctl } from "./etcd.js";

const ETCD_FILES = {
  member_list: ["member", "list"],
  endpoint_status: ["endpoint", "status", "--cluster"],
  endpoint_health: ["endpoint", "health", "--cluster"],
};

/**
 * Lists and watches only, from the files written since `$1`; a rotated file sorts before audit.log.
 * Some audit profiles record whole objects, and those never leave the host.
 */
const READ_AUDIT_LOG = `
cd /var/log/kube-apiserver || exit
find . -maxdepth 1 -name "audit*.log" -newermt "@$1" | LC_ALL=C sort | xargs -r cat | grep -F -- "$2" |
  grep -E '"requestURI":"[^"]*","verb":"(list|watch)"' |
  sed -E 's/,"(request|response)Object":.*,"requestReceivedTimestamp"/,"requestReceivedTimestamp"/' | gzip -1`;

/** must-gather's `etcd_info/`, as one master's etcd sees the cluster. */
export async function gatherEtcdInfo(access: Access, host: SshHost, gatherer: Gatherer): Promise<void> {
  const gatherOne = async ([file, args]: [string, string[]]): Promise<void> => {
    // It exits 1 when a member is unhealthy, and that answer is evidence too.
    const { stdout, stderr } = await etcdctl(access, host, ...args, "-w", "json");
    const json = /^[[{].*$/m.exec(stdout)?.[0];
    if (json === undefined) throw new Error(`etcdctl said: ${(stderr || stdout).trim().split("\n").at(-1)}`);
    await gatherer.write(`etcd_info/${file}.json`, `${json}\n`);
  };
  await Promise.all(
    Object.entries(ETCD_FILES).map((entry) => gatherer.attempt(`etcd_info/${entry[0]}.json`, () => gatherOne(entry))),
  );
}

export function gatherAuditLog(
  { ssh, deadlines }: Access,
  host: SshHost,
  gatherer: Gatherer,
  { sinceMs = 0, user = "" }: { sinceMs?: number; user?: string } = {},
): Promise<void> {
  return gatherer.attempt(`the audit log of ${host.name}`, async () => {
    const file = join(gatherer.root, "audit_logs/kube-apiserver", `${fileName(host.name)}-audit.log.gz`);
    await mkdir(dirname(file), { recursive: true });
    const command = commandLine([
      "sudo",
      "-n",
      "bash",
      "-c",
      READ_AUDIT_LOG,
      "audit",
      String(Math.floor(sinceMs / 1000)),
      user,
    ]);
    try {
      const { code, stderr } = await ssh.download(host, command, file, { timeoutMs: deadlines.backup });
      if (code !== 0) throw new Error(stderr.trim() || `exit ${code}`);
    } catch (error) {
      await rm(file, { force: true });
      throw error;
    }
  });
}
