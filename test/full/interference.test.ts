import { expect } from "chai";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { quote } from "../../lib/support/shell.js";
import { BIN, newFolder, opsOf, quorumDrill, start, startDrill } from "../support/cli.js";
import { useLab, type LabMaster } from "../support/lab.js";
import { until } from "../support/loopback.js";
import { powerSwitch } from "../support/power-switch.js";

describe("a quorum restore that something interferes with", () => {
  const lab = useLab();
  const powerOn = (hosts: LabMaster[]) =>
    Promise.all(hosts.map(({ instanceId }) => lab.ec2({ Action: "StartInstances", "InstanceId.1": instanceId })));
  afterEach(() => lab.expectWhole());

  it("makes no restore, and loses nothing, when the victims are started during --outage", async () => {
    const [survivor, ...victims] = await lab.masters();
    const running = startDrill(`--survivor ${survivor.name} --rewind 0 --outage 20s`, lab.env);
    await running.when("quorum is lost", () => running.output.all.includes("are down"));
    await powerOn(victims);
    const write = ["kubectl", "--cache-dir=", "--request-timeout=2s", "create", "configmap", "written-late"];
    await until("a write", async () => /created|already exists/.test((await lab.tool(write).ended).all));
    const { result, journal } = await running.finishes(3);
    expect(result.error.message).to.include("the outage ended before the restore");
    expect(opsOf(journal)).not.to.include("restore");
    await lab.kubectl("get", "configmap", "written-late");
    expect(await lab.masters()).to.deep.equal([survivor, ...victims]);
  });

  it("names victims that are started once the restore has begun, and recover fences them", async () => {
    const [survivor, ...victims] = await lab.masters();
    const running = startDrill(`--survivor ${survivor.name} --on-failure keep`, lab.env);
    await running.reaches("restore");
    await powerOn(victims);
    const { result, folder } = await running.finishes(3);
    expect(result.error.message).to.match(new RegExp(`(${victims.map(({ name }) => name).join("|")}) came back`));
    const old = async () => (await lab.tryOn(victims[0], "sudo crictl ps --name kube-apiserver -q")).stdout !== "";
    await until("the old cluster to run", old);
    const { code, all } = await quorumDrill(["recover", folder], lab.env);
    expect(code, all).to.equal(0);
    expect(all).to.include("fenced");
  });

  it("restores although a liveness probe has ended the survivor's etcd during a slow kill", async () => {
    const [survivor] = await lab.masters();
    const marks = newFolder();
    const [off, go] = [join(marks, "off"), join(marks, "go")];
    const kill = powerSwitch().off;
    const slowly = `${quote(kill.pop())} && if ! mkdir ${marks}/first; then touch ${off}; until [ -e ${go} ]; do sleep 0.1; done; fi`;
    const running = startDrill(["--survivor", survivor.name, ...kill, slowly], lab.env);
    await running.when("both victims are off", () => existsSync(off));
    await lab.on(survivor, "sudo crictl stop $(sudo crictl ps -q --name '^etcd$')");
    writeFileSync(go, "");
    await running.finishes(0);
  });

  it("says how the cluster stands when its disk stays full, and recovers with another folder", async () => {
    const [full, spare] = [newFolder(), newFolder()];
    const script = `full=$1 spare=$2; shift 2
      mount -t tmpfs -o size=32m tmpfs "$full" || exit
      "$@" run --rewind 0 --outage 3s --artifacts "$full" & run=$!
      until [ "$(grep -sc '"op": "kill"' "$full/runs/1/journal.json")" = 2 ]; do kill -0 $run || exit; sleep 0.05; done
      while kill -0 $run 2>/dev/null; do cat /dev/zero >>"$full/filler" 2>/dev/null; sleep 0.1; done
      wait $run; echo "run: $?"
      "$@" recover "$full"; echo "recover: $?"
      "$@" recover "$full" --artifacts "$spare"; echo "recover elsewhere: $?"`;
    const inOwnMounts = ["unshare", "--user", "--map-root-user", "--mount", "bash", "-c", `exec 2>&1; ${script}`, "-"];
    const { all } = await start([...inOwnMounts, full, spare, process.execPath, BIN], lab.env).ended;
    expect(all).to.match(/ENOSPC[^]*cluster now +API down[^]*quorum-drill recover [^]*^run: 3$/m);
    expect(all).to.match(/^run: 3$[^]*--artifacts[^]*^recover: 3$[^]*^recover elsewhere: 0$/m);
    expect(all).not.to.match(/^\s+at /m);
  });
});

describe("victims whose services a person starts again", () => {
  const lab = useLab("--lab-flavor openshift-4.14 --lab-platform baremetal");
  afterEach(() => lab.expectWhole());

  async function startedAt(moment: (running: ReturnType<typeof startDrill>) => Promise<void>, flags: string) {
    const [survivor, ...victims] = await lab.masters();
    const running = startDrill(`--survivor ${survivor.name} --rewind 0 ${flags}`, lab.env);
    await moment(running);
    await Promise.all(victims.map((victim) => lab.on(victim, "sudo systemctl start kubelet.service")));
    return running.finishes(3);
  }

  it("end the drill with no restore during --outage", async () => {
    const lost = ({ when, output }) => when("quorum is lost", () => output.all.includes("are down"));
    const { result, journal } = await startedAt(lost, "--outage 8s");
    expect(result.error.message).to.include("the outage ended before the restore");
    expect(opsOf(journal)).not.to.include("set-aside");
  });

  it("are named once the restore has begun, and the run heals the cluster", async () => {
    const { result } = await startedAt(({ reaches }) => reaches("restore"), "");
    expect(result.error.message).to.include("came back after the restore had begun");
  });
});

describe("an isolated master whose nsenter fails", () => {
  const lab = useLab("--for isolated-master");

  it("is not called put back until its routes are seen to be gone", async () => {
    const running = startDrill("isolated-master", lab.env);
    await running.reaches("cut-pod-routes", "done");
    const { host } = running.journal().entries.find(({ op }) => op === "cut-pod-routes").args.pod;
    const mend = await lab.sabotage(host, "nsenter", '[[ $* != *" ip "* ]] && exec $real "$@"; exit 1');
    running.child.kill("SIGTERM");
    const { run, folder } = await running.finishes(143).finally(mend);
    expect(run.clusterState).to.include("not undone: cut-pod-routes");
    const { code, all } = await quorumDrill(["recover", folder], lab.env);
    expect(code, all).to.equal(0);
    await lab.expectWhole();
  });
});
