import { groupBy } from "../support/group-by.js";
import { pastLimit, type Limits } from "./limits.js";
import { prune } from "./shape.js";
import type { ApiRequest, Source, Stream, Traffic } from "./snapshot.js";
import { parseTime, timeOfLine } from "./times.js";

type Client = Pick<Stream, "user" | "process" | "podUid">;

const COLLECTION = /^\/(?:api|apis\/([^/]+))\/[^/]+\/(watch\/)?(?:namespaces\/([^/]+)\/)?([^/]+)$/;
const WORTH_PARSING = /"verb": ?"(?:list|watch|delete)"/;
const POD_UID = "authentication.kubernetes.io/pod-uid";
const AUDIT_EVENT = {
  auditID: "string",
  stage: "string",
  verb: "string",
  requestURI: "string",
  userAgent: "string",
  sourceIPs: ["string"],
  user: { username: "string", extra: { [POD_UID]: ["string"] } },
  responseStatus: { code: "number" },
  requestReceivedTimestamp: "string",
  stageTimestamp: "string",
} as const;

/** client-go's line at `-v=6`, before and since it became structured. */
const CLIENT_REQUEST = /\] (?:GET |"Response" .*?verb="GET" url=")https?:\/\/[^/]+(\/[^\s"]+)"? (?:status=")?200 OK/;
/** At `-v=7` and `-v=8` the status follows on a line of its own. */
const CLIENT_REQUEST_ALONE = /\] (?:GET |"Request" .*?verb="GET" url=")https?:\/\/[^/]+(\/[^\s"]+)(?:$|" )/;
const CLIENT_STATUS = /\] (?:Response Status: |"Response" status=")(\d*)/;

/** Collects lists and watches, from audit logs or from clients' own logs. */
export class RequestCollector {
  readonly #answered: ApiRequest[] = [];
  /** Watches of which only the arrival is logged so far. */
  readonly #received = new Map<string, ApiRequest>();
  readonly nodeDeletions: Traffic["nodeDeletions"] = [];
  readonly refusals: NonNullable<Traffic["refusals"]> = [];
  readonly #streams = new Map<string, Stream>();
  /** A watch is logged when it starts and when it ends, perhaps in two files that are read in either order. */
  readonly #halfLogged = new Map<string, ApiRequest>();
  #awaitingStatus: { uri: string; source: Source; text: string } | undefined;

  constructor(private readonly limits: Limits) {}

  /** An old API server, such as 1.21, logs the answer to a watch only when it ends. Until then its arrival stands for it. */
  get requests(): ApiRequest[] {
    if (this.#received.size === 0) return this.#answered;
    // The answer may be in a file that was read earlier.
    const answered = groupBy([...this.#answered, ...this.refusals], ({ atMs }) => atMs);
    const isOpen = ({ atMs, stream }: ApiRequest): boolean => !answered.get(atMs)?.some((one) => one.stream === stream);
    return [...this.#answered, ...[...this.#received.values()].filter(isOpen)];
  }

  /** False if the line is not an audit event. */
  addAuditLine(text: string, source: Source): boolean {
    // `oc adm node-logs` puts the node's name before each line.
    const start = text.indexOf("{");
    if (!WORTH_PARSING.test(text)) return start !== -1 && text.trimEnd().endsWith("}");
    let parsed: unknown;
    try {
      parsed = JSON.parse(text.slice(start));
    } catch {
      return false;
    }
    const event = prune(parsed, AUDIT_EVENT);
    const atMs = parseTime(event?.requestReceivedTimestamp ?? event?.stageTimestamp);
    if (!event?.requestURI || atMs === undefined) return false;
    const code = event.responseStatus?.code ?? 0;
    const isRefusedWatch = code >= 400 && event.verb === "watch";
    const isArrival = event.stage === "RequestReceived" && event.verb === "watch";
    const id = `${event.auditID} ${atMs}`;
    if (this.#received.size > 0) this.#received.delete(id);
    if ((code < 200 || code > 299) && !isRefusedWatch && !isArrival) return true;

    if (event.verb === "delete") {
      const node = /^\/api\/v1\/nodes\/([^/?]+)/.exec(event.requestURI)?.[1];
      if (node) this.nodeDeletions.push({ node, atMs });
      return true;
    }
    const podUid = event.user?.extra?.[POD_UID]?.[0];
    const process = [event.sourceIPs?.[0], event.userAgent, podUid].join(" ");
    const client = { user: event.user?.username ?? "", process, ...(podUid && { podUid }) };
    const request = this.#parse(client, event.requestURI, atMs, source);
    if (!request) return true;
    if (isArrival) {
      if (this.#received.size < this.limits.requests) this.#received.set(id, request);
      return true;
    }
    if (isRefusedWatch) {
      // Only those that resume say anything about a cache, and a client with no rights can make the others without end.
      if (request.verb === "watch" && this.refusals.length < this.limits.requests)
        this.refusals.push({ ...request, code });
      return true;
    }
    if (event.stage !== "ResponseStarted") request.endedMs = parseTime(event.stageTimestamp);
    if (event.verb === "watch" && event.auditID) this.#addWatchStage(id, request);
    else this.#add(request);
    return true;
  }

  addClientLine(client: Client, text: string, source: Source): void {
    const alone = CLIENT_REQUEST_ALONE.exec(text)?.[1];
    if (alone) {
      this.#awaitingStatus = { uri: alone, source, text };
      return;
    }
    const uri = CLIENT_REQUEST.exec(text)?.[1];
    const status = uri ? "200" : CLIENT_STATUS.exec(text)?.[1];
    if (status === undefined) return;
    const seen = uri ? { uri, source, text } : this.#awaitingStatus;
    this.#awaitingStatus = undefined;
    if (status !== "200" || seen?.source.file !== source.file) return;
    const atMs = timeOfLine(seen.text);
    const request = atMs === undefined ? undefined : this.#parse(client, seen.uri, atMs, seen.source);
    if (request) this.#add(request);
  }

  #addWatchStage(id: string, request: ApiRequest): void {
    const other = this.#halfLogged.get(id);
    if (!other) {
      this.#halfLogged.set(id, request);
      this.#add(request);
      return;
    }
    this.#halfLogged.delete(id);
    if (request.endedMs !== undefined) other.endedMs = request.endedMs;
    else Object.assign(other, { file: request.file, line: request.line });
  }

  #add(request: ApiRequest): void {
    if (this.#answered.push(request) > this.limits.requests) {
      throw pastLimit(`the logs hold more than ${this.limits.requests} lists and watches, at ${request.file}`);
    }
  }

  #parse(client: Client, uri: string, atMs: number, { file, line }: Source): ApiRequest | undefined {
    const [path = "", queryText] = uri.split("?", 2);
    const [, group = "", watchPath, namespace, resource] = COLLECTION.exec(path) ?? [];
    if (!resource) return undefined;
    const query = new URLSearchParams(queryText);
    const labelSelector = query.get("labelSelector") || undefined;
    const fieldSelector = query.get("fieldSelector") || undefined;

    const described: Stream = { ...client, group, resource, namespace, labelSelector, fieldSelector };
    const key = JSON.stringify(described);
    const stream = this.#streams.get(key) ?? described;
    this.#streams.set(key, stream);

    const revision = Number(query.get("resourceVersion")) || undefined;
    const timeoutMs = Number(query.get("timeoutSeconds")) * 1000 || undefined;
    const verb = verbOf(query, watchPath !== undefined, revision);
    const mayLag = (verb === "cache-list" && Boolean(query.get("resourceVersion"))) || undefined;
    return { file, line, stream, verb, atMs, endedMs: undefined, revision, timeoutMs, mayLag };
  }
}

function verbOf(query: URLSearchParams, onWatchPath: boolean, revision: number | undefined): ApiRequest["verb"] {
  if (!onWatchPath && !/^(true|1)$/i.test(query.get("watch") ?? "")) {
    return query.has("resourceVersion") || query.has("limit") ? "cache-list" : "list";
  }
  return revision === undefined || query.get("sendInitialEvents") === "true" ? "watch-list" : "watch";
}
