import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { z } from "zod";
import { codeOf, ExplainedError } from "../support/errors.js";
import type { ClusterEntry, ExecPlugin } from "./kubeconfig-files.js";

const statusSchema = z
  .object({
    token: z.string().optional(),
    clientCertificateData: z.string().optional(),
    clientKeyData: z.string().optional(),
    expirationTimestamp: z.string().nullish(),
  })
  .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData));

export type ExecCredential = z.infer<typeof statusSchema>;

const PLUGIN_EXTENSION = "client.authentication.k8s.io/exec";

/** The `spec.cluster` of an ExecCredential. What is not set is left out. */
export function describeCluster(cluster: ClusterEntry, authority: Buffer | undefined): object {
  const fields = ["server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression"] as const;
  return {
    ...Object.fromEntries(fields.map((field) => [field, cluster[field] || undefined])),
    "certificate-authority-data": authority?.toString("base64"),
    config: cluster.extensions?.find(({ name }) => name === PLUGIN_EXTENSION)?.extension,
  };
}

/** The client library can neither stop a plugin that hangs nor tell it, as kubectl does, which version to answer in. */
export async function runExecPlugin(
  plugin: ExecPlugin,
  cluster: object,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<ExecCredential> {
  const failed = (problem: string): ExplainedError =>
    new ExplainedError(
      `KUBECONFIG: the credential plugin ${plugin.command} ${problem}`,
      plugin.installHint ?? "Check that `kubectl get nodes` works with this kubeconfig and asks for nothing.",
    );
  const spec = { interactive: false, ...(plugin.provideClusterInfo && { cluster }) };
  const running = promisify(execFile)(plugin.command, plugin.args ?? [], {
    signal,
    killSignal: "SIGKILL",
    env: {
      ...env,
      ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: plugin.apiVersion, kind: "ExecCredential", spec }),
    },
  });
  running.child.stdin?.end();
  const { stdout } = await running.catch((error: Error & { stderr?: string }) => {
    signal.throwIfAborted();
    if (codeOf(error) === "ENOENT") throw failed("was not found");
    // The error's own message repeats the arguments, which may hold a client secret.
    throw failed(`failed: ${error.stderr?.trim().split("\n").at(-1) || (codeOf(error) ?? "it gave no reason")}`);
  });
  try {
    return z.object({ status: statusSchema }).parse(JSON.parse(stdout)).status;
  } catch {
    throw failed("printed no ExecCredential with a token or a certificate");
  }
}
