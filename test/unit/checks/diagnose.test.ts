import { expect } from "chai";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import type { Diagnosis } from "../../../lib/checks/types.js";
import { read, without } from "../snapshot/files.js";
import { Cluster, LOGS, nodeName, stamp } from "./cluster.js";
import { setEtcd } from "./drilled.js";

const NOT_FOUND = `failed to find machine for node ${nodeName(3)}, cannot approve`;

const causesOf = ({ findings }: Diagnosis): string[] => findings.map(({ cause }) => cause);
const failed = ({ checks }: Diagnosis): string[] => checks.flatMap(({ id, status }) => (status === "fail" ? id : []));

describe("diagnose", () => {
  let cluster: Cluster;
  const judged = async (): Promise<Diagnosis> => diagnose(await cluster.snapshot());

  async function expectCauses(...causes: string[]): Promise<Diagnosis> {
    const diagnosis = await judged();
    expect(diagnosis.verdict).to.equal("fail");
    expect(causesOf(diagnosis)).to.eql(causes);
    for (const { evidence, remedy } of diagnosis.findings) {
      expect(remedy).to.match(/^oc /);
      expect(cluster.files()).to.include.all.keys(evidence.map(({ file }) => file));
    }
    return diagnosis;
  }

  async function expectHealthy(): Promise<Diagnosis> {
    const diagnosis = await judged();
    expect(diagnosis).to.deep.include({ verdict: "pass", findings: [] });
    return diagnosis;
  }

  beforeEach(async () => {
    cluster = await Cluster.healthy();
  });

  describe("a healthy cluster", () => {
    it("passes, and lists the checks that lack evidence as unknown", async () => {
      const { checks, counts } = await expectHealthy();
      expect(checks.filter(({ status }) => status === "unknown").map(({ id }) => id)).to.eql([
        "etcd-healthy",
        "watches-current",
      ]);
      expect(counts).to.eql({ nodes: 3, readyNodes: 3, machines: 3, csrs: 6, pendingCsrs: 0 });
    });

    it("may have no CSRs left", async () => {
      cluster.csrs = [];
      expect((await expectHealthy()).counts.csrs).to.equal(0);
    });

    it("may have logged the bug's messages about CSRs that were issued in the end", async () => {
      cluster.refuse(20, "csr-client-1-11", `failed to find machine for node ${nodeName(1)}, cannot approve`);
      await expectHealthy();
    });

    it("may have an old pending CSR that an issued one followed", async () => {
      await cluster.addCsr("csr-old", "serving", 1, { time: 9 });
      expect((await expectHealthy()).counts.pendingCsrs).to.equal(1);
    });

    it("may have rightly refused a client CSR for a Ready Node", async () => {
      await cluster.addCsr("csr-again", "client", 0, { time: 900 });
      cluster.refuse(901, "csr-again", `node ${nodeName(0)} already exists, cannot approve`);
      await expectHealthy();
    });

    it("may have a Machine that is less than ten minutes old, and says so", async () => {
      cluster.addMachine(3, { time: cluster.now - 590 });
      expect((await expectHealthy()).warnings.join()).to.include("machine/master-3");
    });
  });

  describe("a Machine that does not join", () => {
    let machine: ReturnType<Cluster["addMachine"]> & { status: { addresses?: object[]; lastUpdated?: string } };
    const ask = (options = {}): Promise<unknown> => cluster.addCsr("csr-new", "client", 3, { time: 1060, ...options });

    beforeEach(() => {
      machine = cluster.addMachine(3, { time: 1000 });
    });

    const wordings = {
      "4.6": [`CSR csr-new not authorized: failed to find machine for node ${nodeName(3)}`],
      "4.8": [`csr-new: ${NOT_FOUND}`, "csr-new: CSR not authorized"],
      "4.20": [`csr-new: failed to find machine with InternalDNS matching ${nodeName(3)}, cannot approve`],
      "an old Node": [`csr-new: node ${nodeName(3)} already exists, cannot approve`],
      "4.10, without the CSR's name": [
        "&ObjectReference{Kind:Node,Name:a,}: machine for node %!v(MISSING) already has node ref, cannot approve",
        "csr-new: CSR not authorized",
      ],
    };
    for (const [version, lines] of Object.entries(wordings)) {
      it(`is stale-cache when a refusal contradicts the objects (${version})`, async () => {
        await ask();
        cluster.log(1061, ...lines);
        const [finding] = (await expectCauses("stale-cache")).findings;
        expect(finding?.subjects).to.eql(["machine/master-3", "csr/csr-new"]);
        expect(finding?.evidence).to.deep.include({ file: `${LOGS}/current.log`, line: 2, text: cluster.logLines[1] });
      });
    }

    it("is not stale-cache when the refusal came before the Machine had its addresses", async () => {
      await ask();
      cluster.refuse(1061.9, "csr-new", NOT_FOUND);
      machine.status.lastUpdated = stamp(1061);
      await expectCauses();
    });

    it("is not stale-cache when the old Node was deleted only after the refusal", async () => {
      await ask();
      cluster.refuse(1061, "csr-new", `node ${nodeName(3)} already exists, cannot approve`);
      cluster.request({ time: 1070, path: `/api/v1/nodes/${nodeName(3)}`, query: "" });
      cluster.auditLines = cluster.auditLines.map((line) => line.replace('"list"', '"delete"'));
      await expectCauses();
    });

    it("is not stale-cache when the log shows an approval later", async () => {
      await ask();
      cluster.refuse(1061, "csr-new", NOT_FOUND);
      cluster.log(3599, "CSR csr-new approved");
      await expectCauses();
    });

    for (const node of [nodeName(3).toUpperCase(), "ip-10-0-0-3", "dhcp-7.corp.example"]) {
      it(`is address-mismatch when the host calls itself ${node}`, async () => {
        await ask({ node });
        cluster.refuse(1061, "csr-new", `failed to find machine for node ${node}, cannot approve`);
        const [finding] = (await expectCauses("address-mismatch")).findings;
        expect(finding?.subjects).to.eql(["machine/master-3", "csr/csr-new"]);
      });
    }

    it("is addresses-missing while it has no addresses, with or without a CSR", async () => {
      delete machine.status.addresses;
      await expectCauses("addresses-missing");
      await ask();
      cluster.refuse(1061, "csr-new", NOT_FOUND);
      await expectCauses("addresses-missing");
    });

    for (const time of [990, 1000 + 7200]) {
      it(`is csr-outside-window for a CSR made ${time - 1000} s after it`, async () => {
        cluster.now = 9000;
        await ask({ time });
        await expectCauses("csr-outside-window");
      });
    }

    it("keeps its first cause when the kubelet's later requests fall outside the window", async () => {
      cluster.now = 9000;
      await ask();
      await cluster.addCsr("csr-late", "client", 3, { time: 8500 });
      cluster.refuse(8400, "csr-new", NOT_FOUND);
      await expectCauses("stale-cache");
    });

    it("is csr-unseen when the running approver never names the CSR", async () => {
      await ask();
      await expectCauses("csr-unseen");
    });

    it("is not csr-unseen when the log is empty or begins after the CSR", async () => {
      await ask();
      cluster.logLines = [];
      await expectCauses();
      cluster.log(2000, "something else");
      await expectCauses();
    });

    it("is approver-down when the approver crashes", async () => {
      await ask();
      cluster.approver.status!.containerStatuses![0]!.state = { waiting: { reason: "CrashLoopBackOff" } };
      expect((await expectCauses("approver-down")).findings[0]?.subjects).to.include("csr/csr-new");
    });

    it("is approver-down when the approver's pod claims to run on a dead Node", async () => {
      await ask();
      cluster.nodes[0]!.status!.conditions = [{ type: "Ready", status: "Unknown" }];
      expect(failed(await expectCauses("approver-down"))).to.include.members(["nodes-ready", "approver-running"]);
    });

    for (const type of ["Denied", "Failed"]) {
      it(`is csr-denied when its CSR is ${type}`, async () => {
        await ask();
        cluster.csrs.at(-1)!.status = { conditions: [{ type, status: "True" }] };
        await expectCauses("csr-denied");
      });
    }

    it("is no-csr when the host never asked, but only if CSRs were collected", async () => {
      await expectCauses("no-csr");
      const diagnosis = diagnose(await read(without(cluster.files(), /certificatesigningrequests/)));
      expect(diagnosis).to.deep.include({ verdict: "fail", findings: [] });
    });

    it("is machine-failed at once, however young", async () => {
      cluster.now = 1001;
      Object.assign(machine.status, { phase: "Failed", errorMessage: "Can't find created instance." });
      const [finding] = (await expectCauses("machine-failed")).findings;
      expect(finding?.evidence[0]?.text).to.include("Can't find created instance.");
    });

    it("shares one finding with others of its cause, and leaves other causes their own", async () => {
      cluster.addMachine(4, { time: 1000 });
      cluster.addMachine(5, { time: 1000 }).status.phase = "Failed";
      const { findings } = await expectCauses("no-csr", "machine-failed");
      expect(findings[0]?.subjects).to.eql(["machine/master-3", "machine/master-4"]);
    });
  });

  describe("a Ready Node with a pending serving CSR", () => {
    it("fails", async () => {
      await cluster.addCsr("csr-new", "serving", 1, { time: 1000 });
      cluster.refuse(1001, "csr-new", `Serving Cert: No target machine for node "${nodeName(1)}"`);
      expect(failed(await expectCauses("stale-cache"))).to.eql(["csrs-issued"]);
    });

    it("passes while the CSR is under 90 s old", async () => {
      await cluster.addCsr("csr-new", "serving", 1, { time: cluster.now - 80 });
      await expectHealthy();
    });

    it("is address-mismatch when it asks for an address that its Machine lacks", async () => {
      await cluster.addCsr("csr-new", "serving", 1, { time: 1000, names: [{ type: "ip", value: "10.9.9.9" }] });
      cluster.refuse(1001, "csr-new", "IP address '10.9.9.9' not in machine addresses: 10.0.0.1");
      expect(JSON.stringify((await expectCauses("address-mismatch")).findings)).to.include("and not 10.9.9.9");
    });
  });

  describe("CSRs for which there is no Machine", () => {
    async function flood(count: number, age: number): Promise<void> {
      cluster.now = 9000;
      for (let host = 10; host < 10 + count; host++) {
        await cluster.addCsr(`csr-${host}`, "client", host, { time: cluster.now - age });
      }
    }

    it("are one pending-limit finding when 110 are under an hour old", async () => {
      await flood(110, 1800);
      expect((await expectCauses("pending-limit")).findings[0]?.subjects).to.have.length(110);
    });

    it("are no-machine when the same are two hours old", async () => {
      await flood(110, 7200);
      await expectCauses("no-machine");
    });

    it("are no-machine at the limit itself", async () => {
      await flood(103, 1800);
      await expectCauses("no-machine");
    });

    it("have their names quoted in the remedy", async () => {
      await cluster.addCsr("a; reboot", "client", 9, { time: 1000 });
      expect((await expectCauses("no-machine")).findings[0]?.remedy).to.equal("oc describe csr 'a; reboot'");
    });
  });

  describe("other faults", () => {
    it("fails a Machine whose Node is gone, once a list shows that it is not just a missing file", async () => {
      cluster.nodes.pop();
      expect((await judged()).verdict).to.equal("unknown");
      cluster.extra = cluster.lists();
      expect(failed(await judged())).to.eql(["machines-have-nodes"]);
    });

    it("fails an unhealthy voting member of etcd", async () => {
      setEtcd(cluster, [{ host: 0 }, { host: 1 }, { host: 2 }]);
      await expectHealthy();
      setEtcd(cluster, [{ host: 0 }, { host: 1, healthy: false }, { host: 2 }]);
      expect(failed(await judged())).to.eql(["etcd-healthy"]);
    });

    it("warns of API endpoints that no master has", async () => {
      const subsets = [{ addresses: [{ ip: "10.0.0.0" }, { ip: "10.0.0.77" }] }];
      cluster.extra["namespaces/default/core/endpoints/kubernetes.yaml"] = {
        metadata: { name: "kubernetes" },
        subsets,
      };
      expect((await expectHealthy()).warnings.join()).to.include("include 10.0.0.77, which no master has");
    });
  });

  describe("missing evidence", () => {
    for (const [kind, pattern] of [["nodes", /\/nodes\//] as const, ["machines", /\/machines\//] as const]) {
      it(`gives no verdict without ${kind}`, async () => {
        const diagnosis = diagnose(await read(without(cluster.files(), pattern)));
        expect(diagnosis).to.deep.include({ verdict: "unknown", findings: [] });
        expect(diagnosis.counts[kind]).to.equal(null);
      });
    }

    it("gives no verdict, and blames no Machine, when one Node's file is empty", async () => {
      cluster.extra[`cluster-scoped-resources/core/nodes/${nodeName(1)}.yaml`] = "";
      expect((await judged()).verdict).to.equal("unknown");
    });

    it("needs no Machines on platform None", async () => {
      for (const node of cluster.nodes) delete node.metadata.annotations;
      const infrastructure = { metadata: { name: "cluster" }, status: { platformStatus: { type: "None" } } };
      cluster.extra["cluster-scoped-resources/config.openshift.io/infrastructures/cluster.yaml"] = infrastructure;
      expect(diagnose(await read(without(cluster.files(), /\/machines\//))).verdict).to.equal("pass");
    });
  });
});
