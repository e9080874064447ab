import "../distributions/index.js";
import { existsSync, readdirSync, statSync } from "node:fs";
import type { Kube } from "../access/kube.js";
import type { SshHost } from "../access/ssh.js";
import { sshVariableIn } from "../config/config.js";
import { readDeadlines } from "../config/deadlines.js";
import { findAuditLog } from "../engine/audit-log.js";
import { clusterTime } from "../engine/clock.js";
import type { Access } from "../engine/cluster.js";
import { openKube, openSsh, type Connection } from "../engine/connect.js";
import { viewEtcd } from "../engine/etcd.js";
import type { Facts } from "../engine/facts.js";
import { gatherAuditLog, gatherEtcdInfo } from "../engine/host-evidence.js";
import { sshHostOf, type EtcdHost } from "../engine/hosts.js";
import { gatherKubeletCertificates } from "../engine/kubelet-evidence.js";
import { describeNoProfile, profileNamed } from "../engine/profile.js";
import { readFacts } from "../engine/read-facts.js";
import { paths } from "../objects/paths.js";
import { isMasterNode, isReady } from "../objects/read.js";
import type { Node } from "../objects/types.js";
import { printable } from "../report/printable.js";
import { Gatherer } from "../snapshot/gather.js";
import { writeWhole } from "../snapshot/unfinished.js";
import { absolutePath } from "../support/absolute-path.js";
import { RefusedError } from "../support/errors.js";
import type { Command } from "./command.js";

export const gather: Command = async ({ args, settings, output, signal }) => {
  const folder = absolutePath(args[0] ?? "");
  if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0)) {
    throw new RefusedError(`${folder} is not an empty folder, and two snapshots must not mix`, "Name a new folder.");
  }
  const connection = { env: process.env, signal, deadlines: readDeadlines(settings) };
  const kube = (await openKube(connection)).with({ retryForMs: connection.deadlines.request });
  const facts = await readFacts(kube);
  const { name, version, approverImage } = facts;
  const target = { kind: "cluster", name, version, approver: approverImage } as const;
  output.progress.handle({ type: "target", target });

  const gatherer = new Gatherer(kube, folder, () => clusterTime(facts));
  await writeWhole(gatherer, async () => {
    await gatherer.gatherAll();
    await gatherer.attempt("etcd_info and the audit logs", () => gatherFromHosts(connection, kube, facts, gatherer));
  });
  const lines = [...gatherer.warnings.map((warning) => `warning: ${warning}`), `Wrote ${folder}`];
  output.text(`${lines.map(printable).join("\n")}\n`);
  output.document({ formatVersion: 1, target, folder, warnings: gatherer.warnings });
  return 0;
};

async function gatherFromHosts(connection: Connection, kube: Kube, facts: Facts, gatherer: Gatherer): Promise<void> {
  const { distribution } = facts;
  if (!sshVariableIn(connection.env)) throw new Error("they are read over SSH, and no KUBE_SSH_* variable is set");
  if (!distribution) throw new Error(describeNoProfile());
  const ssh = (await openSsh(connection, facts)).with({ retryForMs: 0 });
  const access = { ...connection, kube, ssh, report: () => undefined };
  const nodes = (await kube.list<Node>(paths.nodes)).items;
  const hosts = nodes.filter((node) => isMasterNode(node) && isReady(node)).map(sshHostOf);
  await Promise.all([
    gatherKubeletCertificates(access, nodes, gatherer),
    findWitness(access, hosts, distribution).then((witness) => witness && gatherEtcdInfo(access, witness, gatherer)),
    ...hosts.map(async (host) =>
      gatherAuditLog(access, { ...host, auditLog: await findAuditLog(kube, facts, host.name) }, gatherer),
    ),
  ]);
}

/** A member that answers. A snapshot describes one etcd cluster, so of two it takes one that is unwell. */
async function findWitness(access: Access, hosts: SshHost[], distribution: string): Promise<EtcdHost | undefined> {
  let witness: EtcdHost | undefined = hosts[0] && { ...hosts[0], etcd: { distribution, cluster: "main" } };
  for (const cluster of profileNamed(distribution).etcdClusters) {
    for (const host of hosts) {
      const candidate = { ...host, etcd: { distribution, cluster } };
      const { healthy = [], members = [] } = (await viewEtcd(access, candidate).catch(() => undefined)) ?? {};
      if (members.length === 0) continue;
      if (healthy.length < members.length) return candidate;
      witness = candidate;
      break;
    }
  }
  return witness;
}
