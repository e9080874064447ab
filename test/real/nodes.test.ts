import { expect } from "chai";
import { existsSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { IDLE_IMAGE } from "../../lib/lab/real/images.js";
import { findLab, labFolder } from "../../lib/lab/registry.js";
import { Authority } from "../../lib/lab/supervisor/pki.js";
import { quote } from "../../lib/support/shell.js";
import { startDrill } from "../support/cli.js";
import { installNodePrograms } from "../support/install.js";
import { useLab } from "../support/lab.js";
import { until } from "../support/loopback.js";
import { commandOf, descendantsOf, readProc } from "../support/processes.js";

const read = (path: string) => {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    return error.code;
  }
};
const below = (folder: string) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name));

/** What a kubelet, a runtime, a CNI plugin or kube-proxy changes on a host of its own. */
function machineState() {
  const isSetting = (path: string) => statSync(path).isFile() && statSync(path).mode & 0o200;
  const settings = below("/proc/sys").filter((path) => !/ns_last_pid|binfmt_misc/.test(path) && isSetting(path));
  return {
    sysctls: Object.fromEntries(settings.map((path) => [path, read(path)])),
    cgroups: below("/sys/fs/cgroup").filter((path) => /kube|k8s|containerd/.test(path)),
    modules: read("/proc/modules").match(/^\S+/gm),
    mounts: read("/proc/self/mountinfo"),
    devices: readdirSync("/sys/class/net"),
    routes: read("/proc/net/route"),
    files: ["/etc/kubernetes", "/etc/cni", "/var/lib/kubelet", "/var/lib/etcd", "/run/containerd"].filter(existsSync),
  };
}

const SERVER = `const { CERT: cert, KEY: key } = process.env;
http.createServer((_, response) => response.end(fs.readFileSync("/data/greeting"))).listen(8080);
https.createServer({ cert, key }, async (request, response) => {
  const { uid, name } = (await require("stream/consumers").json(request)).request;
  const answer = { uid, allowed: name !== "forbidden", status: { message: "not that name" } };
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response: answer }));
}).listen(8443);`;

