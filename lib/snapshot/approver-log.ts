import type { PodLog } from "./layout.js";
import { forgetOlderHalf, MAX_TEXT } from "./sign-log.js";
import { CSR_ATTEMPT, csrNamedInError, RECONCILER_ERROR } from "./signs.js";
import type { ApproverLog, CsrHistory, LogLine, RefusalReason } from "./snapshot.js";
import { timeOfLine, withYear } from "./times.js";

/** The wording of every release since 4.6. */
const REFUSALS: Record<Exclude<RefusalReason, "other">, RegExp> = {
  "node-exists": /node \S+ already exists/,
  "no-machine-for-name": /failed to find machine (?:for node|with InternalDNS)/,
  "has-node-ref": /already has node ref/,
  "outside-window": /CSR creation time .* not in range/,
  "no-linked-machine": /No target machine/,
  "names-differ": /not in machine (?:names|addresses)/,
  "too-many-pending": /too many recent pending CSRs/,
};
const REASONS = Object.entries(REFUSALS) as [RefusalReason, RegExp][];

const FAILURE = /fail|error|unable|reject|cannot|not appear to be a /i;

/** An attempt, `CSR <csr> <verdict>` or `<csr>: <message>`, after klog's header. */
const ABOUT_CSR = new RegExp(
  String.raw`${CSR_ATTEMPT.source}|CSR (\S+) (?=approved|not authorized|added)|([\w.:-]+): `,
  "y",
);
const MAX_CSRS = 100_000;

// These two are made for nearly every line, and so are not object literals. When a log's first lines are all kept, V8
// decides that whatever such a literal makes will live long, and a large log then takes a third longer to read.
class Line implements LogLine {
  constructor(
    readonly file: string,
    readonly line: number,
    public text: string,
  ) {}
}

class Refusal {
  constructor(
    readonly reason: RefusalReason,
    readonly line: LogLine,
  ) {}
}

interface Followed {
  history: CsrHistory;
  /** Its reason has been logged, but not yet the `CSR not authorized` that follows it. */
  explained: boolean;
  /** A huge log is mostly retries, which repeat one message; it is classified once. */
  message: string;
  reason: RefusalReason | "failure" | undefined;
}

/** Keeps the latest word on each CSR, so that memory goes by the number of CSRs and not by the size of the log. */
export class ApproverLogReader {
  readonly #csrs = new Map<string, Followed>();
  /** From 4.10 to 4.15 the node ref message lacks the CSR's name, which only the next line gives. */
  #nameless: LogLine | undefined;
  /** A line without a header may have no time, so it stands for the log only if there is no other. */
  #banner: LogLine | undefined;
  #first: LogLine | undefined;
  #last: LogLine | undefined;
  #whole = true;

  constructor(
    private readonly file: string,
    private readonly origin: PodLog,
  ) {}

  add(text: string, number: number): void {
    const line = new Line(this.file, number, text);
    const header = text.indexOf("] ");
    if (header === -1) {
      this.#banner ??= line;
      return;
    }
    this.#first ??= line;
    this.#last = line;

    ABOUT_CSR.lastIndex = header + 2;
    const match = ABOUT_CSR.exec(text);
    const name = match?.[1] ?? match?.[2] ?? match?.[3];
    if (name !== undefined) this.#note(name, text.slice(ABOUT_CSR.lastIndex), line);
    else if (REFUSALS["has-node-ref"].test(text)) this.#nameless = line;
    else if (text.includes(RECONCILER_ERROR)) this.#noteError(line);
  }

  /** Nothing for an empty log: a request that failed leaves one too. */
  finish(whole: boolean): ApproverLog | undefined {
    const [first, last] = [this.#first ?? this.#banner, this.#last ?? this.#banner];
    if (!first || !last) return undefined;
    const { pod, instance } = this.origin;
    const csrs = new Map([...this.#csrs].map(([name, { history }]) => [name, history]));
    return { pod, instance, first, last, csrs, whole: whole && this.#whole };
  }

  #note(name: string, message: string, line: LogLine): void {
    const followed = this.#follow(name, line);
    const { history } = followed;
    const before = history.mention;
    history.mention = line;
    if (message === "") return;

    if (message === "approved") history.approval = line;
    else if (message === "CSR not authorized") {
      if (followed.explained) return void (followed.explained = false);
      history.refusal = this.#nameless ? new Refusal("has-node-ref", this.#nameless) : new Refusal("other", before);
      this.#nameless = undefined;
    } else {
      if (message !== followed.message) {
        followed.message = message;
        followed.reason = REASONS.find(([, wording]) => wording.test(message))?.[0];
        if (!followed.reason && FAILURE.test(message)) followed.reason = "failure";
      }
      if (followed.reason === "failure") history.error = line;
      const reason = followed.reason === "failure" ? undefined : followed.reason;
      if (reason) followed.explained = true;
      if (reason ?? message.startsWith("not authorized")) history.refusal = new Refusal(reason ?? "other", line);
    }
  }

  /** controller-runtime repeats each refusal that will be retried as an error. */
  #noteError(line: LogLine): void {
    const name = csrNamedInError(line.text);
    if (name === undefined || REASONS.some(([, wording]) => wording.test(line.text))) return;
    this.#follow(name, line).history.error = line;
  }

  #follow(name: string, mention: LogLine): Followed {
    let followed = this.#csrs.get(name);
    if (followed) return followed;
    if (this.#csrs.size >= MAX_CSRS) {
      this.#whole = false;
      forgetOlderHalf(this.#csrs);
    }
    this.#csrs.set(name, (followed = { history: { mention }, explained: false, message: "", reason: undefined }));
    return followed;
  }
}

/** Dates the lines that were kept. It comes last because a line may take its year from the rest of the snapshot. */
export function dateLines({ first, last, csrs }: ApproverLog, nearMs: number): void {
  const kept = [...csrs.values()].flatMap((one) => [one.mention, one.refusal?.line, one.approval, one.error]);
  for (const line of [first, last, ...kept]) {
    if (!line) continue;
    const atMs = timeOfLine(line.text);
    if (atMs !== undefined) line.atMs = withYear(atMs, nearMs);
    line.text = line.text.slice(0, MAX_TEXT);
  }
}
