// The model's API server.
import { KubeError } from "../../../lib/access/kube.js";
import type { KubeRequest } from "../../../lib/access/kube-transport.js";
import { at } from "../../../lib/objects/paths.js";
import { STUCK, type World } from "./world.js";

const COLLECTION = /^\/(api\/v1|apis\/[^/]+\/[^/]+)(\/namespaces\/[^/]+)?\/[^/]+$/;
/** How many more calls an object outlives its deletion, as one with a finalizer does. */
const LINGER = 4;

const failure = (status: number, { method, path }) => new KubeError(`${method} ${path}: ${status}`, { status });

function merged(target, patch) {
  if (typeof patch !== "object" || Array.isArray(patch)) return patch;
  const result = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else result[key] = merged(result[key], value);
  }
  return result;
}

function selects(selector: string | undefined, { metadata }): boolean {
  return (selector?.split(",") ?? []).every((term) => {
    const [key, value] = term.split("=");
    return value !== undefined && metadata.labels?.[key] === value;
  });
}

function finalize(world: World) {
  for (const [path, { metadata }] of Object.entries(world.objects)) {
    if (metadata.deletionTimestamp && !metadata.finalizers?.includes(STUCK) && --metadata.linger < 0)
      world.remove(path);
  }
}

export function serve(world: World, request: KubeRequest<unknown>): object {
  const { method, query } = request;
  if (!world.hasQuorum && !world.oldClusterLives) throw failure(503, request);
  if (world.isSplit && method !== "GET") world.harm.push(`${method} ${request.path} may have gone to the old cluster`);
  finalize(world);
  const body = request.body && JSON.parse(request.body);
  const path = method === "POST" ? at(request.path, body.metadata.name) : request.path.replace(/\/status$/, "");
  const found = world.objects[path];

  if (method === "POST") {
    if (found) throw failure(409, request);
    return world.put(path, body);
  }
  if (method === "GET" && COLLECTION.test(path)) {
    const items = world.under(path).filter((object) => selects(query?.labelSelector, object));
    return { metadata: { resourceVersion: String(world.revision) }, items };
  }
  if (!found) throw failure(404, request);
  if (method === "GET") return found;
  if (method === "PATCH") return world.put(path, merged(found, body));
  if ((body?.preconditions?.uid ?? found.metadata.uid) !== found.metadata.uid) throw failure(409, request);
  found.metadata = { linger: LINGER, deletionTimestamp: "2026-01-01T00:00:00Z", ...found.metadata };
  return found;
}
