// The agent of an exploration's one host. It runs the control plane, and the user's pods only when it is told to.
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { readIfAllowed } from "../install/kernel.js";
import { Api } from "../shared/api.js";
import { SOCKETS, type HostOrders, type SocketName } from "../shared/explored.js";
import { run } from "../shared/ip.js";
import { serveJson } from "../shared/json-http.js";
import { Relay } from "../shared/relay.js";
import { API_CERTS, API_PORT, KUBE_CA, type HostConfig } from "../shared/spec.js";
import { ExploredPods } from "./explored-pods.js";
import { StaticPods } from "./static-pods.js";

type Orders = { [Name in keyof HostOrders]: () => HostOrders[Name] | Promise<HostOrders[Name]> };

const ETCD_SCRIPT = "/opt/lab/libexec/single-etcd";
/** In the order in which they are stopped. */
const CONTROL_PLANE = ["kube-controller-manager", "kube-apiserver", "etcd"];

const socket = (name: SocketName): string => join(SOCKETS, name);

export function serveExploration(host: HostConfig, onRestore: () => void): void {
  const read = (path: string): string => readFileSync(path, "utf8");
  const identity = { ca: read(KUBE_CA), cert: read(`${API_CERTS}/admin.crt`), key: read(`${API_CERTS}/admin.key`) };
  const pods = new ExploredPods(new Api({ host: "127.0.0.1", port: API_PORT, ...identity }), host);
  const controlPlane = new StaticPods(host, () => undefined, {
    takes: (address) => pods.isPinnedAddress(address),
    relay: new Relay(() => ({ path: socket("proxy") })),
  });
  controlPlane.resume();
  const kill = (name: string): Promise<void> | undefined =>
    controlPlane.pods
      .flatMap(({ containers }) => containers)
      .find(({ spec }) => spec.name === name)
      ?.kill();

  const orders: Orders = {
    place: () => pods.place(),
    start: () => pods.start(),
    kill: () => pods.kill(),
    remove: () => pods.remove(),
    pulse: () => ({ busy: isBusy(), exits: pods.exits }),
    log: () => pods.log(),
    backUp: () => run([ETCD_SCRIPT, "back-up"]),
    async restore() {
      controlPlane.pause();
      for (const name of CONTROL_PLANE) await kill(name);
      await run([ETCD_SCRIPT, "restore", host.nodeName, `https://${host.address}:2380`]);
      controlPlane.resume();
      onRestore();
    },
    restartControllerManager: () => kill("kube-controller-manager"),
  };
  mkdirSync(SOCKETS, { recursive: true });
  serveJson(socket("control"), orders);
  createServer(new Relay(() => ({ host: "127.0.0.1", port: API_PORT })).accept).listen(socket("api"));
  createServer(new Relay(() => ({ host: "127.0.0.1", port: 2379 })).accept).listen(socket("etcd"));
}

/** A thread that waits for a core is as busy as one that has it, so a loaded machine does not look idle. */
function isBusy(): boolean {
  const others = readdirSync("/proc").filter((name) => /^\d+$/.test(name) && Number(name) !== process.pid);
  return others.some((pid) =>
    threadsOf(pid).some((thread) => /\) [RD] [^)]*$/.test(String(readIfAllowed(`/proc/${pid}/task/${thread}/stat`)))),
  );
}

function threadsOf(pid: string): string[] {
  try {
    return readdirSync(`/proc/${pid}/task`);
  } catch {
    return []; // it has just ended
  }
}
