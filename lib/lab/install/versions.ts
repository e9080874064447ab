import { execFile } from "node:child_process";
import { seconds } from "../../support/duration.js";

export interface Version {
  major: number;
  minor: number;
  /** Such as "3.5.16". */
  text: string;
}

export const isAtLeast = (version: Omit<Version, "text">, major: number, minor: number): boolean =>
  version.major > major || (version.major === major && version.minor >= minor);

/** 34 of "1.34.3". */
export const minorOf = (version: string): number => Number(version.split(".")[1]);

export const etcdVersionOf = (etcd: string, signal?: AbortSignal): Promise<Version | undefined> =>
  ask(etcd, "--version", /etcd Version: (\d+\.\d+(?:\.\d+)?)/, signal);

/** An sshd too old to know this flag still gives its version, in the complaint. */
export const sshdVersionOf = (sshd: string, signal?: AbortSignal): Promise<Version | undefined> =>
  ask(sshd, "-V", /OpenSSH_(\d+\.\d+)/, signal);

/** Asked of the client, since the daemon must never run outside a lab host. */
export const containerdVersionOf = (ctr: string, signal?: AbortSignal): Promise<Version | undefined> =>
  ask(ctr, "--version", /^ctr \S+ v?(\d+\.\d+\.\d+)/m, signal);

/** Asked of the client, for the same reason. */
export const kubernetesVersionOf = (kubeadm: string, signal?: AbortSignal): Promise<Version | undefined> =>
  ask(kubeadm, "version", /GitVersion:"v(\d+\.\d+\.\d+)/, signal);

export const apiServerVersionOf = (apiServer: string, signal?: AbortSignal): Promise<Version | undefined> =>
  ask(apiServer, "--version", /^Kubernetes v(\d+\.\d+\.\d+)/m, signal);

export const corednsVersionOf = (coredns: string, signal?: AbortSignal): Promise<Version | undefined> =>
  ask(coredns, "-version", /CoreDNS-(\d+\.\d+\.\d+)/, signal);

export const nftVersionOf = (nft: string, signal?: AbortSignal): Promise<Version | undefined> =>
  ask(nft, "--version", /nftables v(\d+\.\d+\.\d+)/, signal);

/** Undefined for a program that does not say. If it cannot run at all, the lab's start shows its log. */
async function ask(program: string, flag: string, pattern: RegExp, signal?: AbortSignal): Promise<Version | undefined> {
  const output = await new Promise<string>((resolve) => {
    // With no environment, since etcd takes any ETCD_* variable for a flag.
    execFile(program, [flag], { env: {}, timeout: seconds(20), signal }, (_, stdout, stderr) =>
      resolve(stdout + stderr),
    );
  }).catch(() => "");
  signal?.throwIfAborted();
  const text = pattern.exec(output)?.[1];
  if (text === undefined) return undefined;
  const [major = 0, minor = 0] = text.split(".").map(Number);
  return { major, minor, text };
}
