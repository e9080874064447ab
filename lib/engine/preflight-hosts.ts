import { lookup } from "node:dns/promises";
import type { Kube } from "../access/kube.js";
import { SshError, type SshHost } from "../access/ssh.js";
import { paths } from "../objects/paths.js";
import { ingressOf } from "../objects/read.js";
import type { Pod, Service } from "../objects/types.js";
import { messageOf, RefusedError, remedyOf } from "../support/errors.js";
import { withDeadline } from "../support/wait.js";
import { tryOn, withoutRetries, type Access } from "./cluster.js";
import type { KnownHost } from "./hosts.js";

/** What one login to a host finds. */
export interface HostReport {
  machineId: string;
  bootId: string;
  /** The address that the connection came from: the bastion's, as the host sees it. */
  from: string;
  sudo: boolean;
}

const PROBE = [
  'echo "machineId=$(cat /etc/machine-id)"',
  'echo "bootId=$(cat /proc/sys/kernel/random/boot_id)"',
  'echo "from=${SSH_CONNECTION%% *}"',
  "sudo -n true && echo sudo=yes",
].join("; ");

export async function inspectHost(access: Access, host: SshHost): Promise<HostReport> {
  const { stdout } = await tryOn(withoutRetries(access), host, PROBE);
  const value = (name: string): string => new RegExp(`^${name}=(.*)$`, "m").exec(stdout)?.[1]?.trim() ?? "";
  return {
    machineId: value("machineId"),
    bootId: value("bootId"),
    from: value("from"),
    sudo: value("sudo") === "yes",
  };
}

const isUnreachable = (error: unknown): error is SshError =>
  error instanceof SshError && error.hop === "host" && error.problem === "unreachable";

/** A dead master's Node reads as Ready for most of a minute, and only its operators complain. */
export async function describeSilentHosts(access: Access, hosts: SshHost[]): Promise<string[]> {
  const logins = await Promise.allSettled(hosts.map((host) => logIn(access, host)));
  return logins.flatMap((login) =>
    login.status === "rejected" && isUnreachable(login.reason) ? login.reason.message : [],
  );
}

export async function logIn(access: Access, host: SshHost): Promise<HostReport> {
  const report = await inspectHost(access, host).catch((error: unknown) => {
    if (!isUnreachable(error)) throw error;
    throw new SshError(
      "host",
      "unreachable",
      `${host.name} is down, or cannot be reached: ${error.message}`,
      error.remedy,
    );
  });
  if (report.sudo) return report;
  throw new RefusedError(
    `${access.ssh.settings.user} cannot use sudo without a password on ${host.name}`,
    "Set KUBE_SSH_USER to a user who can, such as core.",
  );
}

/** Two clusters often share their private addresses, so reaching one proves nothing. */
export function requireSameMachine(master: KnownHost, { machineId, bootId }: HostReport): void {
  if (master.bootId === bootId && master.machineId === machineId) return;
  throw new RefusedError(
    `the host that SSH reaches at ${master.address} is not the Node ${master.name} of this KUBECONFIG: ` +
      `its machine and boot IDs are ${machineId} and ${bootId}, and the Node's are ${master.machineId} and ${master.bootId}`,
    "Check that KUBECONFIG and KUBE_SSH_BASTION belong to the same cluster.",
  );
}

async function bastionServices(kube: Kube): Promise<{ namespace: string; address: string }[]> {
  const { items } = await kube.list<Service>(paths.allServices, { fieldSelector: "metadata.name=ssh-bastion" });
  return items.flatMap((service) => {
    const address = ingressOf(service);
    return address ? [{ namespace: service.metadata.namespace ?? "", address }] : [];
  });
}

/** Adds to an error about the bastion the address of the cluster's own one, if it has one. */
export async function withBastionHint(kube: Kube, error: unknown): Promise<unknown> {
  const concernsBastion =
    (error instanceof SshError && error.problem === "unreachable") || messageOf(error).includes("KUBE_SSH_BASTION");
  const [service] = concernsBastion ? await bastionServices(kube).catch(() => []) : [];
  if (!service) return error;
  const hint = `The cluster has a bastion, Service ${service.namespace}/ssh-bastion: try KUBE_SSH_BASTION=${service.address}:22`;
  return new RefusedError(messageOf(error), [remedyOf(error), hint].filter(Boolean).join(" "));
}

/** The masters that the bastion runs on: by its address, by where the logins came from, or by where its pod is. */
export async function findBastionHosts(access: Access, masters: KnownHost[], reports: HostReport[]): Promise<string[]> {
  const host = access.ssh.settings.bastion?.host;
  if (host === undefined) return [];
  const deadline = { what: `the address of ${host}`, timeoutMs: access.deadlines.connect, signal: access.signal };
  const resolved = await withDeadline(deadline, () => lookup(host, { all: true }));
  const addresses = [...resolved.map(({ address }) => address), ...reports.map(({ from }) => from)];

  const service = (await bastionServices(access.kube)).find(
    ({ address }) => address === host || addresses.includes(address),
  );
  const pods = service
    ? (await access.kube.list<Pod>(paths.pods(service.namespace), { labelSelector: "run=ssh-bastion" })).items
    : [];
  const runsBastion = ({ name, address, internalAddresses }: KnownHost): boolean =>
    [address, ...internalAddresses].some((own) => addresses.includes(own)) ||
    pods.some(({ spec }) => spec?.nodeName === name);
  return masters.filter(runsBastion).map(({ name }) => name);
}
