import { connect, isIPv6 } from "node:net";
import { formatDuration } from "../support/duration.js";
import { ExplainedError, messageOf } from "../support/errors.js";
import { HostKeys, type Peer, peerId } from "./host-keys.js";
import { unlessAborted } from "./retry.js";
import { HungUpError, SshError } from "./ssh-errors.js";
import { type LoginContext, SshLink } from "./ssh-link.js";
import type { SshSettings } from "./ssh-settings.js";

export interface SshHost {
  name: string;
  address: string;
  port?: number;
}

/** The reason code of RFC 4254 for a channel that the server's rules forbid. */
const ADMINISTRATIVELY_PROHIBITED = 1;

const endpoint = (address: string, port: number): string => `${isIPv6(address) ? `[${address}]` : address}:${port}`;

/** Keeps one link to the bastion and one to each host. It makes single attempts; retrying is the caller's choice. */
export class SshPool {
  readonly hostKeys: HostKeys;
  readonly #context: LoginContext;
  readonly #bastion: Peer | undefined;
  readonly #replyTimeoutMs: number;
  readonly #kept = new Map<string, { link: SshLink; ready: Promise<SshLink> }>();
  readonly #open = new Set<SshLink>();
  #closed: Error | undefined;

  constructor(settings: SshSettings, options: { connectTimeoutMs: number; pinnedKeys?: Record<string, string> }) {
    this.hostKeys = new HostKeys(settings.knownHosts, options.pinnedKeys);
    this.#replyTimeoutMs = options.connectTimeoutMs;
    const keepaliveIntervalMs = Math.min(options.connectTimeoutMs / 2, 5000);
    this.#context = { settings, hostKeys: this.hostKeys, keepaliveIntervalMs };
    if (settings.bastion) {
      const { host, port, user } = settings.bastion;
      const label = `the bastion ${endpoint(host, port)} (KUBE_SSH_BASTION)`;
      this.#bastion = { hop: "bastion", name: "bastion", address: host, port, user, label };
    }
  }

  /** The link to `host`, made if need be. Callers share an attempt, so none of them can cancel it. */
  async kept(host: SshHost, timeoutMs: number): Promise<SshLink> {
    return this.#keep(this.#peer(host), timeoutMs, await this.bastion(timeoutMs));
  }

  async bastion(timeoutMs: number): Promise<SshLink | undefined> {
    return this.#bastion && this.#keep(this.#bastion, timeoutMs, undefined);
  }

  /** Logs in on a connection of its own, and ends it. */
  async probe(host: SshHost, timeoutMs: number, bastion: SshLink | undefined, signal?: AbortSignal): Promise<void> {
    const link = this.#newLink(this.#peer(host));
    await unlessAborted(signal, this.#connect(link, timeoutMs, bastion)).finally(() => link.retire());
  }

  retire(host: SshHost): void {
    this.#kept.get(peerId(this.#peer(host)))?.link.retire();
  }

  /** Whether the link still works, by the timeout of the pool: a caller with a shorter one must not end it for all. */
  responds(link: SshLink): Promise<boolean> {
    return link.responds(this.#replyTimeoutMs);
  }

  /** A bastion that hangs up is a wrong address if it never worked, and is restarting if it did. */
  isWorthRetrying(error: Error): boolean {
    if (error instanceof HungUpError && error.hop === "bastion" && this.#bastion) {
      return this.hostKeys.hasMet(this.#bastion);
    }
    return error instanceof SshError && error.problem === "unreachable";
  }

  close(): void {
    this.#closed = new ExplainedError("the SSH client is closed");
    for (const link of [...this.#open].reverse()) link.destroy(this.#closed);
  }

  #peer({ name, address, port = 22 }: SshHost): Peer {
    const label = `${name} (${endpoint(address, port)})${this.#bastion ? " behind the bastion" : ""}`;
    return { hop: "host", name, address, port, user: this.#context.settings.user, label };
  }

  #keep(peer: Peer, timeoutMs: number, bastion: SshLink | undefined): Promise<SshLink> {
    let entry = this.#kept.get(peerId(peer));
    if (!entry?.link.isUsable) {
      const link = this.#newLink(peer);
      entry = { link, ready: this.#connect(link, timeoutMs, bastion).then(() => link) };
      this.#kept.set(peerId(peer), entry);
    }
    return entry.ready;
  }

  #newLink(peer: Peer): SshLink {
    if (this.#closed) throw this.#closed;
    const link = new SshLink(peer);
    this.#open.add(link);
    link.lost.addEventListener("abort", () => this.#open.delete(link));
    return link;
  }

  async #connect(link: SshLink, timeoutMs: number, bastion: SshLink | undefined): Promise<void> {
    const timer = setTimeout(() => link.fail(`no login within ${formatDuration(timeoutMs)}`), timeoutMs);
    try {
      const { address: host, port } = link.peer;
      if (bastion) await this.#loginThrough(bastion, link);
      else await link.login(connect({ host, port, noDelay: true }), this.#context);
    } catch (error) {
      link.fail(messageOf(error));
      // A dead host and a dead bastion look the same from here, until the bastion is asked.
      const inDoubt = bastion && error instanceof SshError && error.problem === "unreachable";
      if (inDoubt && !(await this.responds(bastion))) throw bastion.lost.reason;
      throw link.lost.reason;
    } finally {
      clearTimeout(timer);
    }
  }

  async #loginThrough(bastion: SshLink, link: SshLink): Promise<void> {
    const follow = (): void => link.destroy(bastion.lost.reason as Error);
    if (bastion.lost.aborted) follow();
    bastion.lost.addEventListener("abort", follow);
    link.lost.addEventListener("abort", () => bastion.lost.removeEventListener("abort", follow));

    const login = bastion.forward(link.peer).then(
      // If the link has timed out meanwhile, this closes the late channel.
      (channel) => link.login(channel, this.#context),
      (error: Error & { reason?: unknown }) => {
        if (error.reason !== ADMINISTRATIVELY_PROHIBITED) {
          return link.fail(error.message.replace(/^\(SSH\) Channel open failure: /, ""));
        }
        const message = `${bastion.peer.label} does not allow forwarding to ${link.peer.name}`;
        link.destroy(new SshError("bastion", "login", message, "Set AllowTcpForwarding yes in its sshd_config."));
      },
    );
    await unlessAborted(link.lost, login);
  }
}
