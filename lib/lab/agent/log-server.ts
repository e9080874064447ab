import { readFileSync, watch } from "node:fs";
import type { ServerResponse } from "node:http";
import { createServer } from "node:https";
import type { TLSSocket } from "node:tls";
import { KUBELET_PORT } from "../../objects/names.js";
import type { RunningPod } from "./running-pod.js";

/** The kubelet's port, as far as `kubectl logs` needs it. Only the API server's certificate may read. */
export function serveLogs(pem: string, ca: string, pods: () => RunningPod[], signal: AbortSignal): void {
  const tls = { cert: pem, key: pem, ca, requestCert: true, rejectUnauthorized: false };
  const server = createServer(tls, (request, response) => {
    const socket = request.socket as TLSSocket;
    if (!socket.authorized) return void response.writeHead(401).end("Unauthorized");

    const url = new URL(request.url ?? "/", "https://kubelet");
    const [, route, namespace, podName, containerName] = url.pathname.split("/");
    const container = pods()
      .find(({ pod }) => pod.metadata.namespace === namespace && pod.metadata.name === podName)
      ?.containers.find(({ spec }) => spec.name === containerName);
    if (route !== "containerLogs" || !container) return void response.writeHead(404).end("not found");

    const file = container.logFile(url.searchParams.get("previous") === "true");
    if (file === undefined) {
      return void response.writeHead(400).end(`previous terminated container "${containerName}" not found`);
    }
    sendLog(file, url.searchParams, response);
  }).listen(KUBELET_PORT);
  signal.addEventListener("abort", () => server.close().closeAllConnections());
}

function sendLog(file: string, query: URLSearchParams, response: ServerResponse): void {
  const linesOf = (): string[] => readFileSync(file, "utf8").split("\n").slice(0, -1);
  const sinceMs = query.has("sinceSeconds")
    ? Date.now() - Number(query.get("sinceSeconds")) * 1000
    : Date.parse(query.get("sinceTime") ?? "1970-01-01T00:00:00Z");
  let sent = query.has("tailLines") ? Math.max(linesOf().length - Number(query.get("tailLines")), 0) : 0;
  const flush = (): void => {
    const lines = linesOf();
    const fresh = lines.slice(sent).filter((line) => Date.parse(line.slice(0, line.indexOf(" "))) >= sinceMs);
    const shown = query.get("timestamps") === "true" ? fresh : fresh.map((line) => line.slice(line.indexOf(" ") + 1));
    response.write(shown.map((line) => `${line}\n`).join(""));
    sent = lines.length;
  };
  response.writeHead(200, { "content-type": "text/plain" });
  flush();
  if (query.get("follow") !== "true") return void response.end();
  const watcher = watch(file, flush);
  response.on("close", () => watcher.close());
}
