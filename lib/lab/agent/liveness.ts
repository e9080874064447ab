import { existsSync } from "node:fs";
import { ControlLoop } from "../shared/control-loop.js";
import { accepts } from "../shared/relay.js";
import { API_READY_FLAG, KUBELET_STOPPED_FLAG } from "../shared/spec.js";
import type { Container } from "./container.js";

/** By now its etcd client retries so seldom that a new process is quicker. */
const UNREADY_MS = 8000;

/** The liveness probe of an API server: one that was ready, and has long been without its etcd, restarts when that is back. */
export function keepAlive(etcdPorts: number[], apiServer: () => Container | undefined): void {
  let readyAtMs: number | undefined;
  new ControlLoop("liveness", 500, async () => {
    if (existsSync(API_READY_FLAG)) readyAtMs = Date.now();
    if (existsSync(KUBELET_STOPPED_FLAG)) return;
    if (readyAtMs === undefined || Date.now() - readyAtMs < UNREADY_MS) return;
    if ((await Promise.all(etcdPorts.map((port) => accepts({ host: "127.0.0.1", port })))).includes(false)) return;
    readyAtMs = undefined;
    await apiServer()?.interrupt(0);
  }).start();
}
