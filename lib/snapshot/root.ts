import { Readable } from "node:stream";
import { APPROVER } from "../objects/names.js";
import { decodeText } from "../support/encoding.js";
import { messageOf, RefusedError } from "../support/errors.js";
import { ApproverLogReader } from "./approver-log.js";
import { PackedError, peek, textOf, type Bytes } from "./bytes.js";
import { isMachineApprover, linesToScan } from "./components.js";
import { looksLikeObjects } from "./documents.js";
import type { DrillRecord } from "./drill-record.js";
import { splitDump } from "./dump.js";
import { parseEtcdInfo } from "./etcd-info.js";
import type { Content, Layout, PodLog } from "./layout.js";
import type { Limits } from "./limits.js";
import { eachLine, joiningPieces } from "./lines.js";
import { kindByName, looksRelevant, quotesObjects, readLooseObjects, type LooseFile } from "./loose.js";
import { readObjects } from "./objects.js";
import {
  parseCacheSample,
  parseInsightsIndex,
  parseKubeletCertificate,
  parseNotServed,
  parseResources,
} from "./records.js";
import { RequestCollector } from "./requests.js";
import { SignLogReader } from "./sign-log.js";
import { RECONCILER_ERROR } from "./signs.js";
import type {
  ApproverLog,
  CacheSample,
  EtcdInfo,
  KindName,
  KubeletCertificate,
  LogOrigin,
  SignLog,
  Stored,
} from "./snapshot.js";
import { parseTimestampFile } from "./times.js";

/** A client that logs its requests does so from its start, so the head of a log says whether to read on. */
const VERBOSE_WITHIN_BYTES = 64 * 1024;
/** From `round_trippers.go`. A search for text that begins with a rare character is several times faster. */
const VERBOSE_MARK = "_trippers.go";

const OBJECTS_BEGIN_WITHIN_BYTES = 4096;

/** What was read under the top of a must-gather, an inspect or an Insights tree, or in any other folder. */
export class Root {
  readonly objectFiles: (LooseFile & { file: string; layout: Layout; name?: string })[] = [];
  readonly approverLogs: ApproverLog[] = [];
  readonly signLogs: SignLog[] = [];
  readonly cacheSamples: CacheSample[] = [];
  readonly resources = new Map<string, Stored[]>();
  readonly etcd: EtcdInfo = {};
  readonly audit: RequestCollector;
  readonly clients: RequestCollector;
  readonly kubeletCertificates: KubeletCertificate[] = [];
  readonly warnings: string[] = [];
  /** Says of each file that looks relevant why it was not read. */
  readonly skipped: string[] = [];
  /** False for a folder that only has a file with a common name, such as `timestamp`. */
  holdsEvidence = false;
  hasAuditLog = false;
  wasCleaned = false;
  knownEmpty: KindName[] = [];
  notServed: KindName[] = [];
  drill: DrillRecord | undefined;
  timestampsMs: number[] = [];

  constructor(
    readonly path: string,
    private readonly limits: Limits,
  ) {
    this.audit = new RequestCollector(limits);
    this.clients = new RequestCollector(limits);
  }

  /** A file that is empty, cut or broken becomes a warning. Only a limit or an interruption throws. */
  async add(file: string, content: Content, open: () => Promise<Bytes>, signal?: AbortSignal): Promise<void> {
    if (content.type === "cleaned") return void (this.wasCleaned = true);
    if (content.type === "archive") return void this.skipped.push(`${file} is an archive, and was not unpacked`);
    const kind = content.type === "objects" ? content.kind : content.type === "loose" ? kindByName(file) : undefined;
    const isGuess = content.type === "loose" && !kind;
    this.holdsEvidence ||= content.type !== "timestamp" && !isGuess;
    let problem: string | undefined;
    try {
      problem = await this.#read(file, content, await open());
    } catch (error) {
      if (signal?.aborted || (error instanceof RefusedError && !isGuess)) throw error;
      problem = error instanceof PackedError ? error.message : `is cut or broken (${messageOf(error)})`;
      if (error instanceof RefusedError) return void this.skipped.push(`${file} was not read: ${error.message}`);
      if (isGuess) return void (looksRelevant(file) && this.skipped.push(`${file} ${problem}`));
      if (kind) this.objectFiles.push({ layout: "loose", ...content, file, kind, objects: [], problem });
    }
    if (problem) this.warnings.push(`${file} ${problem}`);
  }

