import type { Duplex } from "node:stream";
import ssh2, { type ClientChannel } from "ssh2";
import { codeOf } from "../support/errors.js";
import { withDeadline } from "../support/wait.js";
import type { HostKeys, Peer } from "./host-keys.js";
import { allowManyListeners, unlessAborted } from "./retry.js";
import { HungUpError, SshError } from "./ssh-errors.js";
import type { SshSettings } from "./ssh-settings.js";

export interface LoginContext {
  settings: SshSettings;
  hostKeys: HostKeys;
  keepaliveIntervalMs: number;
}

/** sshd allows ten sessions on a connection unless told otherwise. */
const MAX_SESSIONS = 10;

/** One SSH connection. However it ends, `lost` fires, once, with an SshError that says why. */
export class SshLink {
  readonly #client = new ssh2.Client();
  readonly #ending = new AbortController();
  readonly #waiting: (() => void)[] = [];
  readonly lost = this.#ending.signal;
  #sessions = 0;
  #retired = false;

  constructor(readonly peer: Peer) {
    allowManyListeners(this.lost);
  }

  get isUsable(): boolean {
    return !this.lost.aborted && !this.#retired;
  }

  /** Logs in over `socket`, which the link then owns. */
  login(socket: Duplex, { settings, hostKeys, keepaliveIntervalMs }: LoginContext): Promise<void> {
    const { peer } = this;
    let stage: "greeting" | "login" | "ready" = "greeting";
    let shownKey = "";
    let agentTrouble = "";
    const ended = (): void => {
      if (stage !== "greeting") return this.fail("the connection was closed");
      const message = `${peer.label} accepted the connection and closed it before the SSH handshake`;
      this.destroy(new HungUpError(peer.hop, "unreachable", message, "Check that an sshd is running behind it."));
    };
    const failed = (error: Error & { level?: string }): void => {
      if (error.level === "agent") {
        agentTrouble = `; the agent failed: ${error.message}`; // ssh2 goes on with what else it has
      } else if (error.level === "client-authentication" || /too many authentication/i.test(error.message)) {
        this.destroy(loginRefused(peer, settings, agentTrouble));
      } else if (/^(ECONNRESET|EPIPE)$/.test(codeOf(error) ?? "") || /before handshake/.test(error.message)) {
        ended();
      } else {
        this.fail(error.message || String(codeOf(error)));
      }
    };

    const ready = new Promise<void>((resolve) => {
      // These listeners stay for good: one failure can emit several errors, or only an end.
      this.#client.on("error", failed).on("end", ended).on("close", ended);
      this.#client.once("handshake", () => {
        stage = "login";
        // Only now has the server proved that it owns the key.
        if (!this.lost.aborted) hostKeys.pin(peer, shownKey);
      });
      this.#client.once("ready", () => {
        stage = "ready";
        resolve();
      });
    });
    this.#client.connect({
      sock: socket,
      username: peer.user,
      authHandler: settings.authMethods(peer.user),
      algorithms: { serverHostKey: hostKeys.algorithmsFor(peer) },
      // Must stay synchronous: ssh2 takes a promise for a yes.
      hostVerifier: (key: Buffer): boolean => {
        shownKey = key.toString("base64");
        const objection = hostKeys.objection(peer, shownKey);
        if (objection) this.destroy(objection);
        return !objection;
      },
      readyTimeout: 0,
      keepaliveInterval: keepaliveIntervalMs,
      keepaliveCountMax: 3,
    });
    if (this.lost.aborted) socket.destroy();
    this.lost.addEventListener("abort", () => socket.destroy());
    return unlessAborted(this.lost, ready);
  }

  /** ssh2 has no public ping. Cancelling a forward that does not exist changes nothing and always gets a reply. */
  roundTrip(): Promise<void> {
    return this.#request((done) => this.#client.unforwardIn("127.0.0.1", 0, () => done(undefined)));
  }

  /** A peer that does not answer in time ends the link. */
  async responds(timeoutMs: number): Promise<boolean> {
    const reply = withDeadline({ what: "a reply", timeoutMs }, () => this.roundTrip());
    await reply.catch(() => this.fail("it stopped answering"));
    return !this.lost.aborted;
  }

  forward({ address, port }: Peer): Promise<ClientChannel> {
    return this.#request((done) => this.#client.forwardOut("127.0.0.1", 0, address, port, done));
  }

  exec(command: string): Promise<ClientChannel> {
    return this.#request((done) => this.#client.exec(command, done));
  }

  /** Waits for a free session, and returns the function that gives it back. */
  async takeSession(): Promise<() => void> {
    if (this.#sessions < MAX_SESSIONS) this.#sessions++;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    return () => {
      const next = this.#waiting.shift();
      if (next) next();
      else if (--this.#sessions === 0 && this.#retired) this.retire();
    };
  }

  /** Takes no new commands, and ends when those under way have. */
  retire(): void {
    this.#retired = true;
    if (this.#sessions === 0) this.fail("the connection was given up");
  }

  fail(problem: string): void {
    const { hop, label } = this.peer;
    this.destroy(new SshError(hop, "unreachable", `cannot reach ${label}: ${problem}`));
  }

  destroy(reason: Error): void {
    this.#ending.abort(reason);
  }

  #request<T>(send: (done: (error: Error | undefined, value: T) => void) => void): Promise<T> {
    const reply = new Promise<T>((resolve, reject) => {
      this.lost.throwIfAborted();
      send((error, value) => (error ? reject(error) : resolve(value)));
    });
    return unlessAborted(this.lost, reply);
  }
}

function loginRefused(peer: Peer, settings: SshSettings, agentTrouble: string): SshError {
  const variable = peer.user === settings.user ? settings.userVariable : "KUBE_SSH_BASTION";
  return new SshError(
    peer.hop,
    "login",
    `${peer.label} refused the login of ${peer.user} (${variable}) with ${settings.identity}${agentTrouble}`,
    "Check KUBE_SSH_USER, which is core on OpenShift, and that the key is the one the cluster was installed with. " +
      "A host in FIPS mode refuses Ed25519 keys: use an ECDSA or RSA key there.",
  );
}
