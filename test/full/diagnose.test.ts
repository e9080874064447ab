import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { etcdctlCommand } from "../../lib/engine/etcd.js";
import { asRoot } from "../../lib/support/shell.js";
import { causesOf, expectNoSecrets, newFolder, quorumDrill } from "../support/cli.js";
import { installNodePrograms } from "../support/install.js";
import { useLab, type LabMaster } from "../support/lab.js";
import { until } from "../support/loopback.js";

const PKI = "/var/lib/kubelet/pki";

describe("diagnose, on a kubeadm cluster that is broken for real and then gathered", () => {
  before(installNodePrograms);
  const lab = useLab("--lab-flavor kubeadm --lab-workers 1");
  let master: LabMaster;
  before(async () => ([master] = await lab.masters()));

  const etcdctl = (...args: string[]) =>
    lab.on(master, etcdctlCommand({ etcd: { distribution: "kubeadm", cluster: "main" } }, ...args));

  /** With RECORD_INTO=fixtures/recorded, it also records the snapshot for test/unit/checks/recorded.test.ts. */
  async function diagnosed(name: string, exitCode: number) {
    const folder = newFolder();
    const gathered = await quorumDrill(["gather", folder], lab.env);
    expect(gathered.code, gathered.all).to.equal(0);
    expectNoSecrets(folder, gathered.all);
    const { RECORD_INTO } = process.env;
    if (RECORD_INTO) {
      const archive = join(RECORD_INTO, `kubeadm-${name}.tar.gz`);
      execFileSync("tar", ["-czf", archive, "--exclude=audit_logs", "--owner=0", "--group=0", "-C", folder, "."]);
    }
    const { code, stdout, all } = await quorumDrill(["diagnose", folder, "--json"]);
    expect(code, all).to.equal(exitCode);
    return JSON.parse(stdout);
  }

  /** Only kubectl, which reaches nothing but the lab, may run outside a lab host. */
  async function runRemedy({ findings: [{ remedy }] }): Promise<string> {
    expect(remedy).to.match(/^kubectl /);
    const { code, all } = await lab.tool(["bash", "-c", remedy]).ended;
    expect(code, all).to.equal(0);
    return all;
  }

  it("finds nothing before that", () => diagnosed("healthy", 0));

  it("names a learner that never started", async () => {
    const added = await etcdctl("member", "add", "dead", "--learner", `--peer-urls=https://${master.address}:2390`);
    const id = /Member +([0-9a-f]+) added/.exec(added)![1];
    try {
      const diagnosis = await diagnosed("dead-learner", 1);
      expect(causesOf(diagnosis)).to.eql(["etcd-membership"]);
      expect(diagnosis.findings[0].subjects).to.eql([`etcd-member/${id}`]);
      expect(await runRemedy(diagnosis)).to.include(id);
    } finally {
      await etcdctl("member", "remove", id);
    }
  });

  describe("a worker whose client certificate expired while its kubelet was off", () => {
    let worker: LabMaster;
    const readiness = () =>
      lab.kubectl("get", "node", worker.name, "-o", 'jsonpath={.status.conditions[?(@.type=="Ready")].status}');

    before(async () => {
      const [{ metadata, status }] = await lab.items("nodes", "-l", "!node-role.kubernetes.io/control-plane");
      worker = { name: metadata.name, address: status.addresses[0].address, instanceId: "" };
      await lab.on(worker, "sudo systemctl stop kubelet");
      const user = `--client-name system:node:${worker.name} --org system:nodes --validity-period 5s`;
      const kubeconfig = await lab.on(master, `sudo kubeadm kubeconfig user ${user}`);
      const pem = ["certificate", "key"]
        .map((part) => Buffer.from(new RegExp(`client-${part}-data: (\\S+)`).exec(kubeconfig)![1], "base64"))
        .join("");
      await lab.on(worker, asRoot(`printf %s "$1" >${PKI}/kubelet-client-current.pem`, pem));
      await until("the Node to go silent", async () => (await readiness()) === "Unknown");
      await lab.tryOn(worker, "sudo systemctl start kubelet");
    });

    it("is named, although its kubelet cannot ask for another", async () => {
      const diagnosis = await diagnosed("expired-certificate", 1);
      expect(causesOf(diagnosis)).to.eql(["certificates-expired"]);
      expect(diagnosis.findings[0].subjects).to.eql([`node/${worker.name}`]);
      expect(diagnosis.findings[0].remedy).to.match(/^kubeadm /);
    });

    it("comes back by the remedy, once it asks with a token that nothing approves", async () => {
      await lab.kubectl("delete", "clusterrolebinding", "kubeadm:node-autoapprove-bootstrap");
      const token = (await lab.on(master, "sudo kubeadm token create")).trim();
      const bootstrap = `sed -e '/client-key:/d' -e "s|client-certificate:.*|token: $1|" kubelet.conf >bootstrap-kubelet.conf`;
      await lab.on(worker, asRoot(`cd /etc/kubernetes && ${bootstrap} && systemctl restart kubelet`, token));
      await until("its CSR", async () => (await lab.items("csr")).some(({ status }) => !status.conditions));

      const diagnosis = await diagnosed("expired-certificate-asking", 1);
      expect(causesOf(diagnosis)).to.eql(["certificates-expired"]);
      await runRemedy(diagnosis);
      await until("the Node to be Ready", async () => (await readiness()) === "True");
    });
  });

  // Last, since nothing can be written after it.
  describe("an etcd member that is over its quota", () => {
    it("is named, with its NOSPACE alarm", async () => {
      const [, , full] = await lab.masters();
      const lowerQuota = `sed 's/^    - etcd$/&\\n    - --quota-backend-bytes=65536/' etcd.yaml >.etcd && mv .etcd etcd.yaml`;
      await lab.on(full, asRoot(`cd /etc/kubernetes/manifests && ${lowerQuota}`));
      await until("the alarm", async () => (await etcdctl("alarm", "list").catch(() => "")).includes("NOSPACE"));
      const diagnosis = await diagnosed("nospace", 1);
      expect(causesOf(diagnosis)).to.eql(["etcd-alarm"]);
      expect(JSON.stringify(diagnosis.findings[0].evidence)).to.include(full.name);
    });
  });
});
