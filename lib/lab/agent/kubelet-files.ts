// What a kubelet and its runtime put into every container, whatever its volumes are.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Container, Pod } from "../../objects/types.js";
import { DNS_ADDRESS } from "../shared/spec.js";
import { hostnameOf } from "./environment.js";
import type { Mount } from "./volumes.js";

const DOMAIN = "cluster.local";

const TERMINATION_LOG = "/dev/termination-log";
const SHARED_MEMORY = "/dev/shm";

/** Every simulated host has these paths, to mount over. */
export const KUBELET_PATHS = ["/etc/hostname", "/etc/hosts", "/etc/resolv.conf", SHARED_MEMORY, TERMINATION_LOG];

/** The host's own files. */
export type HostFiles = Record<"hosts" | "resolv.conf", string>;

/** By name, the text of each file under /etc. */
export function etcFilesOf(pod: Pod, podIP: string, host: HostFiles): Record<string, string> {
  return {
    hostname: `${hostnameOf(pod)}\n`,
    hosts: hostsOf(pod, podIP, host.hosts),
    "resolv.conf": resolverOf(pod, host["resolv.conf"]),
  };
}

export function kubeletMountsOf(pod: Pod, container: Container, podIP: string, podFolder: string): Mount[] {
  // No volume's name has a dot.
  const folder = join(podFolder, ".kubelet");
  mkdirSync(join(folder, "shm"), { recursive: true });
  const file = (name: string, text: string, target: string): Mount => {
    writeFileSync(join(folder, name), text);
    return { source: join(folder, name), target };
  };
  const host = { hosts: readFileSync("/etc/hosts", "utf8"), "resolv.conf": readFileSync("/etc/resolv.conf", "utf8") };
  return [
    ...Object.entries(etcFilesOf(pod, podIP, host)).map(([name, text]) => file(name, text, `/etc/${name}`)),
    file(`${container.name}.termination`, "", container.terminationMessagePath ?? TERMINATION_LOG),
    { source: join(folder, "shm"), target: SHARED_MEMORY },
  ];
}

const linesOf = (rows: string[][], separator: string): string => rows.map((row) => `${row.join(separator)}\n`).join("");

function hostsOf(pod: Pod, podIP: string, ofHost: string): string {
  const { hostNetwork, hostAliases = [], subdomain } = pod.spec ?? {};
  const aliases = hostAliases.map(({ ip, hostnames = [] }) => [ip, ...hostnames]);
  if (hostNetwork) return ofHost + linesOf(aliases, "\t");
  const name = hostnameOf(pod);
  const qualified = subdomain ? [`${name}.${subdomain}.${pod.metadata.namespace}.svc.${DOMAIN}`] : [];
  const loopback = [
    ["127.0.0.1", "localhost"],
    ["::1", "localhost ip6-localhost ip6-loopback"],
  ];
  return linesOf([...loopback, [podIP, ...qualified, name], ...aliases], "\t");
}

function resolverOf({ metadata, spec = {} }: Pod, ofHost: string): string {
  const { dnsPolicy = "ClusterFirst", dnsConfig = {}, hostNetwork } = spec;
  const usesCluster = dnsPolicy === "ClusterFirstWithHostNet" || (dnsPolicy === "ClusterFirst" && !hostNetwork);
  const hostServers = dnsPolicy === "None" ? [] : (ofHost.match(/(?<=^nameserver )\S+/gm) ?? []);
  const servers = [...(usesCluster ? [DNS_ADDRESS] : hostServers), ...(dnsConfig.nameservers ?? [])];
  const clusterSearches = usesCluster ? [`${metadata.namespace}.svc.${DOMAIN}`, `svc.${DOMAIN}`, DOMAIN] : [];
  const options = new Map<string, string | undefined>(usesCluster ? [["ndots", "5"]] : []);
  for (const { name = "", value } of dnsConfig.options ?? []) options.set(name, value);
  const rows = [
    ["search", ...new Set([...clusterSearches, ...(dnsConfig.searches ?? [])])],
    ...[...new Set(servers)].map((server) => ["nameserver", server]),
    ["options", ...[...options].map(([name, value]) => (value ? `${name}:${value}` : name))],
  ];
  return linesOf(
    rows.filter((row) => row.length > 1),
    " ",
  );
}
