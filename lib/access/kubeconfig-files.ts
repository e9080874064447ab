import { readFile } from "node:fs/promises";
import { delimiter, dirname, resolve } from "node:path";
import { loadAll, YAMLException } from "js-yaml";
import { z } from "zod";
import { decodeText } from "../support/encoding.js";
import { codeOf, RefusedError } from "../support/errors.js";
import { expandHome, fileProblem, readSetting } from "./environment.js";

const text = z.string().trim().nullish();
const clusterSchema = z.looseObject({
  server: text,
  "certificate-authority": text,
  "certificate-authority-data": text,
  "insecure-skip-tls-verify": z.boolean().nullish(),
  "tls-server-name": text,
  "proxy-url": text,
  "disable-compression": z.boolean().nullish(),
  extensions: z.array(z.object({ name: text, extension: z.unknown().optional() })).nullish(),
});
const execSchema = z.object({
  apiVersion: text,
  command: z.string(),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string() })).nullish(),
  installHint: text,
  provideClusterInfo: z.boolean().nullish(),
});
const userSchema = z.looseObject({
  "client-certificate": text,
  "client-certificate-data": text,
  "client-key": text,
  "client-key-data": text,
  username: text,
  password: z.coerce.string().nullish(),
  token: text,
  tokenFile: text,
  as: text,
  "as-uid": z.coerce.string().nullish(),
  "as-user-extra": z.record(z.string(), z.array(z.string())).nullish(),
  "as-groups": z.array(z.string()).nullish(),
  exec: execSchema.nullish(),
});
const name = z.coerce.string();
const fileSchema = z.object({
  "current-context": text,
  contexts: z.array(z.object({ name, context: z.object({ cluster: text, user: text }).nullish() })).nullish(),
  clusters: z.array(z.object({ name, cluster: clusterSchema.nullish() })).nullish(),
  users: z.array(z.object({ name, user: userSchema.nullish() })).nullish(),
});

export type ClusterEntry = z.infer<typeof clusterSchema> & { server: string };
export type UserEntry = z.infer<typeof userSchema>;
export type ExecPlugin = z.infer<typeof execSchema>;
type KubeconfigFile = z.infer<typeof fileSchema>;

export interface CurrentContext {
  clusterName: string;
  cluster: ClusterEntry;
  user: UserEntry;
}

const REMEDY =
  "Set KUBECONFIG to the cluster's admin kubeconfig; `kubectl config view --minify` shows what it selects.";

export const badKubeconfig = (problem: string): RefusedError => new RefusedError(`KUBECONFIG: ${problem}`, REMEDY);

/**
 * Merges as kubectl does: missing files are skipped, and the first file to set a value or a name wins.
 * The client library lets the last context win and throws on a repeated name.
 */
export async function readCurrentContext(env: NodeJS.ProcessEnv): Promise<CurrentContext> {
  const paths = listedPaths(env);
  const files = (await Promise.all(paths.map(readKubeconfig))).filter((file) => file !== undefined);
  if (files.length === 0) throw badKubeconfig(`there is no file at ${paths.join(" or ")}`);

  const current = files.map((file) => file["current-context"]).find(Boolean);
  if (!current) throw badKubeconfig(`no current-context is set in ${paths.join(" or ")}`);
  const named = <T extends { name: string }>(
    kind: string,
    wanted: string,
    entries: (file: KubeconfigFile) => T[] | null | undefined,
  ): T => {
    const entry = files.flatMap((file) => entries(file) ?? []).find((candidate) => candidate.name === wanted);
    if (!entry) throw badKubeconfig(`the ${kind} "${wanted}" is not defined in ${paths.join(" or ")}`);
    return entry;
  };

  const { context } = named("context", current, (file) => file.contexts);
  if (!context?.cluster) throw badKubeconfig(`the context "${current}" names no cluster`);
  const { cluster } = named("cluster", context.cluster, (file) => file.clusters);
  if (!cluster?.server) throw badKubeconfig(`the cluster "${context.cluster}" has no server`);
  const user = context.user ? named("user", context.user, (file) => file.users).user : undefined;
  return { clusterName: context.cluster, cluster: { ...cluster, server: cluster.server }, user: user ?? {} };
}

function listedPaths(env: NodeJS.ProcessEnv): string[] {
  const listed = readSetting(env, "KUBECONFIG")?.value ?? "";
  if (/\n\s*(clusters|users|contexts):|"(clusters|users)"\s*:/.test(`\n${listed}`)) {
    throw badKubeconfig("it holds a kubeconfig itself, not the path of one");
  }
  const paths = listed.split(delimiter).flatMap((path) => path.trim() || []);
  if (paths.length === 0) {
    throw new RefusedError(
      "KUBECONFIG is not set",
      "Set it to the cluster's admin kubeconfig. A drill never falls back to ~/.kube/config or to the pod it runs in.",
    );
  }
  return paths.map((value) => expandHome(env, { variable: "KUBECONFIG", value }));
}

async function readKubeconfig(path: string): Promise<KubeconfigFile | undefined> {
  let document: unknown;
  try {
    document = loadAll(decodeText(await readFile(path)))[0];
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    if (!(error instanceof YAMLException)) throw badKubeconfig(`${path} ${fileProblem(error)}`);
    // The parser's own message quotes the lines around the mistake, keys and all.
    throw badKubeconfig(`${path} is not valid YAML${error.mark ? ` at line ${error.mark.line + 1}` : ""}`);
  }
  const parsed = fileSchema.safeParse(document ?? {});
  if (!parsed.success) {
    const field = parsed.error.issues[0]?.path.join(".");
    throw badKubeconfig(`${path} is not a kubeconfig${field ? `: ${field} has the wrong type` : ""}`);
  }
  anchorPaths(parsed.data, dirname(path));
  return parsed.data;
}

/** A relative path is relative to the file that holds it. */
function anchorPaths(file: KubeconfigFile, folder: string): void {
  for (const { cluster } of file.clusters ?? []) {
    if (cluster?.["certificate-authority"]) {
      cluster["certificate-authority"] = resolve(folder, cluster["certificate-authority"]);
    }
  }
  for (const { user } of file.users ?? []) {
    for (const field of ["client-certificate", "client-key", "tokenFile"] as const) {
      if (user?.[field]) user[field] = resolve(folder, user[field]);
    }
    if (user?.exec?.command.includes("/")) user.exec.command = resolve(folder, user.exec.command);
  }
}
