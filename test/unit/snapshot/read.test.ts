import { expect } from "chai";
import fc from "fast-check";
import { dump } from "js-yaml";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import { timelineOf } from "../../../lib/diagnosis/timeline.js";
import { readSnapshot } from "../../../lib/snapshot/read.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { at, AUDIT_LOG, Cluster, LOGS, MACHINES, nodeName, NODES } from "../checks/cluster.js";
import { refusedByStaleApprover } from "../checks/drilled.js";
import { capture, filesIn, read, rejection, scratch, under, without, write, type Files } from "./files.js";

const mapFiles = (files: Record<string, string>, change: (text: string) => string | Buffer, suffix = ""): Files =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [path + suffix, change(text)]));

describe("readSnapshot", () => {
  let cluster: Cluster;
  const nodeList = (options = {}): string =>
    dump({ apiVersion: "v1", items: cluster.nodes, kind: "NodeList" }, { noRefs: true, ...options });
  const onlyList = (text: string): Files => ({ ...without(cluster.files(), /\/nodes\//), [`${NODES}.yaml`]: text });

  beforeEach(async () => {
    cluster = await Cluster.healthy();
    cluster.nodes = cluster.nodes.map((node) => cluster.withHeartbeat(node));
  });

  describe("other ways to save the same files", () => {
    const forms: Record<string, (text: string) => string | Buffer> = {
      CRLF: (text) => text.replaceAll("\n", "\r\n"),
      "a byte order mark": (text) => `\uFEFF${text}`,
      "UTF-16": (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
      "no final newline": (text) => text.trimEnd(),
      "gzip without the suffix": (text) => gzipSync(text),
      "gzip twice": (text) => gzipSync(gzipSync(text)),
    };
    for (const [form, change] of Object.entries(forms)) {
      it(`reads ${form} to the same snapshot`, async () => {
        for (const files of [
          (await refusedByStaleApprover()).cluster.files(),
          filesIn(capture("stale-machine-cache")),
        ]) {
          expect(await read(mapFiles(files, change))).to.eql(await read(files));
        }
      });
    }

    it("reads .gz names under wrapper folders, and cites them as they are", async () => {
      const files = under("case 1/mg/image", mapFiles(filesIn(capture("stale-machine-cache")), gzipSync, ".gz"));
      const [finding] = diagnose(await read(files)).findings;
      expect(finding?.evidence[0]?.file).to.equal("case 1/mg/image/csr.json.gz");
    });
  });

  describe("objects", () => {
    it("merges a List with single files, and keeps the later copy", async () => {
      const singles = cluster.files();
      cluster.nodes[1]!.metadata.resourceVersion = "500";
      cluster.nodes[2]!.metadata.resourceVersion = "5";
      const { nodes } = await read({ ...singles, [`${NODES}.yaml`]: nodeList() });
      expect(nodes?.map(({ metadata }) => metadata.resourceVersion)).to.eql(["110", "500", "112"]);
    });

    for (const seqNoIndent of [true, false]) {
      it(`gives each item of a List its line, ${seqNoIndent ? "flush" : "indented"}`, async () => {
        const text = nodeList({ seqNoIndent });
        const { nodes = [] } = await read(onlyList(text));
        const named = nodes.map(({ source }) => text.split("\n")[source.line]?.trim());
        expect(named).to.eql([0, 1, 2].map((host) => `name: ${nodeName(host)}`));
      });
    }

    it("reads several documents, and a List with aliases", async () => {
      const documents = cluster.nodes.map((node) => dump(node)).join("---\n");
      expect((await read(onlyList(documents))).nodes).to.have.length(3);
      cluster.nodes[1]!.status = cluster.nodes[0]!.status;
      const snapshot = await read(onlyList(nodeList({ noRefs: false })));
      expect(snapshot.nodes?.[1]?.status).to.eql(snapshot.nodes?.[0]?.status);
    });

    it("tells a kind without objects from one that was not collected", async () => {
      const snapshot = await read(onlyList("apiVersion: v1\nitems: null\nkind: NodeList\n"));
      expect(snapshot)
        .to.deep.include({ nodes: [], incomplete: ["nodes"] })
        .and.not.have.property("leases");
      expect(snapshot.warnings).to.eql(["the snapshot has no Node objects, although Machine master-0 names its Node"]);
    });

    it("leaves out kinds of other groups, embedded Insights data and macOS's extra files", async () => {
      const other = JSON.stringify({ metadata: { name: "other" }, spec: {}, status: {} });
      const snapshot = await read({
        ...cluster.files(),
        "cluster-scoped-resources/config.openshift.io/nodes/other.yaml": other,
        "namespaces/openshift-cluster-api/cluster.x-k8s.io/machines/other.yaml": other,
        "insights-data/unpacked/config/node/other.json": other,
        "monitoring/nodes.json": "not read",
        [`${NODES}/._other.yaml`]: "\0\x05",
      });
      expect([snapshot.nodes?.length, snapshot.machines?.length, snapshot.warnings]).to.eql([3, 3, []]);
    });

    it("joins a partial image folder with the inspect folder beside it", async () => {
      const files = cluster.files();
      const halves = {
        ...under("image", without(files, /\/machines\//)),
        ...under("inspect.local.1", without(files, /\/nodes\//)),
      };
      expect(diagnose(await read(halves)).verdict).to.equal("pass");
    });
  });

  describe("damage", () => {
    it("names an empty, a cut and a broken file, and reads the rest", async () => {
      const files = cluster.files();
      const cut = `${NODES}/${nodeName(2)}.yaml`;
      const snapshot = await read({
        ...files,
        [`${MACHINES}/master-1.yaml`]: "",
        [cut]: files[cut]!.replace(/^status:[^]*/m, ""),
        [`${MACHINES}/master-2.yaml`]: "a: [",
      });
      expect(snapshot.warnings.map((warning) => warning.replace(/ \(.*/, ""))).to.eql([
        `${cut} is cut`,
        `${MACHINES}/master-1.yaml is empty`,
        `${MACHINES}/master-2.yaml is cut or broken`,
      ]);
      expect([snapshot.nodes?.length, snapshot.machines?.length]).to.eql([2, 1]);
      expect(snapshot.incomplete).to.eql(["nodes", "machines"]);
    });

    it("keeps the whole items of a List that was cut anywhere, and never passes it", async () => {
      const json = JSON.stringify({ items: cluster.nodes, kind: "List" });
      for (const text of [nodeList(), json]) {
        const third = text.indexOf(`name${text === json ? '":"' : ": "}${nodeName(2)}`);
        const cuts = fc.asyncProperty(fc.integer({ min: 0, max: text.lastIndexOf("kind") }), async (length) => {
          const snapshot = await read(onlyList(text.slice(0, length)));
          expect(snapshot.warnings.join()).to.include("nodes.yaml");
          expect(diagnose(snapshot).verdict).to.equal("unknown");
          if (length > third) expect(snapshot.nodes).to.have.length.at.least(2);
        });
        await fc.assert(cuts, { seed: 1, numRuns: 25 });
      }
    });

    it("reads a gzipped log up to its cut, and does not trust its silence", async () => {
      cluster.refuse(20, "csr-a", "node a already exists, cannot approve");
      const log = gzipSync(cluster.files()[`${LOGS}/current.log`]!).subarray(0, -8);
      const { approverLogs, warnings } = await read({ ...cluster.files(), [`${LOGS}/current.log`]: log });
      expect(warnings.join()).to.include("current.log is cut or broken");
      expect([approverLogs[0]?.whole, approverLogs[0]?.csrs.has("csr-a")]).to.eql([false, true]);
    });

    it("skips broken and endless lines of an audit log", async () => {
      cluster.auditLines.push('{"verb":"watch","requestU', "x".repeat(5 * 2 ** 20));
      cluster.watch(20, 100);
      const { traffic, warnings } = await cluster.snapshot();
      expect(warnings).to.eql([`${AUDIT_LOG} has 2 cut or broken lines`]);
      expect(traffic?.requests.map(({ line }) => line)).to.eql([3]);
    });

    it("judges a snapshot with any value in any field, without a crash", async () => {
      const files = filesIn(capture("stale-machine-cache"));
      const key = fc.constantFrom(
        ...["metadata", "name", "creationTimestamp", "resourceVersion", "labels", "spec", "request", "username"],
        ...["status", "conditions", "type", "addresses", "address", "nodeRef", "state", "containerStatuses"],
      );
      const file = fc.constantFrom("nodes.json", "machines.json", "csr.json", "pods.json");
      const mistyped = fc.asyncProperty(file, key, fc.jsonValue({ maxDepth: 2 }), async (path, field, value) => {
        const changed = JSON.stringify(JSON.parse(files[path]!, (name, old) => (name === field ? value : old)));
        const snapshot = await read({ ...files, [path]: changed });
        expect(JSON.stringify([diagnose(snapshot), timelineOf(snapshot)])).not.to.include("the check crashed");
      });
      await fc.assert(mistyped, { seed: 1, numRuns: 80 });
    });
  });

  describe("logs", () => {
    const klog = "E0301 12:00:20.000000       1 csr_check.go:284] csr-a: node a already exists, cannot approve";
    const pieces = [`${at(20)} stderr P ${klog.slice(0, 60)}`, `${at(20)} stderr F ${klog.slice(60)}`].join("\n");
    const logs = {
      "previous.log": `${at(20)} ${klog}`,
      "current.insecure.log": klog,
      "rotated/0.log.20250301-120100": `2025-03-01T14:00:20.000000000+02:00 stderr F ${klog}`,
      "rotated/0.log.20250301-120200.gz": gzipSync(pieces),
    };
    for (const [name, content] of Object.entries(logs)) {
      it(`finds and dates a refusal in ${name}`, async () => {
        const { approverLogs } = await read({ ...cluster.files(), [`${LOGS}/${name}`]: content });
        const [refusal] = approverLogs.flatMap(({ csrs }) => csrs.get("csr-a")?.refusal ?? []);
        expect(refusal?.reason).to.equal("node-exists");
        expect(refusal?.line).to.include({ file: `${LOGS}/${name}`, line: 1, atMs: Date.parse(at(20)) });
      });
    }

    it("reads a log whose lines end in a bare carriage return", async () => {
      const { approverLogs } = await read({ [`${LOGS}/current.log`]: `I0301 12:00:00.000000 1 a.go:1] a\r${klog}\r` });
      expect(approverLogs[0]?.csrs.get("csr-a")?.refusal?.line.line).to.equal(2);
    });

    it("puts December's lines in the year before a capture in January", async () => {
      const log = "I1231 23:59:00.000000 1 a.go:1] a\nI0101 00:01:00.000000 1 a.go:1] b\n";
      const timestamp = "2025-01-01 01:05:00.5 +0100 CET m=+1.6\n";
      const { approverLogs, capturedAtMs } = await read({ timestamp, [`${LOGS}/current.log`]: log });
      expect([approverLogs[0]?.first.atMs, approverLogs[0]?.last.atMs, capturedAtMs]).to.eql(
        ["2024-12-31T23:59:00Z", "2025-01-01T00:01:00Z", "2025-01-01T00:05:00.5Z"].map(Date.parse),
      );
    });
  });

  describe("refusals", () => {
    async function expectRefusal(reading: Promise<unknown>, message: string): Promise<string | undefined> {
      const error = await rejection(reading);
      expect(error).to.be.instanceOf(RefusedError);
      expect(error.message).to.include(message);
      expect(error.remedy).to.be.a("string");
      return error.remedy;
    }

    it("refuses a missing path, a plain file and a folder of other things", async () => {
      await expectRefusal(readSnapshot(join(scratch(), "absent")), "does not exist");
      await expectRefusal(readSnapshot(join(write({ notes: "hello" }), "notes")), "not a tar or zip archive");
      await expectRefusal(read({ timestamp: "", "package.json": "{}" }), "is not a snapshot");
    });

    it("points at the archive in a folder that holds nothing else", async () => {
      expect(await expectRefusal(read({ "must-gather.tar": "" }), "is not a snapshot")).to.include("must-gather.tar");
    });

    it("refuses to blend two clusters, or two snapshots of a drill", async () => {
      const other = await Cluster.healthy();
      await expectRefusal(
        read({ ...under("a", cluster.files()), ...under("b", other.files()) }),
        "2 snapshots: a/, b/",
      );
      const drilled = (await refusedByStaleApprover()).cluster.files();
      await expectRefusal(read({ ...under("before", drilled), ...under("after", drilled) }), "2 snapshots");
    });

    it("refuses YAML whose aliases expand without bound", async () => {
      const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`);
      await expectRefusal(read(onlyList(["a0: &a0 [x]", ...levels].join("\n"))), "aliases in");
    });

    it("refuses past each limit", async () => {
      cluster.listAndWatch(20, 100);
      const folder = write({ ...cluster.files(), [`${LOGS}/previous.log`]: gzipSync("line\n".repeat(1000)) });
      await expectRefusal(readSnapshot(folder, { limits: { entries: 10 } }), "more than 10 files");
      await expectRefusal(readSnapshot(folder, { limits: { documentBytes: 100 } }), "larger than 100 bytes");
      await expectRefusal(readSnapshot(folder, { limits: { unpackedBytes: 100 } }), "previous.log unpacks to over");
      await expectRefusal(readSnapshot(folder, { limits: { requests: 1 } }), "more than 1 lists and watches");
    });

    it("stops when aborted", async () => {
      const signal = AbortSignal.abort(new Error("stop"));
      expect((await rejection(readSnapshot(write(cluster.files()), { signal }))).message).to.equal("stop");
    });

    it("does not follow a link to a folder", async () => {
      const folder = write(cluster.files());
      symlinkSync(folder, join(folder, "loop"));
      expect((await readSnapshot(folder)).nodes?.[0]?.source.file).to.equal(`${NODES}/${nodeName(0)}.yaml`);
    });
  });
});
