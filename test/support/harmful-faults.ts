// random-faults, with faults that a cluster does not survive: one for each of its checks.
import {
  createObject,
  defineFault,
  drill,
  expect,
  judgeRandomFaults,
  letTimePass,
  needs,
  pause,
  randomFaults,
  runScheduleUnderLoad,
} from "quorum-drill";

const DATA = "/var/lib/etcd/member";
const signal = (name: string) =>
  `for p in /proc/[0-9]*; do [ "$(cat $p/comm 2>/dev/null)" != etcd ] || kill -${name} \${p#/proc/}; done`;

async function onEach({ cluster }, hosts, script: string) {
  for (const host of hosts) {
    const { code, stderr } = await cluster.ssh.run(host, `sudo bash -ec '${script}'`, { timeoutMs: 30_000 });
    expect(code, stderr).to.equal(0);
  }
}

defineFault({
  name: "restore-snapshot",
  draw: () => ({}),
  async inject(run, { masters }) {
    await onEach(run, masters, signal("STOP"));
    await onEach(run, masters, `cp -a --sparse=always ${DATA} ${DATA}.snapshot`);
    await onEach(run, masters, signal("CONT"));
    await letTimePass(run.cluster, 4000);
    await onEach(run, masters, signal("STOP"));
    await onEach(run, masters, `rm -r ${DATA}; mv ${DATA}.snapshot ${DATA}`);
    await onEach(run, masters, signal("KILL"));
  },
});

defineFault({
  name: "rot",
  draw: () => ({}),
  async inject(run, { host }) {
    const metadata = { namespace: "default", name: "rotting" };
    await createObject(run.cluster, { apiVersion: "v1", kind: "ConfigMap", metadata, data: { a: "sound-value" } });
    await onEach(run, [host], `until grep -q sound-value ${DATA}/snap/db; do sleep 0.1; done`);
    await onEach(
      run,
      [host],
      `${signal("STOP")}; LC_ALL=C sed -i s/sound-value/sound-valuE/g ${DATA}/snap/db; ${signal("KILL")}`,
    );
  },
});

defineFault({
  name: "hang",
  draw: () => ({}),
  inject: async (run, { host }) => void (await pause(run, { host, process: "kube-apiserver" })),
});

defineFault({
  name: "evict",
  draw: () => ({}),
  async inject({ cluster }) {
    await cluster.kube.delete("/api/v1/namespaces/greeter/configmaps/greeter");
    await cluster.kube.delete("/api/v1/namespaces/greeter/pods");
  },
});

it(
  "loses no acknowledged write, and breaks no watch",
  drill(needs({ name: "harmful-faults", harm: "ruins etcd on", basedOn: randomFaults }), async (run) => {
    await runScheduleUnderLoad(run);
    const after = await run.step("gather the after snapshot", () => run.evidence.gather("after"));
    expect(run.verify(judgeRandomFaults(after))).to.hold();
  }),
);
