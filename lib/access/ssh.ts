import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { formatDuration } from "../support/duration.js";
import { DeadlineError } from "../support/errors.js";
import { sleep, withDeadline } from "../support/wait.js";
import { allowManyListeners, retrying, type RetryOptions, unlessAborted } from "./retry.js";
import { saveStream } from "./save-stream.js";
import { type SshCommand, execute, type SshExit, summarize } from "./ssh-command.js";
import { OutcomeUnknownError, SshError, UnlistedHostError } from "./ssh-errors.js";
import type { SshLink } from "./ssh-link.js";
import { type SshHost, SshPool } from "./ssh-pool.js";
import type { SshSettings } from "./ssh-settings.js";

export { OutcomeUnknownError, SshError } from "./ssh-errors.js";
export type { SshHost } from "./ssh-pool.js";

export interface SshOptions extends RetryOptions {
  /** With this, no command is run. It is told of each, and the caller gets exit 0 and no output. */
  insteadOfRun?: (host: SshHost, command: string) => void;
  /** For one attempt at one hop, from connecting to being logged in. */
  connectTimeoutMs: number;
  /** What `hostKeys()` returned in an earlier process. */
  pinnedKeys?: Record<string, string>;
}

export interface RunOptions {
  /** For the command, over all its runs. Connecting has deadlines of its own. */
  timeoutMs: number;
  /** Running it twice does no harm, so it is run again if the connection is lost. */
  repeatable?: boolean;
  stdin?: string;
}

export interface CommandResult {
  code: number;
  stdout: string;
  stderr: string;
}

const PAUSE_BEFORE_REPEAT_MS = 100;

/** Runs commands on hosts over kept connections, through the bastion if there is one. */
export class Ssh {
  readonly #pool: SshPool;

  constructor(
    readonly settings: SshSettings,
    readonly options: SshOptions,
    pool = new SshPool(settings, options),
  ) {
    this.#pool = pool;
    allowManyListeners(options.signal);
  }

  /** The same connections and pins under other options. */
  with(overrides: Partial<Omit<SshOptions, "pinnedKeys">>): Ssh {
    return new Ssh(this.settings, { ...this.options, ...overrides }, this.#pool);
  }

  hostKeys(): Record<string, string> {
    return this.#pool.hostKeys.pins();
  }

  /** A non-zero exit is a result. A command that times out or is cancelled is left running on the host. */
  async run(host: SshHost, command: string, options: RunOptions): Promise<CommandResult> {
    const request = { line: command, stdin: options.stdin, readOutput: buffer };
    const { code, output, stderr } = await this.#run(host, request, options);
    return { code, stdout: output.toString(), stderr };
  }

  /** Streams a repeatable command's output to `file`, which each repeat starts afresh. */
  async download(
    host: SshHost,
    command: string,
    file: string,
    { timeoutMs }: { timeoutMs: number },
  ): Promise<Omit<CommandResult, "stdout">> {
    const request: SshCommand<void> = { line: command, readOutput: (stdout) => saveStream(stdout, file) };
    const { code, stderr } = await this.#run(host, request, { timeoutMs, repeatable: true });
    return { code, stderr };
  }

  /**
   * Whether this very machine is up, by one fresh login; a host that refuses it is up.
   * Throws when there is no telling, as when the bastion has failed.
   */
  answers(host: SshHost, timeoutMs: number): Promise<boolean> {
    const { signal, connectTimeoutMs } = this.options;
    return this.#retrying(async () => {
      const bastion = await unlessAborted(signal, this.#pool.bastion(connectTimeoutMs));
      try {
        await this.#pool.probe(host, timeoutMs, bastion, signal);
        return true;
      } catch (error) {
        if (!(error instanceof SshError) || error.hop === "bastion" || error instanceof UnlistedHostError) throw error;
        if (error.problem === "login") return true;
        this.#pool.retire(host);
        return false;
      }
    });
  }

  /** Ends the calls and connections of this client and of all made from it by `with`, for good. */
  close(): void {
    this.#pool.close();
  }

  async #run<T>(host: SshHost, command: SshCommand<T>, { timeoutMs, repeatable }: RunOptions): Promise<SshExit<T>> {
    const { signal, insteadOfRun } = this.options;
    if (insteadOfRun) {
      insteadOfRun(host, command.line);
      return { code: 0, output: await command.readOutput(Readable.from([])), stderr: "" };
    }
    const what = `${summarize(command.line)} on ${host.name}`;
    let leftMs = timeoutMs;
    const attempt = async (): Promise<SshExit<T>> => {
      const link = await unlessAborted(signal, this.#link(host, !repeatable));
      const startedAt = performance.now();
      return withDeadline({ what, timeoutMs: leftMs, signal }, (stop) => execute(link, command, stop)).finally(() => {
        leftMs -= performance.now() - startedAt;
      });
    };

    for (;;) {
      try {
        return await this.#retrying(attempt);
      } catch (error) {
        if (!repeatable || !(error instanceof OutcomeUnknownError)) throw error;
        leftMs -= PAUSE_BEFORE_REPEAT_MS;
        if (leftMs <= 0) {
          throw new DeadlineError(`timed out after ${formatDuration(timeoutMs)}; last saw: ${error.message}`);
        }
        await sleep(PAUSE_BEFORE_REPEAT_MS, signal);
      }
    }
  }

  /** A command sent down a connection that died unnoticed has an unknown outcome, so `checked` tries it first. */
  async #link(host: SshHost, checked: boolean): Promise<SshLink> {
    const link = await this.#pool.kept(host, this.options.connectTimeoutMs);
    if (!checked || (await this.#pool.responds(link))) return link;
    return this.#pool.kept(host, this.options.connectTimeoutMs);
  }

  #retrying<T>(attempt: () => Promise<T>): Promise<T> {
    return retrying(this.options, (error) => this.#pool.isWorthRetrying(error), attempt);
  }
}
