// Where an API server writes its audit log.
import { posix } from "node:path";
import type { Kube } from "../access/kube.js";
import { paths } from "../objects/paths.js";
import type { Pod } from "../objects/types.js";
import type { Facts } from "./facts.js";
import { profileNamed } from "./profile.js";

export const HOW_TO_AUDIT =
  "To turn it on, give each kube-apiserver --audit-policy-file with a policy that logs list and watch at the level " +
  "Metadata, and --audit-log-path with a file on a hostPath volume.";

export const noAuditLog = (node: string): string =>
  `the API server on ${node} writes no audit log to its host, so no client's watches can be judged`;

/** The file on the host. Undefined if nothing is logged, or if the log stays in the container or goes to its output. */
export function auditLogOf({ spec }: Pod): string | undefined {
  const container = spec?.containers?.find(({ name }) => name === "kube-apiserver");
  const words = [...(container?.command ?? []), ...(container?.args ?? [])].flatMap((word) => word.split(/\s+/));
  const flag = (name: string): string | undefined => {
    const index = words.findLastIndex((word) => word === `--${name}` || word.startsWith(`--${name}=`));
    return index < 0 ? undefined : words[index]?.slice(name.length + 3) || words[index + 1];
  };
  const file = flag("audit-log-path");
  if (!file?.startsWith("/") || !flag("audit-policy-file")) return undefined;
  const mount = container?.volumeMounts
    ?.filter(({ mountPath }) => !posix.relative(mountPath, file).startsWith(".."))
    .sort((a, b) => b.mountPath.length - a.mountPath.length)[0];
  const hostPath = spec?.volumes?.find(({ name }) => name === mount?.name)?.hostPath?.path;
  return mount && hostPath && posix.join(hostPath, mount.subPath ?? "", posix.relative(mount.mountPath, file));
}

export async function findAuditLog(kube: Kube, { distribution }: Facts, node: string): Promise<string | undefined> {
  const known = distribution && profileNamed(distribution).auditLog;
  if (known) return known;
  const { items } = await kube.list<Pod>(paths.pods("kube-system"), { fieldSelector: `spec.nodeName=${node}` });
  return items.map(auditLogOf).find(Boolean);
}
