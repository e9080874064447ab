import { expect } from "chai";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { ensurePrograms } from "../../lib/lab/programs.js";
import { labFolder } from "../../lib/lab/registry.js";
import { drill, expectNoSecrets, newFolder, quorumDrill } from "../support/cli.js";
import { Lab, useLab } from "../support/lab.js";

describe("lab up", () => {
  const lab = useLab();

  it("serves stock kubectl get and kubectl logs, and ssh through the bastion", async () => {
    await lab.expectWhole();
    const log = await lab.kubectl(
      "logs",
      "-n",
      "openshift-cluster-machine-approver",
      "deployment/machine-approver",
      "-c",
      "machine-approver-controller",
    );
    expect(log).to.include("starting the cmd");
    const [master] = await lab.masters();
    expect(await lab.on(master, "whoami; cat /etc/hostname")).to.equal(`core\n${master.name}\n`);
  });

  it("gives a host nothing to write outside its own folder", async () => {
    const [master] = await lab.masters();
    const own = ["etc", "var", "run", "tmp", "home", "usr/local/bin"].map((name) => `/${name}`);
    // A process's own entries in /proc, and the lab's own terminals, are no part of the machine.
    const pruned = [...own, "/proc/[0-9]*", "/dev/pts"].map((path) => `-path '${path}' -prune -o`).join(" ");
    const writable = await lab.on(master, `find / ${pruned} -writable -not -type l -print 2>/dev/null; true`);
    expect(writable.trim().split("\n")).to.have.members(
      ["null", "zero", "random", "urandom", "tty"].map((name) => `/dev/${name}`),
    );

    await lab.on(master, own.map((path) => `touch ${path}/probe`).join(" && "));
    for (const path of own) {
      expect(existsSync(join(labFolder(lab.name), "hosts", master.address, path, "probe")), path).to.equal(true);
    }
    const denied = await lab.tryOn(
      master,
      `touch /usr/probe /opt/lab/probe /probe /dev/null; echo x >/proc/sys/kernel/domainname`,
    );
    expect(denied.stderr.match(/Read-only file system/g)).to.have.length(5);
    expect(await lab.on(master, `ls -d ${homedir()} /sys /dev/watchdog* 2>/dev/null; ip route show default`)).to.equal(
      "",
    );
  });

  it("gathers a snapshot that is judged healthy and holds no secret", async () => {
    const folder = join(newFolder(), "snapshot");
    const gathered = await quorumDrill(["gather", folder, "--json"], lab.env);
    expect(JSON.parse(gathered.stdout).warnings).to.deep.equal([]);
    expectNoSecrets(folder);
    const forOtherReaders = [
      "version",
      "timestamp",
      "etcd_info/member_list.json",
      "namespaces/openshift-cluster-machine-approver/core/pods.yaml",
      "cluster-scoped-resources/apiextensions.k8s.io/customresourcedefinitions/machines.machine.openshift.io.yaml",
      "cluster-scoped-resources/config.openshift.io/clusterversions/version.yaml",
    ];
    for (const file of forOtherReaders) expect(existsSync(join(folder, file)), file).to.equal(true);

    const html = join(newFolder(), "report.html");
    const diagnosis = JSON.parse((await quorumDrill(["diagnose", folder, "--json", "--html", html])).stdout);
    expect(diagnosis).to.deep.include({
      verdict: "pass",
      counts: { nodes: 3, readyNodes: 3, machines: 3, csrs: 6, pendingCsrs: 0 },
    });
    expect(readFileSync(html, "utf8")).to.include("master-0");
    expect((await quorumDrill(["gather", folder], lab.env)).code).to.equal(2);
  });

  it("runs beside another lab, whose SSH settings do not pass for its own", async () => {
    const other = new Lab();
    try {
      await other.up(["--lab-platform", "gcp", "--lab-flavor", "openshift-4.20"]);
      const listed = JSON.parse((await quorumDrill(["lab", "list", "--json"])).stdout).labs;
      expect(listed.filter(({ state }) => state === "running").map(({ name }) => name)).to.include.members([
        lab.name,
        other.name,
      ]);

      const { KUBE_SSH_BASTION, KUBE_SSH_KEY_PATH } = other.env;
      const mixed = await drill(2, "", { ...lab.env, KUBE_SSH_BASTION, KUBE_SSH_KEY_PATH });
      expect(mixed.result.error.message).to.include("is not the Node");
      expect((await drill(2, "--kill ec2-stop", other.env)).result.error.message).to.include("needs AWS");
      expect((await drill(2, "--replace-names same", other.env)).result.error.message).to.include(
        "ControlPlaneMachineSet",
      );
      const { AWS_ENDPOINT_URL_EC2 } = other.env;
      expect((await drill(2, "--kill ec2-stop", { ...lab.env, AWS_ENDPOINT_URL_EC2 })).result.error.message).to.include(
        "unknown to EC2",
      );
      expect((await quorumDrill(["doctor"], other.env)).stdout).to.include("cannot expose a stale watch");
      expect((await quorumDrill(["lab", "up", "--name", other.name])).stderr).to.include("already a lab named");
    } finally {
      await other.down();
    }
    expect(existsSync(labFolder(other.name))).to.equal(false);
    expect((await quorumDrill(["lab", "env", "--name", other.name])).code).to.equal(2);
  });
});

describe("a lab that cannot start", () => {
  it("shows the end of the log of the part that failed", async () => {
    const { paths, prefix } = await ensurePrograms(process.env.QUORUM_DRILL_PROGRAMS);
    const folder = newFolder();
    mkdirSync(join(folder, "bin"));
    for (const name of ["lib", "libexec"]) symlinkSync(join(prefix, name), join(folder, name));
    for (const [name, path] of Object.entries(paths)) if (name !== "etcd") symlinkSync(path, join(folder, "bin", name));
    writeFileSync(join(folder, "bin/etcd"), "#!/bin/sh\necho 'this etcd has no disk'; exit 1\n", { mode: 0o755 });

    const { result } = await drill(3, ["--programs", folder, "--approver", "on-survivor"]);
    expect(result.error.message).to.match(/etcd on \S+ keeps exiting[^]*this etcd has no disk/);
    expect(result.runs).to.have.length(1);
  });

  it("shows why the user's own binary keeps exiting", async () => {
    const binary = join(newFolder(), "approver");
    writeFileSync(binary, '#!/bin/sh\necho "unknown flag: $3"; exit 2\n', { mode: 0o755 });
    const { result } = await drill(
      3,
      `--approver on-survivor --lab-bin machine-approver-controller=${binary} --lab-arg machine-approver-controller=--nope`,
    );
    expect(result.error.message).to.match(/machine-approver-controller on \S+ keeps exiting[^]*unknown flag: --nope/);
  });
});
