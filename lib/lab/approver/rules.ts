import { BOOTSTRAPPER, NODE_USER_PREFIX } from "../../objects/names.js";
import { addressesOf } from "../../objects/read.js";
import type { Csr, Machine, Node } from "../../objects/types.js";
import type { parseCertificateRequest } from "../../snapshot/pkcs10.js";

export type Request = NonNullable<ReturnType<typeof parseCertificateRequest>>;

/** Why a CSR is not approved. The approver never denies; it only decides whether to look again. */
export interface Refusal {
  message: string;
  retry: boolean;
}

const BOOTSTRAPPER_GROUPS = [
  "system:serviceaccounts",
  "system:serviceaccounts:openshift-machine-config-operator",
  "system:authenticated",
];
const EARLY_MS = 10_000;
const LATE_MS = 2 * 3_600_000;

const final = (message: string): Refusal => ({ message, retry: false });
const retried = (message: string): Refusal => ({ message, retry: true });

export function sameSet(left: readonly string[], right: readonly string[]): boolean {
  return left.every((item) => right.includes(item)) && right.every((item) => left.includes(item));
}

function hasUsages(csr: Csr, purpose: string): boolean {
  const usages = (csr.spec?.usages ?? []).filter((usage) => usage !== "key encipherment");
  return sameSet(usages, ["digital signature", purpose]);
}

export const nodeNameOf = (request: Request): string => request.commonName?.slice(NODE_USER_PREFIX.length) ?? "";

export function isClientRequest(csr: Csr, request: Request): boolean {
  return (
    sameSet(request.organizations, ["system:nodes"]) &&
    request.dnsNames.length + request.ipAddresses.length + request.emails.length === 0 &&
    hasUsages(csr, "client auth") &&
    (request.commonName ?? "").startsWith(NODE_USER_PREFIX)
  );
}

export function refuseRequester(csr: Csr, request: Request): Refusal | undefined {
  const fromBootstrapper = csr.spec?.username === BOOTSTRAPPER && sameSet(csr.spec.groups ?? [], BOOTSTRAPPER_GROUPS);
  if (fromBootstrapper && nodeNameOf(request) !== "") return undefined;
  return final("CSR does not appear to be a valid node bootstrapper client cert request");
}

export function refuseClient(csr: Csr, name: string, node: Node | undefined, machines: Machine[]): Refusal | undefined {
  if (node) return final(`node ${name} already exists, cannot approve`);
  const machine = machines.find((candidate) => addressesOf(candidate, "InternalDNS").includes(name));
  if (!machine) return retried(`failed to find machine for node ${name}, cannot approve`);
  if (machine.status?.nodeRef) return final(`machine for node ${name} already has node ref, cannot approve`);

  const created = Date.parse(csr.metadata.creationTimestamp ?? "");
  const born = Date.parse(machine.metadata.creationTimestamp ?? "");
  if (created > born - EARLY_MS && created < born + LATE_MS) return undefined;
  const [time, start, end] = [created, born - EARLY_MS, born + LATE_MS].map((ms) => new Date(ms).toISOString());
  return final(`CSR creation time ${time} not in range (${start}, ${end})`);
}

export function refuseServingShape(csr: Csr, request: Request): Refusal | undefined {
  const { username = "", groups = [], usages = [] } = csr.spec ?? {};
  if (!username.startsWith(NODE_USER_PREFIX) || username === NODE_USER_PREFIX) {
    return final("CSR does not appear to be a node serving cert");
  }
  const problems: [boolean, string][] = [
    [groups.length < 2, "Too few groups"],
    [
      !groups.includes("system:nodes") || !groups.includes("system:authenticated"),
      `[${groups.join(" ")}] not in "system:authenticated" and "system:nodes"`,
    ],
    [usages.length < 2, "Too few usages"],
    [!hasUsages(csr, "server auth"), `[${usages.join(" ")}] is missing usages`],
    [request.commonName !== username, `Mismatched CommonName ${request.commonName} != ${username}`],
    [
      !request.organizations.includes("system:nodes"),
      `Organization [${request.organizations.join(" ")}] doesn't include system:nodes`,
    ],
  ];
  const why = problems.find(([present]) => present)?.[1];
  return why === undefined ? undefined : final(`Unrecoverable serving cert error, cannot approve: ${why}`);
}

export function refuseServingNames(request: Request, machines: Machine[]): Refusal | undefined {
  const name = nodeNameOf(request);
  const machine = machines.find(({ status }) => status?.nodeRef?.name === name);
  if (!machine) return retried(`Serving Cert: No target machine for node "${name}"`);

  const names = addressesOf(machine, "InternalDNS", "ExternalDNS", "Hostname");
  const strangeName = request.dnsNames.find((dnsName) => !names.includes(dnsName));
  if (strangeName) return retried(`DNS name '${strangeName}' not in machine names: ${names.join(" ")}`);

  const addresses = addressesOf(machine, "InternalIP", "ExternalIP");
  const strangeIp = request.ipAddresses.find((ip) => !addresses.includes(ip));
  return strangeIp ? retried(`IP address '${strangeIp}' not in machine addresses: ${addresses.join(" ")}`) : undefined;
}
