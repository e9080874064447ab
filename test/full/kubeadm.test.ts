import { expect } from "chai";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ensurePrograms } from "../../lib/lab/programs.js";
import { quote } from "../../lib/support/shell.js";
import { drill, newFolder, quorumDrill } from "../support/cli.js";
import { useLab, type LabMaster } from "../support/lab.js";
import { until } from "../support/loopback.js";

const PHASES = [...["ca", "server", "peer", "healthcheck-client"].map((name) => `certs etcd-${name}`), "etcd local"];

const configOf = ({ name, address }: LabMaster) =>
  [
    {
      kind: "InitConfiguration",
      localAPIEndpoint: { advertiseAddress: address },
      nodeRegistration: { name, criSocket: "unix:///run/none.sock" },
    },
    // The tag makes kubeadm choose flags that the lab's etcd knows.
    { kind: "ClusterConfiguration", kubernetesVersion: "v1.34.0", etcd: { local: { imageTag: "3.4.16-0" } } },
  ]
    .map((document) => JSON.stringify({ apiVersion: "kubeadm.k8s.io/v1beta4", ...document }))
    .join("\n---\n");

describe("a host whose etcd the real kubeadm has set up", () => {
  let kubeadm: string;
  let host: LabMaster;

  before(async function () {
    kubeadm = join((await ensurePrograms(process.env.QUORUM_DRILL_PROGRAMS)).prefix, "bin/kubeadm");
    if (existsSync(kubeadm)) return;
    console.log("    skipped: the lab's programs have no kubeadm");
    this.skip();
  });
  const lab = useLab("--for late-node");

  before(async () => {
    const masters = (await lab.masters()).map(({ name }) => name);
    const worker = (await lab.items("nodes")).find(({ metadata }) => !masters.includes(metadata.name));
    await lab.kubectl("label", "node", worker.metadata.name, "node-role.kubernetes.io/control-plane=");
    host = (await lab.masters()).find(({ name }) => name === worker.metadata.name)!;

    // It writes to /etc/kubernetes, so it runs in the lab's host and never here.
    const script = [
      `cat >/tmp/kubeadm && chmod +x /tmp/kubeadm && echo ${quote(configOf(host))} >/tmp/config`,
      ...PHASES.map((phase) => `/tmp/kubeadm init phase ${phase} --config /tmp/config`),
    ].join(" && ");
    const { code, all } = await lab.tool(["bash", "-c", '"$@" <"$0"', kubeadm, ...lab.sshTo(host.address), script])
      .ended;
    expect(code, all).to.equal(0);
    await until("its etcd", async () => (await lab.tryOn(host, "exec 3</dev/tcp/127.0.0.1/2379")).code === 0);
    await until("its mirror pod", async () => (await lab.items("pods", "-n", "kube-system")).length > 0);
    await lab.kubectl("delete", "clusterversion", "version");
  });

  it("has its member read by gather", async () => {
    const folder = newFolder();
    const { code, all } = await quorumDrill(["gather", folder], lab.env);
    expect(code, all).to.equal(0);
    expect(all).not.to.include("etcd_info");
    const read = (name: string) => JSON.parse(readFileSync(join(folder, `etcd_info/${name}.json`), "utf8"));
    expect(read("member_list").members.map(({ name }) => name)).to.deep.equal([host.name]);
    expect(read("endpoint_health").map(({ health }) => health)).to.deep.equal([true]);
    expect(read("endpoint_hashkv")).to.have.length(1);
  });

  it("is refused by etcd-member-loss", async () => {
    const { result, journal } = await drill(2, "etcd-member-loss", lab.env);
    expect(result.error.message).to.include("on kubeadm a member with an empty volume can found a second cluster");
    expect(journal).to.equal(undefined);
  });
});
