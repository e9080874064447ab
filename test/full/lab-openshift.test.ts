import { expect } from "chai";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sleep } from "../../lib/support/wait.js";
import { installNodePrograms } from "../support/install.js";
import { Lab, useLab } from "../support/lab.js";
import { until } from "../support/loopback.js";

describe("a lab on bare metal", () => {
  const lab = useLab("--lab-flavor openshift-4.14 --lab-platform baremetal");

  it("has Running Machines, and no host for another", async () => {
    const machines = () => lab.items("machines.machine.openshift.io", "-A");
    const [{ apiVersion, kind, metadata, spec }] = await machines();
    expect(spec.providerID).to.match(/^baremetalhost:/);
    expect(await lab.items("controlplanemachinesets", "-A")).to.deep.equal([]);

    const { namespace, labels } = metadata;
    await lab.apply({ apiVersion, kind, metadata: { name: "master-3", namespace, labels }, spec: {} });
    await until("the new Machine's phase", async () => (await machines())[3].status !== undefined);
    await sleep(3000);
    const phases = (await machines()).map(({ status }) => status.phase);
    expect(phases).to.deep.equal(["Running", "Running", "Running", "Provisioning"]);
    expect((await lab.ec2({ Action: "DescribeInstances" })).match(/<instanceId>/g)).to.have.length(3);
  });
});

const CONFIG_MAPS = "/etc/kubernetes/static-pod-resources/etcd-certs/configmaps";
const SCRIPTS = {
  "etcd-common-tools": "say() { echo NODE_NAME: $*; }\n",
  "cluster-backup.sh": `#!/bin/bash
source ${CONFIG_MAPS}/etcd-scripts/etcd.env
source ${CONFIG_MAPS}/etcd-scripts/etcd-common-tools
say uid $EUID at "\${NODE_NODE_ENVVAR_NAME_IP}"
`,
  "cluster-restore.sh": `#!/bin/bash\ncp ${CONFIG_MAPS}/restore-etcd-pod/pod.yaml /etc/kubernetes/manifests/trial.yaml\n`,
  "restore-pod.yaml": `apiVersion: v1
kind: Pod
metadata: { name: trial, namespace: openshift-etcd }
spec:
  hostNetwork: true
  volumes: [{ name: certs, hostPath: { path: /etc/kubernetes/static-pod-resources/etcd-certs } }]
  containers:
  - name: trial
    image: \${IMAGE}
    imagePullPolicy: Never
    command: [/bin/sh, -c, 'etcdctl --endpoints "https://\${NODE_NODE_ENVVAR_NAME_IP}:2379" member list -w json | jq ".members | length"; sleep 600']
    volumeMounts: [{ name: certs, mountPath: /etc/kubernetes/static-pod-certs }]
    env:
\${COMPUTED_ENV_VARS}
`,
};

describe("a 4.8 lab on real nodes with scripts of one's own", () => {
  const lab = new Lab();
  let folder: string;
  before(installNodePrograms);
  before(() => {
    folder = mkdtempSync(join(tmpdir(), "scripts-"));
    for (const [name, text] of Object.entries(SCRIPTS)) writeFileSync(join(folder, name), text);
    return lab.up(["--lab-scripts", folder]);
  });
  after(() => rmSync(folder, { recursive: true }));
  after(() => lab.down());

  it("runs them as root, filled in for each master", async () => {
    for (const master of await lab.masters()) {
      expect(await lab.on(master, "sudo cluster-backup.sh")).to.equal(`${master.name}: uid 0 at ${master.address}\n`);
    }
  });

  it("gives their pod an image and certificates that reach etcd", async () => {
    const [master] = await lab.masters();
    await lab.on(master!, "sudo cluster-restore.sh");
    const logs = ["kubectl", "--cache-dir=", "logs", "-n", "openshift-etcd", `trial-${master!.name}`];
    await until("the count of members", async () => (await lab.tool(logs).ended).stdout === "3\n");
  });

  it("has CSRs with the usages of that release", async () => {
    const usages = (await lab.items("csr")).map(({ spec }) => spec.usages.includes("key encipherment"));
    expect(usages).to.deep.equal(Array(6).fill(true));
  });

  it("resolves a Service's name from every host", async () => {
    const lookUp = `const r = new dns.Resolver(); r.setServers(["172.30.0.10"]); r.resolve4("kubernetes.default.svc.cluster.local", (_, a) => console.log(String(a)))`;
    for (const master of await lab.masters()) {
      await until(master.name, async () => (await lab.on(master, `node -e '${lookUp}'`)) === "172.30.0.1\n");
    }
  });
});
