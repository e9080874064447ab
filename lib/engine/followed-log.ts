import { at, paths } from "../objects/paths.js";
import type { Pod } from "../objects/types.js";
import { withoutRetries, type Access } from "./cluster.js";

/** Covers the time that a request takes, so that no line falls between two reads. */
const OVERLAP_SECONDS = 5;

/** What a container logs from now on. It is kept as it comes, since a reboot or a new pod may take the log away. */
export class FollowedLog {
  readonly lines: string[] = [];
  private readonly seen = new Set<string>();
  private readAtMs = Date.now();

  private constructor(
    private readonly access: Access,
    readonly namespace: string,
    readonly pod: string,
    readonly container: string,
  ) {}

  /** Fails if the log cannot be read, so that a drill stops before it provokes what it could not see. */
  static async start(access: Access, { metadata }: Pod, container: string): Promise<FollowedLog> {
    const log = new FollowedLog(access, metadata.namespace ?? "", metadata.name, container);
    await log.read();
    log.lines.length = 0;
    return log;
  }

  async read(access = this.access, previous = false): Promise<string[]> {
    const startedMs = Date.now();
    // Relative, because the node's clock is not ours.
    const sinceSeconds = String(Math.ceil((startedMs - this.readAtMs) / 1000) + OVERLAP_SECONDS);
    const query = { container: this.container, timestamps: "true", sinceSeconds, previous: String(previous) };
    const text = await access.kube.text(at(paths.pods(this.namespace), this.pod, "log"), query);
    for (const line of text.split("\n").filter((one) => one && !this.seen.has(one))) {
      this.lines.push(line);
      this.seen.add(line);
    }
    if (!previous) this.readAtMs = startedMs;
    return this.lines;
  }

  /** For a node that may be going down or coming up: it asks once, and takes what it gets. */
  async tryRead(previous = false): Promise<void> {
    await this.read(withoutRetries(this.access), previous).catch(() => this.access.signal.throwIfAborted());
  }
}
