// The little that the proxy reads and writes of the API's two encodings.
import { encode, Message } from "../../support/protobuf.js";

export type Encoding = "json" | "protobuf";

const MAGIC = Buffer.from("k8s\0");
const LENGTH_BYTES = 4;

export const encodingOf = (contentType: string | undefined): Encoding =>
  contentType?.includes("protobuf") ? "protobuf" : "json";

/** Of the object that answers a write. A Status, or text, has neither. */
export function identityIn(body: Buffer, contentType = ""): { name?: string; revision?: number } {
  let metadata: { name?: string; resourceVersion?: string } | undefined;
  if (encodingOf(contentType) === "protobuf") {
    const envelope = new Message(body.subarray(MAGIC.length));
    const isObject = !/^Status$|List$/.test(envelope.message(1).text(2));
    const fields = isObject ? envelope.message(2).message(1) : undefined;
    metadata = fields && { name: fields.text(1), resourceVersion: fields.text(6) };
  } else if (contentType.includes("json")) ({ metadata } = JSON.parse(body.toString()) as { metadata?: object });
  return metadata?.name ? { name: metadata.name, revision: Number(metadata.resourceVersion) || undefined } : {};
}

/** Cuts a watch's bytes into whole events. */
export class Framer {
  private rest: Buffer = Buffer.alloc(0);

  constructor(private readonly encoding: Encoding) {}

  push(chunk: Buffer): Buffer[] {
    const frames: Buffer[] = [];
    this.rest = Buffer.concat([this.rest, chunk]);
    for (let length = this.nextLength(); length > 0 && length <= this.rest.length; length = this.nextLength()) {
      frames.push(this.rest.subarray(0, length));
      this.rest = this.rest.subarray(length);
    }
    return frames;
  }

  private nextLength(): number {
    if (this.encoding === "json") return this.rest.indexOf("\n") + 1;
    return this.rest.length < LENGTH_BYTES ? 0 : LENGTH_BYTES + this.rest.readUInt32BE();
  }
}

/** In both encodings an event begins with its type, as text. */
export const tellsOfChange = (frame: Buffer): boolean => /ADDED|MODIFIED|DELETED/.test(frame.toString("latin1", 0, 24));

export const endsInitialEvents = (frame: Buffer): boolean =>
  !tellsOfChange(frame) && frame.includes("k8s.io/initial-events-end");

export const statusOf = (code: number, reason: string, message: string): object => ({
  kind: "Status",
  apiVersion: "v1",
  metadata: {},
  status: "Failure",
  message,
  reason,
  code,
});

/** The event with which an API server ends a watch whose revision it no longer has. */
export function expiredFrame(encoding: Encoding): Buffer {
  const [code, reason, message] = [410, "Expired", "too old resource version"];
  if (encoding === "json")
    return Buffer.from(`${JSON.stringify({ type: "ERROR", object: statusOf(code, reason, message) })}\n`);
  const envelope = encode({ 1: { 1: "v1", 2: "Status" }, 2: { 1: {}, 2: "Failure", 3: message, 4: reason, 6: code } });
  const event = encode({ 1: "ERROR", 2: { 1: Buffer.concat([MAGIC, envelope]) } });
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32BE(event.length);
  return Buffer.concat([length, event]);
}