describe("real nodes", () => {
  let untouched;
  before(installNodePrograms);
  before(() => (untouched = machineState()));
  const lab = useLab("--lab-flavor kubeadm");
  const image = { image: IDLE_IMAGE, imagePullPolicy: "Never" };
  const pod = (name: string, spec: object) =>
    lab.apply({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name, labels: { app: name } },
      spec: { tolerations: [{ operator: "Exists" }], ...spec },
    });
  const ready = (name: string) => lab.kubectl("wait", "--for=condition=Ready", "--timeout=120s", `pod/${name}`);
  let authority: Authority;

  it("start a pod that has runAsUser, a token, an init container and a readiness probe", async () => {
    authority = await Authority.create("webhook-ca");
    const { cert, key } = await authority.issue("server", { names: ["server.default.svc"] });
    const volumeMounts = [{ name: "data", mountPath: "/data" }];
    await pod("server", {
      securityContext: { runAsUser: 1000, runAsNonRoot: true, fsGroup: 2000 },
      volumes: [{ name: "data", emptyDir: {} }],
      initContainers: [{ name: "init", ...image, volumeMounts, command: ["sh", "-c", "echo hello >/data/greeting"] }],
      containers: [
        {
          name: "server",
          ...image,
          volumeMounts,
          command: ["node", "-e", SERVER],
          env: Object.entries({ CERT: cert, KEY: key }).map(([name, value]) => ({ name, value })),
          readinessProbe: { httpGet: { port: 8080 }, periodSeconds: 1 },
        },
      ],
    });
    await ready("server");
    const token = "/var/run/secrets/kubernetes.io/serviceaccount/token";
    expect(await lab.kubectl("exec", "server", "--", "sh", "-c", `test -s ${token} && cat /data/*`)).to.equal(
      "hello\n",
    );
  });

  it("reach a Service by its name from a pod on every node", async () => {
    const ports = [80, 443].map((port) => ({ name: `port-${port}`, port, targetPort: 8000 + port }));
    await lab.apply({
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "server" },
      spec: { selector: { app: "server" }, ports },
    });
    const ask = 'fetch("http://server").then((response) => response.text()).then(console.log)';
    const names = (await lab.masters()).map(({ name }) => name);
    await Promise.all(
      names.map(async (name) => {
        await pod(name, { nodeName: name, containers: [{ name: "client", ...image }] });
        await ready(name);
        const command = ["kubectl", "--cache-dir=", "exec", name, "--", "node", "-e", ask];
        await until(`an answer on ${name}`, async () => (await lab.tool(command).ended).stdout.includes("hello"));
      }),
    );
    expect(names).to.have.length(3);
  });

  it("keep their Services through a restart of kube-proxy", async () => {
    const [master] = await lab.masters();
    await lab.on(master, "sudo crictl stop $(sudo crictl ps -q --name kube-proxy)");
    const spec = { selector: { app: "server" }, ports: [{ port: 8080 }] };
    await lab.apply({ apiVersion: "v1", kind: "Service", metadata: { name: "later" }, spec });
    const answers = async (name: string, port: number) => {
      const address = await lab.kubectl("get", "service", name, "-o", "jsonpath={.spec.clusterIP}");
      return (await lab.tryOn(master, `timeout 2 bash -c '</dev/tcp/${address}/${port}'`)).code === 0;
    };
    await until("the new kube-proxy to write its rules", () => answers("later", 8080));
    expect(await answers("server", 80)).to.equal(true);
  });

  it("forward a port", async () => {
    const forwarding = lab.tool(["kubectl", "--cache-dir=", "port-forward", "--address=127.0.0.1", "server", ":8080"]);
    try {
      await forwarding.when("a port is open", () => forwarding.output.stdout.includes("->"));
      const response = await fetch(`http://${/127\S+/.exec(forwarding.output.stdout)[0]}`);
      expect(await response.text()).to.equal("hello\n");
    } finally {
      forwarding.child.kill();
    }
  });

  it("serve an admission webhook", async () => {
    const webhook = {
      name: "names.lab.invalid",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { service: { namespace: "default", name: "server" }, caBundle: btoa(authority.pair.cert) },
      rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["CREATE"] }],
    };
    await lab.apply({
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name: "names" },
      webhooks: [webhook],
    });
    const create = (name) => lab.tool(["kubectl", "--cache-dir=", "create", "cm", name, "--dry-run=server"]).ended;
    await until("a refusal", async () => (await create("forbidden")).stderr.includes("not that name"));
    expect((await create("allowed")).code).to.equal(0);
  });

  it("restart a container whose liveness probe fails", async () => {
    const livenessProbe = { exec: { command: ["false"] }, periodSeconds: 1, failureThreshold: 1 };
    await pod("unhealthy", { containers: [{ name: "unhealthy", ...image, livenessProbe }] });
    const count = "jsonpath={.status.containerStatuses[0].restartCount}";
    await until("a restart", async () => Number(await lab.kubectl("get", "pod", "unhealthy", "-o", count)) > 0);
    expect(await lab.kubectl("get", "events")).to.include("failed liveness probe");
  });

  it("run under an ordinary uid, outside the machine's network, and in the cgroups that they were started in", () => {
    const parts = descendantsOf(findLab(lab.name).keeper.pid).filter((pid) =>
      /^(kubelet|containerd|kube-proxy|etcd)/.test(commandOf(pid) ?? ""),
    );
    expect(parts.map(commandOf)).to.include.members(["kubelet", "containerd", "kube-proxy", "etcd"]);
    for (const pid of parts) {
      const status = readProc(pid, "status");
      if (status === "") continue; // it was the shim of a container that has just ended
      expect(status, commandOf(pid)).to.match(/^Uid:(\s+[1-9]\d*){4}$/m);
      expect(readProc(pid, "cgroup")).to.equal(readProc(process.pid, "cgroup"));
      // A firewall belongs to a network namespace, and only the user namespace that owns that can change it.
      for (const kind of ["net", "user", "mnt"]) {
        expect(readlinkSync(`/proc/${pid}/ns/${kind}`)).not.to.equal(readlinkSync(`/proc/self/ns/${kind}`));
      }
    }
  });

  it("give a host's root nothing to write outside its own folder", async () => {
    const [master] = await lab.masters();
    const own = ["/etc", "/var", "/run", "/tmp", "/home", "/usr/local/bin", "/dev/shm", "/dev/pts", "/proc/sys/net"];
    const pruned = [...own, "/proc/[0-9]*"].map((path) => `-path '${path}' -prune -o`).join(" ");
    const writable = await lab.on(master, `sudo find / ${pruned} -writable -not -type l -print 2>/dev/null; true`);
    expect(writable.trim().split("\n")).to.have.members(
      ["null", "zero", "full", "random", "urandom", "tty"].map((name) => `/dev/${name}`),
    );
    // The programs keep their paths, which may be under the home folder.
    const programs = (await installNodePrograms()).roots.map((path) => `-path ${quote(path)} -prune -o`).join(" ");
    const look = `sudo find ${quote(homedir())} /dev/watchdog* /dev/kmsg ${programs} -not -type d -print`;
    expect((await lab.tryOn(master, look)).stdout).to.equal("");

    // A host owns its mounts, so only the uid stands between it and the machine's settings.
    const probe = "mount -n -o remount,bind,rw /proc/sys && find /proc/sys/vm /proc/sys/kernel/panic -type f -writable";
    expect(await lab.on(master, `sudo unshare --mount sh -c ${quote(probe)}`)).to.equal("");
  });

  it("have changed nothing of the machine", () => {
    expect(machineState()).to.deep.equal(untouched);
  });
});

describe("a lab with real nodes whose run is killed", () => {
  before(installNodePrograms);

  it("leaves no process, mount or file", async () => {
    const untouched = machineState();
    const running = startDrill("--lab-flavor kubeadm");
    await running.when("the target is named", () => running.output.all.includes("\n"));
    const folder = labFolder(/lab-(run-\w+)/.exec(running.output.all)[1]);
    await running.when("etcd runs", () => existsSync(join(folder, "hosts/10.0.130.10/var/lib/etcd/member")));
    const members = descendantsOf(running.child.pid);
    expect(members.map(commandOf)).to.include.members(["etcd", "kubelet", "containerd"]);

    running.child.kill("SIGKILL");
    await until("the lab to vanish", () => !existsSync(folder) && members.every((pid) => commandOf(pid) === undefined));
    expect(machineState()).to.deep.equal(untouched);
  });
});
