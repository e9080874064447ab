// Plain JSON over HTTP, for the lab's own parts to talk among themselves where the real ones use gRPC or a cloud's SDK.
import { createServer, request } from "node:http";
import { json, text } from "node:stream/consumers";
import { messageOf } from "../../support/errors.js";
import { withDeadline } from "../../support/wait.js";

/** Each route is a name, and takes and returns JSON. `port` may be the path of a Unix socket. */
export function serveJson(port: number | string, routes: Record<string, (input: never) => unknown>): void {
  createServer((incoming, response) => {
    json(incoming)
      .then((input) => routes[incoming.url?.slice(1) ?? ""]?.(input as never))
      .then(
        (output) => response.end(JSON.stringify(output ?? null)),
        (error: unknown) => response.writeHead(500).end(messageOf(error)),
      );
  }).listen(port);
}

export function callJson<T>(
  peer: { host: string; port: number } | { socketPath: string },
  route: string,
  input: object,
  timeoutMs: number,
): Promise<T> {
  return withDeadline(
    { what: "port" in peer ? `${peer.host}:${peer.port}` : `the lab's ${route}`, timeoutMs },
    (signal) => {
      return new Promise<T>((resolve, reject) => {
        const call = request({ ...peer, path: `/${route}`, method: "POST", agent: false, signal }, (response) => {
          text(response)
            .then((body) => (response.statusCode === 200 ? (JSON.parse(body) as T) : Promise.reject(new Error(body))))
            .then(resolve, reject);
        });
        call.on("error", reject).end(JSON.stringify(input));
      });
    },
  );
}
