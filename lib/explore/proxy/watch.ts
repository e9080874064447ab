import type { IncomingMessage } from "node:http";
import type { Writable } from "node:stream";
import { isWatchList, type Request } from "./request.js";
import { encodingOf, endsInitialEvents, expiredFrame, Framer, tellsOfChange, type Encoding } from "./wire.js";

/** One open watch. Its events can be late, or be lost with the watch itself, but never change places. */
export class Watch {
  isOpen = true;
  /** False while a watch-list is still filling the client's cache. */
  isSynced: boolean;
  private held: Buffer[] | undefined;
  private hasEnded = false;
  private readonly encoding: Encoding;

  constructor(
    readonly request: Request,
    private readonly fromServer: IncomingMessage,
    private readonly toClient: Writable,
    private readonly onDelivered: () => void,
  ) {
    this.encoding = encodingOf(fromServer.headers["content-type"]);
    this.isSynced = !isWatchList(request);
    const framer = new Framer(this.encoding);
    fromServer.on("data", (chunk: Buffer) => framer.push(chunk).forEach((frame) => this.pass(frame)));
    fromServer
      .on("error", () => undefined)
      .on("close", () => {
        this.hasEnded = true;
        if (!this.held) this.end();
      });
    toClient.on("close", () => this.end());
  }

  /** How many changes the client has yet to hear of. */
  get behind(): number {
    return this.held?.filter(tellsOfChange).length ?? 0;
  }

  hold(): void {
    this.held ??= [];
  }

  release(): void {
    const frames = this.held ?? [];
    this.held = undefined;
    for (const frame of frames) this.pass(frame);
    if (this.hasEnded) this.end();
  }

  /** What was held is lost, and the client is told to list again. */
  expire(): void {
    if (this.isOpen) this.toClient.write(expiredFrame(this.encoding));
    this.request.note = "the proxy ended it with 410 Gone";
    this.end();
  }

  private pass(frame: Buffer): void {
    if (this.held) this.held.push(frame);
    else if (this.isOpen) {
      this.toClient.write(frame);
      if (this.isSynced && tellsOfChange(frame)) this.onDelivered();
      this.isSynced ||= endsInitialEvents(frame);
    }
  }

  private end(): void {
    if (this.isOpen) this.toClient.end();
    this.isOpen = false;
    this.fromServer.destroy();
  }
}
