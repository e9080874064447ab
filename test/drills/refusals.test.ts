import { expect } from "chai";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { drill, newFolder, quorumDrill, type Env } from "../support/cli.js";
import { useLab } from "../support/lab.js";
import { freePort, until } from "../support/loopback.js";
import { TcpProxy } from "../support/tcp-proxy.js";

describe("preflight", () => {
  const lab = useLab();
  let untouched: string[];
  before(async () => (untouched = await lab.fingerprint()));

  async function refused(flags: string | string[], env: Env, cause: RegExp) {
    const { result, journal } = await drill(2, flags, { ...lab.env, ...env });
    expect(result.verdict).to.equal("unknown");
    expect(`${result.error.message} ${result.error.remedy}`).to.match(cause);
    expect(journal).to.equal(undefined);
  }

  const cases: Record<string, () => [string | string[], Env, RegExp]> = {
    "no consent": () => ["", { QUORUM_DRILL_CONFIRM: "" }, /no consent.*--confirm lab-test/],
    "another cluster's consent": () => ["--confirm production", {}, /production is consent for another cluster/],
    "a bastion with no host": () => ["", { KUBE_SSH_BASTION: ":22" }, /KUBE_SSH_BASTION.*has no host/],
    "a missing key": () => ["", { KUBE_SSH_KEY_PATH: "/no/such/key" }, /KUBE_SSH_KEY_PATH.*does not exist/],
    "a public key": () => ["", { KUBE_SSH_KEY_PATH: `${lab.env.KUBE_SSH_KEY_PATH}.pub` }, /holds a public key/],
    "a wrong user": () => ["", { KUBE_SSH_USER: "ubuntu" }, /ubuntu[^]*KUBE_SSH_USER/],
    "an unknown survivor": () => [
      "--survivor master-9",
      {},
      /master-9 is not a master.*ip-10-0-130-10.*ip-10-0-130-12/,
    ],
    "an empty survivor": () => [["--survivor", ""], {}, /--survivor is empty/],
    "a timeout too short for cloud deadlines": () => [
      "--timeout 15m --deadlines cloud",
      {},
      /--timeout 15m.*needs 1h15m/,
    ],
    "a suite whose component is missing": () => ["late-node", {}, /no cloud controller manager/],
    "a restore that the host does not offer": () => ["--restore quorum", {}, /--restore quorum is not offered/],
  };
  for (const [name, input] of Object.entries(cases)) it(`refuses ${name}`, () => refused(...input()));

  it("refuses a bastion that accepts and closes", async () => {
    const proxy = await TcpProxy.start(1);
    proxy.mode = "hang-up";
    await refused("", { KUBE_SSH_BASTION: `127.0.0.1:${proxy.port}` }, /KUBE_SSH_BASTION/).finally(() => proxy.stop());
  });

  it("refuses a token, which would not outlive the restore", async () => {
    const config = JSON.parse(readFileSync(lab.env.KUBECONFIG, "utf8"));
    config.users[0].user = { token: (await lab.kubectl("create", "token", "default")).trim() };
    await lab.kubectl(
      "create",
      "clusterrolebinding",
      "token-admin",
      "--clusterrole=cluster-admin",
      "--serviceaccount=default:default",
    );
    const KUBECONFIG = join(newFolder(), "config");
    writeFileSync(KUBECONFIG, JSON.stringify(config));
    await refused("", { KUBECONFIG }, /token credential.*client certificate/);
  });

  it("spares a master that is the bastion, and refuses to kill it", async () => {
    const [first, , last] = await lab.masters();
    const port = await freePort();
    const tunnel = lab.tool([...lab.sshTo(), "-v", "-N", "-L", `127.0.0.1:${port}:${last.address}:22`]);
    try {
      await until("the tunnel", () => tunnel.output.all.includes("Entering interactive session"));
      const env = { KUBE_SSH_BASTION: `127.0.0.1:${port}` };
      await refused(`--survivor ${first.name}`, env, new RegExp(`KUBE_SSH_BASTION runs on ${last.name}`));
      for (const seed of ["1", "2"]) {
        const { stdout } = await quorumDrill(["run", "--dry-run", "--json", "--seed", seed], { ...lab.env, ...env });
        expect(JSON.parse(stdout).runs[0].plan.survivor).to.equal(last.name);
      }
    } finally {
      tunnel.child.kill();
    }
  });

  it("refuses a host without sudo, or without the scripts", async () => {
    const [master] = await lab.masters();
    const mend = await lab.sabotage(master, "sudo", "exit 1");
    await refused("", {}, /cannot use sudo/).finally(mend);
    await lab.on(master, "chmod -x /usr/local/bin/cluster-restore.sh");
    await refused(`--survivor ${master.name}`, {}, /has no cluster-restore.sh/);
    await lab.on(master, "chmod +x /usr/local/bin/cluster-restore.sh");
  });

  it("passes doctor without consent, and prints every command in a dry run", async () => {
    const doctor = await quorumDrill(["doctor", "--kill", "ec2-terminate"], { ...lab.env, QUORUM_DRILL_CONFIRM: "" });
    expect(doctor.code, doctor.all).to.equal(0);
    expect(doctor.stdout).to.match(/can expose a stale watch[^]*give --confirm lab-test/);
    const { code, stdout } = await quorumDrill(["run", "--dry-run"], lab.env);
    expect(code).to.equal(0);
    expect(stdout).to.match(
      /survivor {2}ip-[^]*victims {3}ip-[^]*cluster-backup.sh[^]*poweroff[^]*poweroff[^]*cluster-restore.sh[^]*master-4/,
    );
  });

  it("has changed nothing in all of that", async () => {
    expect(await lab.fingerprint()).to.deep.equal(untouched);
  });

  it("points to the cluster's own bastion when the one given is unusable", async () => {
    await lab.kubectl("create", "service", "loadbalancer", "ssh-bastion", "--tcp=22");
    const status = JSON.stringify({ status: { loadBalancer: { ingress: [{ hostname: "bastion.example" }] } } });
    await lab.kubectl("patch", "service", "ssh-bastion", "--subresource=status", "--type=merge", "-p", status);
    await refused("", { KUBE_SSH_BASTION: ":22" }, /try KUBE_SSH_BASTION=bastion.example:22/);
  });

  it("refuses a cluster that is unhealthy, unless --settle gives it time", async () => {
    const [master] = await lab.masters();
    await lab.kubectl("cordon", master.name);
    await refused("", {}, /is cordoned/);
    const doctor = quorumDrill(["doctor", "--settle", "2m"], lab.env);
    await refused("--settle 1s", {}, /is cordoned/);
    await lab.kubectl("uncordon", master.name);
    expect((await doctor).code).to.equal(0);
  });

  it("refuses a cluster with a master already down, and names it while etcd elects another leader", async () => {
    const leader = await lab.etcdLeader();
    await lab.ec2({ Action: "StopInstances", "InstanceId.1": leader.instanceId, SkipOsShutdown: "true" });
    await refused("", {}, new RegExp(`${leader.name} is (down|not Ready)`));
  });
});
