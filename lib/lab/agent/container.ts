import { spawn, type ChildProcess } from "node:child_process";
import { randomBytes } from "node:crypto";
import { createWriteStream, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { ContainerState, ContainerStatus } from "../../objects/types.js";

/** One folder for each running container, which `crictl` reads. */
const RUNNING = "/run/containers";
const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 10_000;
/** A container that ran this long was not crash-looping. */
const STABLE_MS = 10_000;

export interface ContainerSpec {
  name: string;
  image: string;
  imageID: string;
  /** Empty for a container that stands in for an image which the lab does not have. */
  command: string[];
  env: Record<string, string>;
  podUid: string;
  logFolder: string;
  /** Holds back each start until it resolves. */
  precondition?: () => Promise<void>;
  onStart?: () => void;
  onChange: () => void;
  /** Called when the process is about to be stopped, or has died. */
  onDown?: () => void;
  /** Called when the process has ended by itself. */
  onExit?: (exitCode: number) => void;
}

export const now = (): string => new Date().toISOString().replace(/\.\d+Z$/, "Z");

/** A process that is restarted until it is stopped, with a log for each attempt. */
export class Container {
  private process: ChildProcess | undefined;
  private exited = Promise.resolve();
  private stopping = false;
  private killed = false;
  private backoffMs = FIRST_BACKOFF_MS;
  private attempt: number;
  private readonly ids: string[] = [];
  /** Ends a container that has no process. */
  private endIdle: ((exitCode: number) => void) | undefined;
  private state: ContainerState = { waiting: { reason: "ContainerCreating" } };
  private lastState: ContainerState = {};

  constructor(readonly spec: ContainerSpec) {
    mkdirSync(spec.logFolder, { recursive: true });
    // The logs from before a reboot are those of earlier attempts.
    this.attempt = readdirSync(spec.logFolder).length - 1;
    void this.start();
  }

  get id(): string {
    return this.ids.at(-1) ?? "";
  }

  hasHadId(id: string): boolean {
    return this.ids.includes(id);
  }

  get running(): boolean {
    return this.state.running !== undefined && !this.stopping;
  }

  get status(): ContainerStatus {
    const { name, image, imageID } = this.spec;
    const { state, lastState } = this;
    const restartCount = Math.max(this.attempt, 0);
    return {
      name,
      image,
      imageID,
      containerID: `lab://${this.id}`,
      ready: this.running,
      restartCount,
      state,
      lastState,
    };
  }

  logFile(previous: boolean): string | undefined {
    const attempt = previous && this.running ? this.attempt - 1 : this.attempt;
    return attempt < 0 ? undefined : join(this.spec.logFolder, `${attempt}.log`);
  }

  async stop(graceSeconds: number): Promise<void> {
    this.stopping = true;
    await this.interrupt(graceSeconds);
  }

  /** It is started again, as after any exit. */
  async interrupt(graceSeconds: number): Promise<void> {
    this.spec.onDown?.();
    this.endIdle?.(0);
    this.signal("SIGTERM");
    const timer = setTimeout(() => this.signal("SIGKILL"), graceSeconds * 1000);
    await this.exited;
    clearTimeout(timer);
  }

  /** Ends it without warning. It is started again with no back-off. */
  async kill(): Promise<void> {
    if (!this.process) return;
    this.killed = true;
    this.spec.onDown?.();
    this.signal("SIGKILL");
    await this.exited;
  }

  private signal(signal: NodeJS.Signals): void {
    try {
      if (this.process?.pid) process.kill(-this.process.pid, signal);
    } catch {
      // It has already exited.
    }
  }

  private async start(): Promise<void> {
    await this.spec.precondition?.();
    if (this.stopping) return;
    this.attempt += 1;
    this.ids.push(randomBytes(16).toString("hex"));
    this.state = { running: { startedAt: now() } };
    const logFile = join(this.spec.logFolder, `${this.attempt}.log`);
    writeFileSync(logFile, "");
    this.exited = this.supervise(logFile);
    this.spec.onStart?.();
    this.spec.onChange();
  }

  private async runProcess(program: string, args: string[], logFile: string, entry: string): Promise<number> {
    const env = { PATH: process.env.PATH, HOME: "/tmp", ...this.spec.env };
    const child = (this.process = spawn(program, args, { env, detached: true, stdio: ["ignore", "pipe", "pipe"] }));
    const log = createWriteStream(logFile, { flags: "a" }).on("error", () => undefined);
    const record = (line: string): void =>
      void log.write(`${new Date().toISOString().replace("Z", "000000Z")} ${line}\n`);
    for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", record);
    child.on("error", (error) => record(error.message));
    child.on("exit", () => this.signal("SIGKILL")); // what it left behind would keep the log open

    writeFileSync(
      join(entry, "env"),
      Object.entries(env)
        .map(([name, value]) => `${name}=${value}\0`)
        .join(""),
    );
    writeFileSync(join(entry, "pid"), `${child.pid}\n`);

    const exitCode = await new Promise<number>((resolve) => child.on("close", (code) => resolve(code ?? 137)));
    this.process = undefined;
    log.end();
    return exitCode;
  }

  private async supervise(logFile: string): Promise<void> {
    const startedMs = Date.now();
    const entry = join(RUNNING, this.id);
    mkdirSync(entry, { recursive: true });
    const [program, ...args] = this.spec.command;
    const exit =
      program === undefined
        ? new Promise<number>((resolve) => (this.endIdle = resolve))
        : this.runProcess(program, args, logFile, entry);
    writeFileSync(join(entry, "pod"), `${this.spec.podUid}\n`);
    writeFileSync(join(entry, "name"), `${this.spec.name}\n`);

    const exitCode = await exit;
    this.spec.onDown?.();
    rmSync(entry, { recursive: true, force: true });
    const { startedAt } = this.state.running ?? {};
    this.lastState = {
      terminated: { exitCode, reason: exitCode ? "Error" : "Completed", startedAt, finishedAt: now() },
    };
    this.state = { waiting: { reason: "CrashLoopBackOff" } };
    this.spec.onChange();

    if (this.killed) {
      this.killed = false;
      // Not before `kill` has returned, so that its caller sees this attempt's end.
      return void setImmediate(() => void this.start());
    }
    if (!this.stopping) this.spec.onExit?.(exitCode);
    if (Date.now() - startedMs > STABLE_MS) this.backoffMs = FIRST_BACKOFF_MS;
    setTimeout(() => void this.start(), this.backoffMs);
    this.backoffMs = Math.min(this.backoffMs * 2, MAX_BACKOFF_MS);
  }
}
