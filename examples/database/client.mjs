// As much of a Kubernetes client as the operator needs. It starts in a twentieth of the time of a full one.
import { readFileSync } from "node:fs";
import { request } from "node:https";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

const account = (file) => readFileSync(`/var/run/secrets/kubernetes.io/serviceaccount/${file}`, "utf8");
const server = `https://${process.env.KUBERNETES_SERVICE_HOST}:${process.env.KUBERNETES_SERVICE_PORT}`;
const [ca, authorization] = [account("ca.crt"), `Bearer ${account("token")}`];

export const namespace = account("namespace");

function open(method, path, body) {
  const text = body ? JSON.stringify(body) : "";
  const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
  const headers = { authorization, "content-type": type, "content-length": Buffer.byteLength(text) };
  return new Promise((resolve, reject) =>
    request(server + path, { method, ca, headers }, resolve)
      .on("error", reject)
      .end(text),
  );
}

/** Resolves to undefined for what does not exist. Any other failure is thrown, with its `status`. */
export async function call(method, path, body) {
  const response = await open(method, path, body);
  const answer = await json(response);
  if (response.statusCode < 300) return answer;
  if (response.statusCode === 404) return undefined;
  throw Object.assign(new Error(`${method} ${path}: ${answer.message}`), { status: response.statusCode });
}

export async function* watch(path, resourceVersion) {
  const response = await open("GET", `${path}?watch=true&resourceVersion=${resourceVersion}`);
  for await (const line of createInterface({ input: response })) yield JSON.parse(line);
}
