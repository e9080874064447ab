import { mkdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { SshHost } from "../access/ssh.js";
import type { Gatherer } from "../snapshot/gather.js";
import { fileName } from "../snapshot/gather-paths.js";
import { LIMITS } from "../snapshot/limits.js";
import { RequestCollector } from "../snapshot/requests.js";
import type { ApiRequest } from "../snapshot/snapshot.js";
import { asRoot } from "../support/shell.js";
import { HOW_TO_AUDIT, noAuditLog } from "./audit-log.js";
import { runOn, type Access } from "./cluster.js";
import { etcdctl } from "./etcd.js";
import type { EtcdHost } from "./hosts.js";

/** A log that cannot be read is a failure, and one with no such line is not. */
const MATCHING = 'set -o pipefail; matching() { grep "$@" || [ $? = 1 ]; }';

/**
 * Lists and watches only, from the files written since `$1`; a rotated file sorts before the log `$3` itself.
 * `$2` has a user on each line, and `$4` is the time of the first request to keep. Either may be empty.
 * Some audit profiles record whole objects, and those never leave the host.
 */
const READ_AUDIT_LOG = `${MATCHING}
cd "\${3%/*}/" || exit
log=\${3##*/}; stem=\${log%.*}
find . -maxdepth 1 -name "$stem-*\${log#"$stem"}" -newermt "@$1" | LC_ALL=C sort | cat - <(echo "./$log") |
  xargs -r -d "\\n" cat | matching -F -- "$2" |
  matching -E '"requestURI":"[^"]*","verb":"(list|watch)"' |
  if [ -z "$4" ]; then cat; else awk -F '"requestReceivedTimestamp":"' -v from="$4" '$NF >= from'; fi |
  sed -E 's/,"(request|response)Object":.*,"requestReceivedTimestamp"/,"requestReceivedTimestamp"/' | gzip -1`;

/** A watch is never logged with its objects. */
const READ_WATCHES = `${MATCHING}
matching -F -- "$1" "$2" | matching -F '"verb":"watch"' | tail -n 5000`;

/** A compaction reaches the members at slightly different times, and their hashes compare only after the same one. */
const HASH_READS = 3;

/** must-gather's `etcd_info/`, as one master's etcd sees the cluster, and each member's hash of its keys. */
export async function gatherEtcdInfo(access: Access, host: EtcdHost, gatherer: Gatherer): Promise<void> {
  const ask = async (...args: string[]): Promise<string> => {
    // It exits 1 when a member is unhealthy, and that answer is evidence too.
    const { stdout, stderr } = await etcdctl(access, host, ...args, "-w", "json");
    const json = /^[[{].*$/m.exec(stdout)?.[0];
    if (json === undefined) throw new Error(`etcdctl said: ${(stderr || stdout).trim().split("\n").at(-1)}`);
    return json;
  };
  const numbersIn = (json: string, field: string): number[] =>
    [...json.matchAll(new RegExp(`"${field}":(-?\\d+)`, "g"))].map(([, value]) => Number(value));
  const save = (name: string, read: () => Promise<string>): Promise<void> =>
    gatherer.attempt(`etcd_info/${name}.json`, async () =>
      gatherer.write(`etcd_info/${name}.json`, `${await read()}\n`),
    );

  const readStatus = (): Promise<string> => ask("endpoint", "status", "--cluster");
  const status = readStatus();
  const readHashes = async (reads = 1): Promise<string> => {
    const reachedByAll = Math.min(...numbersIn(await (reads === 1 ? status : readStatus()), "revision"));
    const json = await ask("endpoint", "hashkv", "--cluster", `--rev=${reachedByAll}`);
    if (new Set(numbersIn(json, "compact_revision")).size > 1 && reads < HASH_READS) return readHashes(reads + 1);
    // Before 3.6 the answer does not say which revision was hashed.
    return json.includes('"hash_revision"')
      ? json
      : json.replaceAll('"hash":', `"hash_revision":${reachedByAll},"hash":`);
  };
  const health = ask("endpoint", "health", "--cluster");
  await Promise.all([
    save("member_list", () => ask("member", "list")),
    save("alarm_list", () => ask("alarm", "list")),
    save("endpoint_status", () => status),
    save("endpoint_health", () => health),
  ]);
  // A member that is down would only cost another timeout. 4.8 gives each a unixs:// URL too, which always fails.
  const isAnyDown = /"endpoint":"https[^}]*"health":false/.test(await health.catch(() => ""));
  if (!isAnyDown) await save("endpoint_hashkv", readHashes);
}

export type AuditedHost = SshHost & { auditLog?: string };

/** The latest watches that one master's API server accepted from a user. */
export async function watchesBy(access: Access, host: AuditedHost, user: string): Promise<ApiRequest[]> {
  if (host.auditLog === undefined) return [];
  const collector = new RequestCollector(LIMITS);
  const log = await runOn(access, host, asRoot(READ_WATCHES, JSON.stringify(user), host.auditLog));
  log.split("\n").forEach((text, index) => collector.addAuditLine(text, { file: host.name, line: index + 1 }));
  return collector.requests.filter(({ stream }) => stream.user === user);
}

export async function gatherAuditLog(
  { ssh, deadlines }: Access,
  host: AuditedHost,
  gatherer: Gatherer,
  { sinceMs = 0, users = [], notBefore = "" }: { sinceMs?: number; users?: string[]; notBefore?: string } = {},
): Promise<void> {
  const { auditLog } = host;
  if (auditLog === undefined) return void gatherer.warnings.push(`${noAuditLog(host.name)}. ${HOW_TO_AUDIT}`);
  await gatherer.attempt(`the audit log of ${host.name}`, async () => {
    const file = join(gatherer.root, "audit_logs/kube-apiserver", `${fileName(host.name)}-audit.log.gz`);
    await mkdir(dirname(file), { recursive: true });
    const command = asRoot(READ_AUDIT_LOG, String(Math.floor(sinceMs / 1000)), users.join("\n"), auditLog, notBefore);
    try {
      const { code, stderr } = await ssh.download(host, command, file, { timeoutMs: deadlines.backup });
      if (code !== 0) throw new Error(stderr.trim() || `exit ${code}`);
    } catch (error) {
      await rm(file, { force: true });
      throw error;
    }
  });
}
