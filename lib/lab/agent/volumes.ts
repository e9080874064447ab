import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Container, Projection, Volume } from "../../objects/types.js";
import { KUBE_CA } from "../shared/spec.js";
import { expand } from "./environment.js";
import type { PodSources } from "./pod-sources.js";

const DEFAULT_MODE = 0o644;

interface VolumeFile {
  path: string;
  content: Buffer | string;
  mode?: number;
}

export interface Mount {
  source: string;
  target: string;
}

/** Writes a container's volumes under `folder`, once for each pod, and says where each belongs. */
export async function mountsOf(
  container: Container,
  variables: Record<string, string>,
  sources: PodSources,
  folder: string,
): Promise<Mount[]> {
  const mounts: Mount[] = [];
  for (const { name, mountPath, subPath, subPathExpr = "" } of container.volumeMounts ?? []) {
    const home = join(folder, name);
    const volume = sources.pod.spec?.volumes?.find((one) => one.name === name);
    if (volume && !existsSync(home)) await writeVolume(volume, sources, home);
    const source = join(home, subPath || expand(subPathExpr, variables));
    if (!existsSync(source)) mkdirSync(source, { recursive: true });
    mounts.push({ source, target: join("/", mountPath) });
  }
  return mounts;
}

/** A volume of any other type is an empty folder. */
async function writeVolume(volume: Volume, sources: PodSources, home: string): Promise<void> {
  const { configMap, secret, downwardAPI, projected } = volume;
  const projections = projected?.sources ?? [
    { configMap, downwardAPI, secret: secret && { ...secret, name: secret.secretName } },
  ];
  const files = (await Promise.all(projections.map((projection) => filesOf(projection, sources)))).flat();
  const { defaultMode = DEFAULT_MODE } = projected ?? configMap ?? secret ?? downwardAPI ?? {};
  for (const { path, content, mode = defaultMode } of files) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), content, { mode });
  }
}

async function filesOf(projection: Projection, sources: PodSources): Promise<VolumeFile[]> {
  const { configMap, secret, downwardAPI, serviceAccountToken: token } = projection;
  if (token) return [{ path: token.path, content: await sources.token(token.audience) }];
  if (downwardAPI) return (downwardAPI.items ?? []).map((item) => ({ ...item, content: sources.field(item) }));
  // The controller manager publishes this in each namespace, but may not have got to a new one yet.
  if (configMap?.name === "kube-root-ca.crt") {
    return [{ path: configMap.items?.[0]?.path ?? "ca.crt", content: readFileSync(KUBE_CA) }];
  }
  const reference = secret ?? configMap;
  if (!reference) return [];
  const keys = reference.items?.map(({ key }) => key);
  const entries = await sources.entries(secret ? "Secret" : "ConfigMap", reference, keys);
  if (!reference.items) return [...entries].map(([path, content]) => ({ path, content }));
  return reference.items.flatMap(({ key, ...item }) => {
    const content = entries.get(key);
    return content ? [{ ...item, content }] : [];
  });
}
