import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { POD_LOGS } from "../shared/spec.js";
import type { Host } from "./host.js";

const TAIL_LINES = 15;
const CRASH_LOOP_STARTS = 4;

export function tailOf(file: string): string {
  const lines = existsSync(file) ? readFileSync(file, "utf8").trimEnd().split("\n").slice(-TAIL_LINES) : [];
  return lines.map((line) => `  ${line.slice(0, 400)}`).join("\n");
}

/** Each container of a host, with the logs of its starts, oldest first. */
function containersOf(host: Host): { name: string; logs: string[] }[] {
  const entries = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);
  return entries(host.path(POD_LOGS)).flatMap((pod) => {
    const podFolder = join(host.path(POD_LOGS), pod);
    return entries(podFolder).map((name) => ({
      name,
      logs: entries(join(podFolder, name)).map((_, attempt) => join(podFolder, name, `${attempt}.log`)),
    }));
  });
}

export function logTail(host: Host, container?: string): string {
  const file = containersOf(host)
    .find(({ name }) => name === container)
    ?.logs.at(-1);
  const part = file ? `${container} on ${host.name}` : host.name;
  return `The log of ${part} ends:\n${tailOf(file ?? host.path("console.log"))}`;
}

/** Names a part that has failed for good, with the end of its log. */
export function findBrokenPart(hosts: Host[]): string | undefined {
  for (const host of hosts) {
    if (!host.running) return `${host.name} went down while it booted. ${logTail(host)}`;
    // etcd first: the others crash because it did.
    const looping = containersOf(host).filter(({ logs }) => logs.length >= CRASH_LOOP_STARTS);
    const { name, logs = [] } = looping.find((container) => container.name === "etcd") ?? looping[0] ?? {};
    if (name) return `${name} on ${host.name} keeps exiting. Its log ends:\n${tailOf(logs.at(-2) ?? "")}`;
  }
  return undefined;
}
