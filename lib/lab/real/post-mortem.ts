import { join } from "node:path";
import { POD_LOGS } from "../shared/spec.js";
import type { Host } from "../supervisor/host.js";
import { tailOf } from "../supervisor/post-mortem.js";
import { BOOTED_FLAG, unitLogOf } from "./paths.js";

/** A container that has been started again this often will not come up. */
const CRASH_LOOP_RESTARTS = 10;

/** Names a real host that is down or a container that keeps exiting, with the end of its log. */
export function findBrokenRealPart(hosts: Host[]): string | undefined {
  for (const host of hosts) {
    if (!host.running)
      return `${host.name} went down while it booted. Its log ends:\n${tailOf(host.path("console.log"))}`;
    const folders = host.list(POD_LOGS).flatMap((pod) => {
      return host.list(join(POD_LOGS, pod)).map((name) => ({ name, folder: join(POD_LOGS, pod, name) }));
    });
    for (const { name, folder } of folders) {
      const restarts = Math.max(...host.list(folder).map((file) => parseInt(file)));
      if (restarts < CRASH_LOOP_RESTARTS) continue;
      const tail = tailOf(host.path(join(folder, `${restarts - 1}.log`)));
      if (tail.trim()) return `${name} on ${host.name} keeps exiting. Its log ends:\n${tail}`;
      // It never ran, so only the kubelet knows why.
      const reason = host.read(unitLogOf("kubelet"))?.match(new RegExp(`container ${name} start failed.*`, "g"));
      return `${name} on ${host.name} does not start: ${reason?.at(-1) ?? "it exits with no output"}`;
    }
  }
  return undefined;
}

export function nodeLogTail(host: Host): string {
  const unit = host.has(BOOTED_FLAG) ? "kubelet" : "containerd";
  return `The log of ${unit} on ${host.name} ends:\n${tailOf(host.path(unitLogOf(unit)))}`;
}
