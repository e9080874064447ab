import { expect } from "chai";
import { listedAfresh, staleWatchesOf } from "../../../lib/checks/census.js";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import { APPROVER } from "../../../lib/objects/names.js";
import type { DrillRecord } from "../../../lib/snapshot/drill-record.js";
import { at, AUDIT_LOG, type Cluster } from "./cluster.js";
import { restored } from "./drilled.js";

const BOTH = ["machine/master-3", "machine/master-4"];

describe("the stale-watch census", () => {
  let cluster: Cluster;
  let drill: DrillRecord;
  const census = async () => staleWatchesOf(await cluster.snapshot());
  const revisions = async () => (await census()).map(({ fromRevision }) => fromRevision);
  const missed = async () => (await census()).map((watch) => watch.missed.map(({ subject }) => subject));
  const afresh = async () => listedAfresh(await cluster.snapshot(), APPROVER.user, ["machines", "nodes"]);

  beforeEach(async () => {
    ({ cluster, drill } = await restored());
  });

  describe("with drill.json", () => {
    it("names the user, the resource, the revision and what was missed", async () => {
      cluster.listAndWatch(5, 110);
      cluster.watch(103, 648, { user: "any-controller" });
      const [watch, ...others] = await census();
      expect(others).to.eql([]);
      expect(watch).to.deep.include({ user: "any-controller", resource: "machines", fromRevision: 648, at: at(103) });
      expect(watch?.missed.map(({ revision }) => revision)).to.eql([210, 211]);
      expect(watch?.evidence[0]).to.include({ file: AUDIT_LOG, line: 3 });
    });

    it("counts a client that resumed only when the store had passed its revision again", async () => {
      await cluster.addCsr("csr-new", "client", 3, { time: 112, revision: 700 });
      cluster.watch(113, 648);
      expect(await missed()).to.eql([BOTH]);
    });

    it("allows for revisions written after the drill's last reading", async () => {
      cluster.listAndWatch(5, 110);
      cluster.watch(113, 655);
      cluster.watch(113, 656, { user: "new, and listed on another API server" });
      expect(await revisions()).to.eql([655]);
    });

    it("spares a master that rejoined under its old name, and listed past the gap on its own API server", async () => {
      drill.revisions!.gapEnd = 700;
      for (const user of ["stale", "rejoined"]) cluster.listAndWatch(5, 110, { user });
      cluster.watch(113, 700, { user: "stale" });
      cluster.watch(113, 701, { user: "rejoined" });
      expect(await revisions()).to.eql([700]);
    });

    it("reports a watch once, however often it is renewed", async () => {
      cluster.watch(103, 648, { ended: 400 });
      cluster.watch(400, 648, { ended: 800 });
      cluster.watch(800, 900);
      expect(await revisions()).to.eql([648]);
    });

    it("says when a client healed", async () => {
      cluster.watch(103, 648, { ended: 108 });
      cluster.listAndWatch(110, 300);
      expect((await census()).map(({ healedAt }) => healedAt)).to.eql([at(110.01)]);
    });

    const sound: Record<string, () => unknown> = {
      "a watch from before the restore": () => cluster.watch(90, 648),
      "a watch from a revision that the restore kept": () => cluster.watch(103, 200),
      "a watch that follows its own list": () => cluster.listAndWatch(110, 300),
      "the renewal of such a watch": () => [cluster.listAndWatch(110, 300, { ended: 400 }), cluster.watch(400, 600)],
      "a watch with initial events": () => cluster.watch(110, 300, { query: "sendInitialEvents=true&" }),
      "a watch that was answered with 429": () => cluster.watch(103, 648, { code: 429 }),
      "a watch that was ended at once as too old": () => cluster.watch(110, 300, { ended: 110.01 }),
      "a bumped restore": () => [cluster.watch(103, 648), (drill.restore!.effect = "bumped")],
      "a quorum restore": () => [cluster.watch(103, 648), (drill.restore!.effect = "quorum")],
    };
    for (const [what, inject] of Object.entries(sound)) {
      it(`finds nothing in ${what}`, async () => {
        inject();
        expect(await census()).to.eql([]);
      });
    }

    for (const address of ["10.0.0.0", "10.0.0.3"]) {
      it(`does not excuse one process by the list of another with its user name, at ${address}`, async () => {
        cluster.listAndWatch(110, 300, { address });
        cluster.watch(111, 648);
        expect(await revisions()).to.eql([648]);
      });
    }

    it("does not excuse a watch by a failed list, an earlier uncached read or a list of another scope", async () => {
      cluster.request({ time: 106, query: "" });
      cluster.request({ time: 110, query: "resourceVersion=0", code: 429 });
      cluster.request({ time: 110, query: "resourceVersion=0&labelSelector=a" });
      cluster.watch(111, 648);
      expect(await revisions()).to.eql([648]);
    });

    const scopes: [string, string, string[]][] = [
      ["openshift-machine-api", "", BOTH],
      ["elsewhere", "", []],
      ["", "fieldSelector=metadata.name%3Dmaster-4&", ["machine/master-4"]],
      ["", "labelSelector=zone+in+(a,b),!gone&", ["machine/master-3"]],
      ["", "labelSelector=zone!%3Da&", ["machine/master-4"]],
      ["", "fieldSelector=spec.unknown!%3Dx&", []],
    ];
    for (const [namespace, query, subjects] of scopes) {
      it(`counts as missed only what ${namespace || query} covers`, async () => {
        cluster.machines[1]!.metadata.labels = { zone: "a" };
        const path = namespace ? `/apis/machine.openshift.io/v1beta1/namespaces/${namespace}/machines` : undefined;
        cluster.watch(103, 648, { path, query });
        expect(await missed()).to.eql([subjects]);
      });
    }
  });

  describe("without drill.json", () => {
    beforeEach(() => {
      cluster.drill = undefined;
    });

    it("calls a watch stale when an object created later has a lower revision", async () => {
      cluster.watch(103, 648);
      cluster.watch(103, 209, { resource: "nodes" });
      expect(await missed()).to.eql([BOTH]);
    });

    const endings: Record<string, () => unknown> = {
      "its end was logged": () => cluster.watch(80, 648, { ended: 90 }),
      "its client listed again": () => [cluster.watch(80, 648), cluster.listAndWatch(102, 201)],
      "it timed out": () => cluster.watch(80, 648, { query: "timeoutSeconds=10&" }),
      "its API server started anew": () => [
        cluster.watch(80, 648),
        cluster.listAndWatch(101, 201, { user: "system:apiserver", path: "/api/v1/namespaces" }),
      ],
    };
    for (const [ending, inject] of Object.entries(endings)) {
      it(`leaves out a watch from before the restore, when ${ending}`, async () => {
        inject();
        expect(await census()).to.eql([]);
      });
    }

    const url = "https://172.30.0.1:443/apis/machine.openshift.io/v1beta1/machines?resourceVersion=648&watch=true";
    const formats = {
      "-v=6": [`GET ${url} 200 OK in 3 milliseconds`],
      "-v=8": [`GET ${url}`, "Request Headers:", "Response Status: 200 OK in 3 milliseconds"],
      structured: [`"Response" verb="GET" url="${url}" status="200 OK" milliseconds=3`],
    };
    for (const [format, lines] of Object.entries(formats)) {
      it(`reads any pod's client-go lines (${format}) when there is no audit log`, async () => {
        const log = lines.map((line) => `I0301 12:01:43.000000       1 round_trippers.go:553] ${line}\n`).join("");
        cluster.extra["namespaces/ops/pods/linker/main/main/logs/current.log"] = log;
        cluster.extra["namespaces/ops/pods/refused/main/main/logs/current.log"] = log.replace("200 OK", "410 Gone");
        expect((await census()).map(({ user, at }) => [user, at])).to.eql([["pod/ops/linker", at(103)]]);
      });
    }

    it("fails on a stale watch only when strict, and then needs an audit log", async () => {
      const verdict = async (strictWatches: boolean) => diagnose(await cluster.snapshot(), { strictWatches }).verdict;
      expect(await verdict(true)).to.equal("unknown");
      cluster.watch(103, 648, { user: "any-controller" });
      expect([await verdict(false), await verdict(true)]).to.eql(["pass", "fail"]);
    });
  });

  describe("listedAfresh", () => {
    it("is undefined without an audit log", async () => {
      expect(await afresh()).to.equal(undefined);
    });

    it("is false for an earlier list, another's, one of another resource, and uncached reads", async () => {
      cluster.listAndWatch(5, 110);
      cluster.listAndWatch(110, 300, { user: "other" });
      cluster.listAndWatch(110, 300, { resource: "certificatesigningrequests" });
      cluster.request({ time: 102.9, query: "" });
      cluster.watch(103, 648);
      cluster.request({ time: 112, query: "" });
      expect(await afresh()).to.equal(false);
    });

    it("is true for a list that a sound watch follows, whatever the restore", async () => {
      cluster.listAndWatch(110, 300, { resource: "nodes" });
      expect(await afresh()).to.equal(true);
      drill.restore!.effect = "bumped";
      expect(await afresh()).to.equal(true);
    });

    it("is true for a watch with initial events", async () => {
      cluster.request({ time: 110, query: "sendInitialEvents=true&watch=true" });
      expect(await afresh()).to.equal(true);
    });
  });
});