  async #read(file: string, content: Content, bytes: Bytes): Promise<string | undefined> {
    if (content.type === "loose" || content.type === "dumped-logs") return this.#readLoose(file, content, bytes);
    if (content.type === "audit-log") return this.#readAuditLog(file, bytes);
    if (content.type === "component-log") return this.#readSigns(file, content, bytes);
    if (content.type === "pod-log") {
      return isMachineApprover(content)
        ? this.#readApproverLog(file, content, bytes)
        : this.#readPodLog(file, content, bytes);
    }
    const text = await textOf(file, bytes, this.limits);
    if (content.type === "objects") {
      const read = readObjects(file, text, content.kind, this.limits);
      this.objectFiles.push({ ...content, ...read, file });
      return read.problem;
    }
    if (text.trim() === "") return "is empty";
    if (content.type === "etcd") Object.assign(this.etcd, parseEtcdInfo(content.part, file, text, this.etcd));
    else if (content.type === "kubelet-certificate") this.kubeletCertificates.push(parseKubeletCertificate(file, text));
    else if (content.type === "cache-sample") this.cacheSamples.push(parseCacheSample(content.resource, file, text));
    else if (content.type === "resources") this.resources.set(content.resource, parseResources(file, text));
    // Loading zod would take a fifth of a diagnosis, and most snapshots have no drill.json.
    else if (content.type === "drill") this.drill = await (await import("./drill-record.js")).parseDrillRecord(text);
    else if (content.type === "insights-index") this.knownEmpty = parseInsightsIndex(text);
    else if (content.type === "not-served") this.notServed = parseNotServed(text);
    else if ((this.timestampsMs = parseTimestampFile(text)).length === 0) return "holds no time";
    return undefined;
  }

  async #readLoose(file: string, { type }: Content, bytes: Bytes): Promise<string | undefined> {
    const { head, all, close } = await peek(bytes, OBJECTS_BEGIN_WITHIN_BYTES);
    const opening = decodeText(head.subarray(0, OBJECTS_BEGIN_WITHIN_BYTES));
    if (type === "loose" && !kindByName(file) && !looksLikeObjects(opening)) {
      if (looksRelevant(file) || quotesObjects(opening))
        this.skipped.push(`${file} was not read: it is not plain JSON or YAML`);
      return void (await close());
    }
    const { objects, logs } = splitDump(await textOf(file, all, this.limits));
    for (const { origin, text, linesBefore } of logs) {
      if (!isMachineApprover(origin) && linesToScan(origin) === 0) continue;
      this.holdsEvidence = true;
      const numbered = Readable.from([Buffer.from("\n".repeat(linesBefore) + text)]);
      await this.#read(file, { type: "pod-log", ...origin }, numbered);
    }
    if (type === "dumped-logs") return undefined;
    const { files, problem, skipped } = readLooseObjects(file, objects, this.limits);
    this.objectFiles.push(...files.map((read) => ({ ...read, file, layout: "loose" as const })));
    this.holdsEvidence ||= files.length > 0;
    if (skipped) this.skipped.push(`${file} ${skipped}`);
    return problem;
  }

  async #readAuditLog(file: string, bytes: Bytes): Promise<string | undefined> {
    let [events, broken] = [0, 0];
    const tooLong = await eachLine(bytes, (text, line) => {
      if (this.audit.addAuditLine(text, { file, line })) this.hasAuditLog = ++events > 0;
      else broken++;
    });
    if (broken + tooLong > 0) return `has ${broken + tooLong} cut or broken lines`;
    return events === 0 ? "is empty" : undefined;
  }

  async #readApproverLog(file: string, origin: PodLog, bytes: Bytes): Promise<string | undefined> {
    const reader = new ApproverLogReader(file, origin);
    const signs = new SignLogReader(file, origin);
    const client = { user: APPROVER.user, process: processOf(origin) };
    const visit = (text: string, line: number): void => {
      reader.add(text, line);
      if (text.includes(RECONCILER_ERROR)) signs.add(text, line);
      if (text.includes(VERBOSE_MARK)) this.clients.addClientLine(client, text, { file, line });
    };
    let tooLong: number | undefined;
    let log: ApproverLog | undefined;
    try {
      tooLong = await eachLine(bytes, origin.instance === "rotated" ? joiningPieces(visit) : visit);
    } finally {
      log = reader.finish(tooLong === 0);
      if (log) this.approverLogs.push(log);
      this.#keep(signs);
    }
    if (tooLong > 0) return `has ${tooLong} lines that are too long to read`;
    // A container that never restarted has an empty previous log.
    return !log && origin.instance === "current" && !file.includes(".insecure.") ? "is empty" : undefined;
  }

  async #readPodLog(file: string, origin: PodLog, bytes: Bytes): Promise<undefined> {
    const { head, all, close } = await peek(bytes, VERBOSE_WITHIN_BYTES);
    const [isVerbose, scanned] = [head.includes(VERBOSE_MARK), linesToScan(origin)];
    if (!isVerbose && scanned === 0) return void (await close());

    const signs = new SignLogReader(file, origin);
    const client = { user: `pod/${origin.namespace}/${origin.pod}`, process: processOf(origin) };
    try {
      await eachLine(all, (text, line) => {
        if (line <= scanned) signs.add(text, line);
        if (isVerbose && text.includes(VERBOSE_MARK)) this.clients.addClientLine(client, text, { file, line });
        return isVerbose || line < scanned;
      });
    } finally {
      this.#keep(signs);
    }
  }

  async #readSigns(file: string, origin: LogOrigin, bytes: Bytes): Promise<string | undefined> {
    const signs = new SignLogReader(file, origin);
    // A followed log that breaks off is not kept: its silence would pass for good behaviour.
    const tooLong = await eachLine(bytes, (text, line) => signs.add(text, line));
    this.#keep(signs);
    return tooLong > 0 ? `has ${tooLong} lines that are too long to read` : undefined;
  }

  #keep(reader: SignLogReader): void {
    const log = reader.finish();
    if (log) this.signLogs.push(log);
  }
}

function processOf({ pod, container, instance }: PodLog): string {
  return `${pod} ${container} ${instance === "previous" ? "previous" : "current"}`;
}
