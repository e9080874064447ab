import { createServer } from "node:net";
import { createInterface } from "node:readline";
import type { Kubelet } from "./kubelet.js";

/** `ask_agent` in the host's `common.sh` has this number too. It is TCP because bash can open nothing else. */
const CONTROL_PORT = 10247;

/** Does for `systemctl` and `crictl` what systemd and the runtime would: one line in, `ok` or an error out. */
export function serveControl(kubelet: Kubelet): void {
  createServer((socket) => {
    socket.on("error", () => socket.destroy());
    createInterface({ input: socket }).once("line", (line) => {
      void obey(kubelet, line.split(" ")).then((problem) => socket.end(`${problem ?? "ok"}\n`));
    });
  }).listen(CONTROL_PORT, "127.0.0.1");
}

async function obey(kubelet: Kubelet, [order, graceSeconds, ...ids]: string[]): Promise<string | undefined> {
  if (order === "stop" || order === "restart") kubelet.stop();
  if (order === "start" || order === "restart") kubelet.start();
  if (order !== "stop-containers") return undefined;

  const containers = kubelet.pods.flatMap((pod) => pod.containers);
  const named = containers.filter((container) => ids.includes(container.id));
  await Promise.all(named.map((container) => container.interrupt(Number(graceSeconds))));
  const unknown = ids.find((id) => !containers.some((container) => container.hasHadId(id)));
  return unknown && `container "${unknown}" not found`;
}
