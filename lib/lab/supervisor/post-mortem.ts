import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BOOTED_FLAG, unitLogOf } from "../real/paths.js";
import { POD_LOGS } from "../shared/spec.js";
import type { Host } from "./host.js";

const TAIL_LINES = 15;
const CRASH_LOOP_STARTS = 4;
/** On a real node, a container that has been started again this often will not come up. */
const CRASH_LOOP_RESTARTS = 10;

export function tailOf(file: string): string {
  const lines = existsSync(file) ? readFileSync(file, "utf8").trimEnd().split("\n").slice(-TAIL_LINES) : [];
  return lines.map((line) => `  ${line.slice(0, 400)}`).join("\n");
}

/** Each container of a host, with the folder that has a log for each of its starts. */
function containersOf(host: Host): { name: string; folder: string }[] {
  return host.list(POD_LOGS).flatMap((pod) => {
    return host.list(join(POD_LOGS, pod)).map((name) => ({ name, folder: join(POD_LOGS, pod, name) }));
  });
}

/** On a simulated node, oldest first. */
const logsIn = (host: Host, folder: string): string[] =>
  host.list(folder).map((_, attempt) => host.path(join(folder, `${attempt}.log`)));

export function logTail(host: Host, container?: string): string {
  const folder = containersOf(host).find(({ name }) => name === container)?.folder;
  const file = folder === undefined ? undefined : logsIn(host, folder).at(-1);
  const part = file ? `${container} on ${host.name}` : host.name;
  return `The log of ${part} ends:\n${tailOf(file ?? host.path("console.log"))}`;
}

/** Names a part that has failed for good, with the end of its log. */
export function findBrokenPart(hosts: Host[]): string | undefined {
  for (const host of hosts) {
    if (!host.running) return `${host.name} went down while it booted. ${logTail(host)}`;
    // etcd first: the others crash because it did.
    const containers = containersOf(host).map(({ name, folder }) => ({ name, logs: logsIn(host, folder) }));
    const looping = containers.filter(({ logs }) => logs.length >= CRASH_LOOP_STARTS);
    const { name, logs = [] } = looping.find((container) => container.name === "etcd") ?? looping[0] ?? {};
    if (name) return `${name} on ${host.name} keeps exiting. Its log ends:\n${tailOf(logs.at(-2) ?? "")}`;
  }
  return undefined;
}

/** Names a real host that is down or a container that keeps exiting, with the end of its log. */
export function findBrokenRealPart(hosts: Host[]): string | undefined {
  for (const host of hosts) {
    if (!host.running)
      return `${host.name} went down while it booted. Its log ends:\n${tailOf(host.path("console.log"))}`;
    for (const { name, folder } of containersOf(host)) {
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
