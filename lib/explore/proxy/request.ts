import { unescape } from "node:querystring";
import { qualifiedName } from "../../objects/discovery.js";
import type { Change } from "../store.js";

/** One call of the controller. It holds no header and no body. */
export interface Request {
  atMs: number;
  /** As RBAC names it. `connect` is an upgraded connection, such as a WebSocket. */
  verb: string;
  path: string;
  /** A perturbation may change it before the call is passed on. */
  query: URLSearchParams;
  /** Such as `deployments.apps`. Empty for discovery and the like. */
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
  /** The HTTP version and the encoding of the answer, such as `HTTP/2.0 protobuf`. */
  wire?: string;
  status?: number;
  /** What a write did to its object. Absent if it changed nothing. */
  change?: Change;
  /** What the proxy did to it. */
  note?: string;
}

const WRITES: Record<string, string> = { POST: "create", PUT: "update", PATCH: "patch", DELETE: "delete" };
const RESOURCE_PATH =
  /^\/(?:api|apis\/(?<group>[^/]+))\/[^/]+(?<watch>\/watch)?(?:\/namespaces\/(?<namespace>[^/]+)(?=\/(?!status$|finalize$)[^/]))?\/(?<plural>[^/]+)(?:\/(?<name>[^/]+)(?:\/(?<subresource>[^/]+))?)?/;

export function requestOf(method: string, url: string): Request {
  const [path = "", search] = url.split(/\?(.*)/s);
  const query = new URLSearchParams(search);
  const { group = "", watch, namespace, plural, name, subresource } = RESOURCE_PATH.exec(path)?.groups ?? {};
  const read = watch || asksToWatch(query) ? "watch" : plural && !name ? "list" : "get";
  return {
    atMs: Date.now(),
    verb: method === "DELETE" && !name ? "deletecollection" : (WRITES[method] ?? read),
    path,
    query,
    resource: plural ? qualifiedName(plural, group) : "",
    subresource,
    namespace,
    name: name && unescape(name),
  };
}

/** The API server takes any value but these for true. */
export const asksToWatch = (query: URLSearchParams): boolean => !/^(false|0)$/i.test(query.get("watch") ?? "false");

export const isWrite = ({ verb }: Request): boolean => [...Object.values(WRITES), "deletecollection"].includes(verb);

/** A watch that begins with every object, and so takes the place of a list. */
export const isWatchList = ({ query }: Request): boolean => query.get("sendInitialEvents") === "true";

/** The revision from which a watch goes on. Undefined for one that begins with the present state. */
export const resumesFrom = (request: Request): number | undefined =>
  (request.verb === "watch" && !isWatchList(request) && Number(request.query.get("resourceVersion"))) || undefined;

/** Any revision will do for such a list, so an API server may answer it from a cache that lags. */
export const acceptsOldData = ({ verb, query }: Request): boolean =>
  verb === "list" && query.get("resourceVersion") === "0";
