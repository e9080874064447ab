// The container runtime's gRPC interface. The numbers are those of the fields in Kubernetes' CRI, version v1.
import { connect, type IncomingHttpHeaders } from "node:http2";
import { connect as connectSocket } from "node:net";
import { RUNTIME_SOCKET } from "../real/paths.js";
import { encode, Message, type Fields } from "../../support/protobuf.js";

const CALL_TIMEOUT_MS = 120_000;
const FRAME_HEADER = 5;
const CONTAINER_STATES = ["Created", "Running", "Exited", "Unknown"];

export interface Listed {
  id: string;
  name: string;
  state: string;
  attempt: number;
  createdAtMs: number;
  labels: Record<string, string>;
}

export interface ListedContainer extends Listed {
  podId: string;
  imageId: string;
}

function call(method: string, request: Fields, timeoutMs = CALL_TIMEOUT_MS): Promise<Message> {
  const session = connect("http://localhost", { createConnection: () => connectSocket(RUNTIME_SOCKET) });
  return new Promise<Message>((resolve, reject) => {
    session.on("error", reject).setTimeout(timeoutMs, () => reject(new Error(`the runtime did not answer ${method}`)));
    const headers = { ":method": "POST", ":path": `/runtime.v1.${method}`, "content-type": "application/grpc" };
    const [chunks, outcome]: [Buffer[], IncomingHttpHeaders] = [[], {}];
    const stream = session.request({ ...headers, te: "trailers" });
    for (const event of ["response", "trailers"]) stream.on(event, (more: object) => Object.assign(outcome, more));
    stream.on("data", (chunk: Buffer) => chunks.push(chunk)).on("error", reject);
    stream.on("close", () => {
      if (outcome["grpc-status"] === "0") resolve(new Message(Buffer.concat(chunks).subarray(FRAME_HEADER)));
      else reject(new Error(decodeURIComponent(String(outcome["grpc-message"] ?? "the runtime hung up"))));
    });
    const body = encode(request);
    const header = Buffer.alloc(FRAME_HEADER);
    header.writeUInt32BE(body.length, 1);
    stream.end(Buffer.concat([header, body]));
  }).finally(() => session.destroy());
}

const newestFirst = (a: Listed, b: Listed): number => b.createdAtMs - a.createdAtMs;

export async function listContainers(): Promise<ListedContainer[]> {
  const containers = (await call("RuntimeService/ListContainers", {})).messages(1).map((one) => ({
    id: one.text(1),
    podId: one.text(2),
    name: one.message(3).text(1),
    attempt: one.message(3).number(2),
    imageId: one.text(5),
    state: CONTAINER_STATES[one.number(6)] ?? "Unknown",
    createdAtMs: one.number(7) / 1e6,
    labels: one.map(8),
  }));
  return containers.sort(newestFirst);
}

export async function listPods(): Promise<Listed[]> {
  const pods = (await call("RuntimeService/ListPodSandbox", {})).messages(1).map((one) => ({
    id: one.text(1),
    name: one.message(2).text(1),
    attempt: one.message(2).number(4),
    state: one.number(3) === 0 ? "Ready" : "NotReady",
    createdAtMs: one.number(4) / 1e6,
    labels: one.map(5),
  }));
  return pods.sort(newestFirst);
}

export async function listImages(): Promise<{ id: string; tags: string[]; size: number }[]> {
  const images = (await call("ImageService/ListImages", {})).messages(1);
  return images.map((one) => ({ id: one.text(1), tags: one.texts(2), size: one.number(4) }));
}

export async function inspectContainer(id: string): Promise<{ status: { logPath: string }; info: unknown }> {
  const answer = await call("RuntimeService/ContainerStatus", { 1: id, 2: true });
  const one = answer.message(1);
  const status = {
    id: one.text(1),
    metadata: { name: one.message(2).text(1), attempt: one.message(2).number(2) },
    state: `CONTAINER_${CONTAINER_STATES[one.number(3)]?.toUpperCase()}`,
    exitCode: one.number(7),
    image: { image: one.message(8).text(1) },
    imageRef: one.text(9),
    labels: one.map(12),
    annotations: one.map(13),
    logPath: one.text(15),
  };
  return { status, info: JSON.parse(answer.map(2).info ?? "{}") };
}

/** It waits for as long as the command runs. */
export async function execute(
  id: string,
  command: string[],
): Promise<{ stdout: Buffer; stderr: Buffer; code: number }> {
  const answer = await call("RuntimeService/ExecSync", { 1: id, 2: command }, 0);
  return { stdout: answer.bytes(1), stderr: answer.bytes(2), code: answer.number(3) };
}

export const stopContainer = (id: string, graceSeconds: number): Promise<unknown> =>
  call("RuntimeService/StopContainer", { 1: id, 2: graceSeconds }, CALL_TIMEOUT_MS + graceSeconds * 1000);
export const removeContainer = (id: string): Promise<unknown> => call("RuntimeService/RemoveContainer", { 1: id });
export const stopPod = (id: string): Promise<unknown> => call("RuntimeService/StopPodSandbox", { 1: id });
export const removePod = (id: string): Promise<unknown> => call("RuntimeService/RemovePodSandbox", { 1: id });
