// When a name in a CSR is, or only resembles, the name of a Machine or a Node.

import { minorVersionOf } from "../../checks/distribution.js";
import { addressesOf, nameOf } from "../../objects/read.js";
import type { Machine, Node } from "../../objects/types.js";
import type { Snapshot } from "../../snapshot/snapshot.js";

export const isLocalhost = (name: string): boolean => /^localhost\d?(\.|$)/i.test(name);
export const hostNameOf = (name: string): string => name.toLowerCase().replace(/\..*/, "");
/** As newer approvers read a Machine's address. */
export const normalName = (address: string): string => address.toLowerCase().replace(/\.$/, "");

/** The host names that it could be given by another domain, or by its address. */
export function likelyNamesOf(host: Machine | Node): string[] {
  const named = addressesOf(host, "InternalDNS", "ExternalDNS", "Hostname");
  const fromIps = addressesOf(host, "InternalIP").map((ip) => `ip-${ip.replaceAll(".", "-")}`);
  return [nameOf(host), ...named, ...fromIps].map(hostNameOf);
}

/** Also for a name such as `dhcp-10-0-0-7`, which reverse DNS makes of an address. */
export function resembles(name: string, host: Machine | Node): boolean {
  const words = `-${name.replaceAll(".", "-")}-`;
  const hasAddress = addressesOf(host, "InternalIP").some((ip) => words.includes(`-${ip.replaceAll(".", "-")}-`));
  return hasAddress || likelyNamesOf(host).includes(hostNameOf(name));
}

/** The minor versions in which a patch release brought the leniency, and from which every release has it. */
const LENIENT = {
  servingCase: { patched: 11, always: 12 },
  other: { patched: 14, always: 18 },
};

/** Whether this cluster's approver takes `name` for one of `addresses`. It is `maybe` where the version does not say. */
export function accepts(
  name: string,
  addresses: string[],
  type: "client" | "serving",
  snapshot: Snapshot,
): "yes" | "maybe" | "no" {
  if (addresses.includes(name)) return "yes";
  const lower = name.toLowerCase();
  const isCaseOnly = addresses.some((address) => address.toLowerCase() === lower);
  if (!isCaseOnly && !addresses.some((address) => normalName(address) === lower)) return "no";
  const { patched, always } = type === "serving" && isCaseOnly ? LENIENT.servingCase : LENIENT.other;
  const minor = minorVersionOf(snapshot) ?? patched;
  return minor >= always ? "yes" : minor >= patched ? "maybe" : "no";
}
