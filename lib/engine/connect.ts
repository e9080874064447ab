import { Kube, type KubeOptions } from "../access/kube.js";
import { loadKubeTarget } from "../access/kubeconfig.js";
import { Ssh } from "../access/ssh.js";
import { loadSshSettings } from "../access/ssh-settings.js";
import type { Deadlines } from "../config/deadlines.js";
import type { Facts } from "./facts.js";

export interface Connection {
  env: NodeJS.ProcessEnv;
  deadlines: Deadlines;
  signal: AbortSignal;
}

/** For the Kubernetes API and for AWS. */
export function callLimitsOf({ deadlines, signal }: Connection): KubeOptions {
  return { signal, requestTimeoutMs: deadlines.request, retryForMs: deadlines.retry };
}

export async function openKube(connection: Connection): Promise<Kube> {
  return new Kube(await loadKubeTarget(connection.env), callLimitsOf(connection));
}

export async function openSsh(
  { env, deadlines, signal }: Connection,
  { platform, sshUser }: Pick<Facts, "platform" | "sshUser">,
  pinnedKeys?: Record<string, string>,
): Promise<Ssh> {
  const settings = await loadSshSettings(
    { ...env, KUBE_SSH_USER: env.KUBE_SSH_USER?.trim() || sshUser },
    { provider: platform },
  );
  return new Ssh(settings, { signal, connectTimeoutMs: deadlines.connect, retryForMs: deadlines.retry, pinnedKeys });
}
