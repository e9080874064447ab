import { existsSync, readdirSync, statSync } from "node:fs";
import type { Kube } from "../access/kube.js";
import { openKube, openSsh, type Connection } from "../cluster/connect.js";
import { readFacts } from "../cluster/facts.js";
import { gatherAuditLog, gatherEtcdInfo } from "../cluster/host-evidence.js";
import { sshHostOf } from "../cluster/masters.js";
import { absolutePath } from "../config/config.js";
import { DEADLINES } from "../config/deadlines.js";
import { paths } from "../objects/paths.js";
import { isMasterNode, isReady } from "../objects/read.js";
import type { Node } from "../objects/types.js";
import { printable } from "../report/printable.js";
import { Gatherer } from "../snapshot/gather.js";
import { RefusedError } from "../support/errors.js";
import type { Command } from "./command.js";

export const gather: Command = async ({ args, settings, output, signal }) => {
  const folder = absolutePath(args[0] ?? "");
  if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0)) {
    throw new RefusedError(`${folder} is not an empty folder, and two snapshots must not mix`, "Name a new folder.");
  }
  const connection = {
    env: process.env,
    signal,
    deadlines: DEADLINES[settings.choice("deadlines", ["cloud", "lab"]) ?? "cloud"],
  };
  const kube = (await openKube(connection)).with({ retryForMs: connection.deadlines.request });
  const { name, version, platform, approverImage } = await readFacts(kube);
  const target = { kind: "cluster", name, version, approver: approverImage } as const;
  output.progress.handle({ type: "target", target });

  const gatherer = new Gatherer(kube, folder);
  await gatherer.gatherAll();
  await gatherer.attempt("etcd_info and the audit logs", () => gatherFromHosts(connection, kube, platform, gatherer));
  const lines = [...gatherer.warnings.map((warning) => `warning: ${warning}`), `Wrote ${folder}`];
  output.text(`${lines.map(printable).join("\n")}\n`);
  output.document({ formatVersion: 1, target, folder, warnings: gatherer.warnings });
  return 0;
};

async function gatherFromHosts(
  connection: Connection,
  kube: Kube,
  platform: string,
  gatherer: Gatherer,
): Promise<void> {
  if (!Object.entries(connection.env).some(([name, value]) => name.startsWith("KUBE_SSH_") && value?.trim())) {
    throw new Error("they are read over SSH, and no KUBE_SSH_* variable is set");
  }
  const ssh = (await openSsh(connection, platform)).with({ retryForMs: 0 });
  const access = { ...connection, kube, ssh, report: () => undefined };
  const hosts = (await kube.list<Node>(paths.nodes)).items
    .filter((node) => isMasterNode(node) && isReady(node))
    .map(sshHostOf);
  await Promise.all([
    ...hosts.slice(0, 1).map((host) => gatherEtcdInfo(access, host, gatherer)),
    ...hosts.map((host) => gatherAuditLog(access, host, gatherer)),
  ]);
}
