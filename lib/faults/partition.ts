import { isIPv6 } from "node:net";
import { KubeError } from "../access/kube-errors.js";

import { runOn, unlessDry, withoutRetries, type Access } from "../engine/cluster.js";
import type { Drill } from "../engine/drill.js";
import { namesOf, type KnownHost } from "../engine/hosts.js";
import { findBastionHosts, inspectHost } from "../engine/preflight-hosts.js";
import { NoVerdictError, RefusedError } from "../support/errors.js";
import { asRoot, commandLine, quote } from "../support/shell.js";
import { faultsSoFar, hostFault, type ActiveFault } from "./host-fault.js";

const SSH_PORT = 22;
const TCP = "6";
/** Before the rules of any network plugin. Faults that overlap get different ones, so that each heals only its own. */
const PRIORITIES = 8;

export interface Partition {
  hosts: KnownHost[];
  from: KnownHost[];
  /** Only this TCP port, on either side. Default: all traffic between their addresses. */
  port?: number;
  healAfterMs?: number;
}

export const cutsSsh = (port: number | undefined): boolean => (port ?? SSH_PORT) === SSH_PORT;

export function requirePort(port: number): void {
  if (!Number.isInteger(port) || port < 1 || port >= 2 ** 16)
    throw new RefusedError("a partition's port is not a TCP port", "Give a number from 1 to 65535.");
}

/** Cuts hosts off from others, by routing rules on `hosts`. Without their packets, no connection works either way. */
export async function partition(run: Drill, { hosts, from, port, healAfterMs }: Partition): Promise<ActiveFault> {
  const { cluster } = run;
  if (hosts.length === 0 || from.length === 0 || hosts.some(({ name }) => from.some((other) => other.name === name))) {
    throw new NoVerdictError("a partition needs two sides that share no host", "Check hosts and from.");
  }
  if (port !== undefined) requirePort(port);
  if (cutsSsh(port)) await unlessDry(cluster, () => requireWayIn(cluster, [...hosts, ...from]), undefined);

  // By its number, since a host need not have /etc/protocols.
  const selectors = port === undefined ? [[]] : ["dport", "sport"].map((end) => ["ipproto", TCP, end, String(port)]);
  const addresses = new Set(from.flatMap(({ address, internalAddresses }) => [...internalAddresses, address]));
  const rules = [...addresses].flatMap((address) =>
    selectors.map((selector) => ({
      ip: isIPv6(address) ? "ip -6" : "ip",
      to: commandLine(["to", address]),
      words: commandLine(["to", address, ...selector]),
      printed: quote([...selector.slice(2), "blackhole"].join(" ")),
    })),
  );
  const each = (line: (rule: (typeof rules)[number]) => string): string => rules.map(line).join("\n");
  const cuts: ActiveFault[] = [];
  for (const host of hosts) {
    const priority = `priority ${1 + (faultsSoFar(cluster) % PRIORITIES)}`;
    const remove = ({ ip, words }: (typeof rules)[number]): string =>
      `while ${ip} rule delete ${priority} ${words} blackhole 2>/dev/null; do :; done`;
    cuts.push(
      await hostFault(run, {
        name: "partition",
        title: `${host.name} from ${namesOf(from)}${port === undefined ? "" : `, port ${port}`}`,
        host,
        healAfterMs,
        inject: each((rule) => `${remove(rule)}; ${rule.ip} rule add ${priority} ${rule.words} blackhole || exit`),
        heal: each(remove),
        isActive: `${each(({ ip, to, printed }) => `rules=$(${ip} rule show ${priority} ${to}) || exit 2; [[ $rules != *${printed}* ]] || exit 0`)}\nexit 1`,
      }),
    );
    // The kernel is asked what it would do with such a packet, since a rule may be overruled or not understood.
    const open = await runOn(
      cluster,
      host,
      asRoot(`${each(({ ip, words }) => `${ip} route get ${words} 2>&1 | grep -v "Invalid argument"`)}\ntrue`),
    );
    if (open.trim()) throw new NoVerdictError(`the partition did not cut ${host.name} off: ${open.trim()}`);
  }
  return {
    async heal() {
      for (const cut of cuts.toReversed()) await cut.heal();
    },
  };
}

/** Every login comes through the bastion, and it would then have no way to the other side. */
export async function requireWayIn(access: Access, hosts: KnownHost[]): Promise<void> {
  const reports = await Promise.all(hosts.map((host) => inspectHost(access, host)));
  const origins = hosts.filter(({ address, internalAddresses }) =>
    reports.some(({ from }) => [address, ...internalAddresses].includes(from)),
  );
  // An earlier fault may keep the API away, which knows where the bastion's pod is.
  const [bastion = origins[0]?.name] = await findBastionHosts(withoutRetries(access), hosts, reports).catch(
    (error: unknown) => {
      if (error instanceof KubeError) return [];
      throw error;
    },
  );
  if (bastion === undefined) return;
  throw new RefusedError(
    `SSH reaches the hosts through ${bastion}, so this partition would cut the drill's own SSH access`,
    "Use a bastion on another host, or partition one port.",
  );
}
