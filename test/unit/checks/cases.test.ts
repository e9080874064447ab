import { expect } from "chai";
import { readdirSync } from "node:fs";
import { ago, Case, CASES, gistOf, issued, LOG, remediesOf, STATUS } from "./case.js";

interface Expected {
  gist: string;
  says?: string;
  remedy?: RegExp;
  /** The least change after which the result must differ, and that result. */
  nearMiss: [what: string, change: (one: Case) => unknown, gist: string];
}

const created = (minutes: number) => (object) => (object.metadata.creationTimestamp = ago(minutes));
const APPROVES_NOTHING = /^(?!.*approve )/;

const EXPECTED: Record<string, Expected> = {
  healthy: {
    gist: "pass",
    nearMiss: ["a heartbeat is an hour old", (one) => one.ready("worker-0", "True", 60), "fail"],
  },
  "etcd-nospace-alarm": {
    gist: "fail etcd-alarm",
    says: "master-0 has raised the alarm NOSPACE",
    nearMiss: [
      "as large, and disarmed",
      (one) =>
        one.set("etcd_info/alarm_list.json", {}).json(STATUS, (all) => all.forEach((row) => delete row.Status.errors)),
      "pass",
    ],
  },
  "etcd-revision-diverged": {
    gist: "fail etcd-diverged",
    says: '"subjects":["etcd-member/2e426101834d5555","node/master-2"]',
    nearMiss: [
      "behind by entries that it has yet to apply",
      (one) =>
        one.json(STATUS, ([, , { Status }]) =>
          Object.assign(Status, { raftAppliedIndex: 9_499_000, header: { ...Status.header, revision: 8_999_200 } }),
        ),
      "pass",
    ],
  },
  "etcd-learner-never-started": {
    gist: "fail etcd-membership",
    says: "as a learner but never started",
    nearMiss: ["its master is five minutes old", (one) => one.each("nodes.json", "master-2", created(5)), "pass"],
  },
  "etcd-one-member-three-masters": {
    gist: "fail etcd-membership",
    says: "none on master-1, master-2",
    nearMiss: [
      "one master",
      (one) =>
        ["master-1", "master-2"].map((name) => one.each("nodes.json", name, (node) => (node.metadata.labels = {}))),
      "pass",
    ],
  },
  "etcd-crashloop-no-etcd-info": {
    gist: "fail",
    says: "2 of 3 members are available, master-1 is unhealthy",
    nearMiss: [
      "it runs again",
      (one) =>
        one
          .each("pods.json", "etcd-master-1", (pod) => (pod.status.containerStatuses[0].state = { running: {} }))
          .each("clusteroperators.json", "etcd", ({ status }) => (status.conditions[1].status = "False")),
      "pass",
    ],
  },
  "machine-deleting-drain-blocked": {
    gist: "fail machine-stuck-deleting",
    says: "violate the pod's disruption budget",
    nearMiss: ["for ten minutes", (one) => one.replace("2026-03-07T12:00:00Z", ago(10)), "pass"],
  },
  "kubeadm-bootstrap-csr-pending": {
    gist: "fail no-approver",
    remedy: /^kubectl describe clusterrolebinding kubeadm:node-autoapprove-bootstrap$/,
    nearMiss: [
      "the last was issued",
      (one) => one.each("csr.json", "node-csr-20", (csr) => (csr.status = issued("AutoApproved"))),
      "pass",
    ],
  },
  "kubeadm-serving-no-approver": {
    gist: "fail no-approver",
    remedy: /^kubectl certificate approve csr-k0 csr-k1 csr-k2 csr-k3$/,
    nearMiss: [
      "an add-on approved one",
      (one) => one.each("csr.json", "csr-k0", (csr) => (csr.status = issued("kubelet-serving cert validated"))),
      "fail",
    ],
  },
  "expired-certs-whole-cluster": {
    gist: "fail certificates-expired",
    remedy: /^oc adm certificate approve( csr-\S+){12}$/,
    nearMiss: ["no kubelet asks", (one) => one.json("csr.json", (list) => (list.items = [])), "fail"],
  },
  "expired-certs-one-worker": {
    gist: "fail certificates-expired",
    says: "csr-w10: node worker-0 already exists, cannot approve",
    nearMiss: ["its Node is Ready again", (one) => one.ready("worker-0", "True", 1), "pass"],
  },
  "hostname-localhost": {
    gist: "fail wrong-hostname",
    says: "node/master-1",
    remedy: APPROVES_NOTHING,
    nearMiss: ["a new host asks", (one) => one.drop(/^csr/).ask("csr-new", "client", "worker-9"), "fail no-machine"],
  },
  "cleaned-csrs-omitted": {
    gist: "fail address-mismatch",
    says: "csr-d: failed to find machine for node ip-10-0-0-21.corp.example",
    remedy: APPROVES_NOTHING,
    nearMiss: ["the log names the Machine's own address", (one) => one.replace("corp.example", "ec2.internal"), "fail"],
  },
  "trailing-dot-fixed-approver-silent": {
    gist: "fail csr-unseen",
    nearMiss: ["4.12", (one) => one.replace("4.20.3", "4.12.9"), "fail address-mismatch"],
  },
  "node-uninitialized-unlinked": {
    gist: "fail node-uninitialized",
    says: "No target machine for node",
    nearMiss: ["no taint", (one) => one.each("nodes.json", "worker-1", (node) => (node.spec = {})), "fail no-machine"],
  },
  "pending-limit-other-signers": {
    gist: "fail pending-limit",
    says: "too many recent pending CSRs",
    nearMiss: [
      "an approver that does not count them",
      (one) => one.replace("4.14.5", "4.18.1").set(LOG, new Case("healthy").files[LOG]!),
      "fail csr-unseen",
    ],
  },
  "machine-provisioning-quota": {
    gist: "fail addresses-missing",
    says: "volume quota exceeded",
    nearMiss: ["two minutes old", (one) => one.each("machines.json", "demo-worker-1", created(2)), "pass"],
  },
  "no-node-ready-young": {
    gist: "unknown",
    says: "network plugin is not ready",
    nearMiss: ["it is Ready", (one) => one.ready("sno", "True", 0), "pass"],
  },
  "leftover-csr-of-removed-node": {
    gist: "pass",
    says: "do not approve: csr/csr-gone for worker-7",
    nearMiss: ["it still asks", (one) => one.each("csr.json", "csr-gone", created(10)), "fail no-machine"],
  },
  "failed-master-machine-node-ready": {
    gist: "fail machine-failed",
    says: "its Node master-1 is Ready",
    remedy: /^(?!.*delete)/,
    nearMiss: ["Running", (one) => one.replace('"Failed"', '"Running"'), "pass"],
  },
  "baremetal-slow-boot": {
    gist: "pass",
    nearMiss: ["on AWS", (one) => one.replace("BareMetal", "AWS"), "fail no-csr"],
  },
  "plain-kubernetes-dump": {
    gist: "pass",
    says: "not judged: csrs-issued, etcd-healthy, watches-current, Machines",
    nearMiss: [
      "a Node names its Machine",
      (one) =>
        one.each(
          "nodes.json",
          "worker-0",
          ({ metadata }) => (metadata.annotations = { "machine.openshift.io/machine": "a/b" }),
        ),
      "unknown",
    ],
  },
};

describe("the cases", () => {
  it("all have an expected result", () => {
    expect(readdirSync(CASES).filter((name) => name !== "README.md")).to.have.members(Object.keys(EXPECTED));
  });

  for (const [name, { gist, says = "", remedy = /^/, nearMiss }] of Object.entries(EXPECTED)) {
    it(`${name}: ${gist}`, async () => {
      const one = new Case(name);
      const diagnosis = await one.diagnose();
      expect(gistOf(diagnosis)).to.equal(gist);
      expect(JSON.stringify(diagnosis)).to.include(says);
      expect(remediesOf(diagnosis)).to.match(remedy);
      for (const { file } of diagnosis.findings.flatMap(({ evidence }) => evidence))
        expect(one.files).to.have.property(file);
    });

    const [what, change, other] = nearMiss;
    it(`${name}, but ${what}: ${other}`, async () => {
      const one = new Case(name);
      await change(one);
      expect(gistOf(await one.diagnose()))
        .to.equal(other)
        .and.not.equal(gist);
    });
  }
});
