// A small cluster as plain objects, which a test damages and then reads back through real files.

import "reflect-metadata";
import { Pkcs10CertificateRequestGenerator, SubjectAlternativeNameExtension } from "@peculiar/x509";
import { dump } from "js-yaml";
import { randomUUID } from "node:crypto";
import {
  APPROVER,
  BOOTSTRAPPER,
  CLIENT_SIGNER,
  MASTER_NODE_LABEL,
  SERVING_SIGNER,
} from "../../../lib/objects/names.js";
import type { Csr, KubeObject, Machine, Metadata, Node, Pod } from "../../../lib/objects/types.js";
import type { DrillRecord } from "../../../lib/snapshot/drill-record.js";
import type { Snapshot } from "../../../lib/snapshot/snapshot.js";
import { read } from "../snapshot/files.js";

const START_MS = Date.parse("2025-03-01T12:00:00Z");
const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const keys = await crypto.subtle.generateKey(ALGORITHM, false, ["sign", "verify"]);

/** Times in tests are seconds since the cluster was made. */
export const at = (seconds: number): string => new Date(START_MS + seconds * 1000).toISOString();
export const stamp = (seconds: number): string => at(Math.floor(seconds)).replace(".000", "");
export const nodeName = (host: number): string => `ip-10-0-0-${host}.ec2.internal`;

export const POD = "machine-approver-7c7c46876b-wdrvv";
export const LOGS = `namespaces/${APPROVER.namespace}/pods/${POD}/${APPROVER.container}/${APPROVER.container}/logs`;
export const AUDIT_LOG = "audit_logs/kube-apiserver/master-0-audit.log";
export const NODES = "cluster-scoped-resources/core/nodes";
export const MACHINES = "namespaces/openshift-machine-api/machine.openshift.io/machines";
const CSRS = "cluster-scoped-resources/certificates.k8s.io/certificatesigningrequests";

export type Names = { type: "dns" | "ip" | "email"; value: string }[];

export async function certificateRequest(subject: string, names: Names = []): Promise<string> {
  const extensions = names.length > 0 ? [new SubjectAlternativeNameExtension(names)] : [];
  const request = await Pkcs10CertificateRequestGenerator.create({
    name: subject,
    keys,
    signingAlgorithm: ALGORITHM,
    extensions,
  });
  return Buffer.from(request.toString("pem")).toString("base64");
}

export interface Written {
  time: number;
  revision?: number;
}

export interface Request {
  time: number;
  query: string;
  resource?: "machines" | "nodes" | "certificatesigningrequests";
  path?: string;
  user?: string;
  pod?: string;
  address?: string;
  code?: number;
  ended?: number;
}

const PATHS = {
  machines: "/apis/machine.openshift.io/v1beta1/machines",
  nodes: "/api/v1/nodes",
  certificatesigningrequests: "/apis/certificates.k8s.io/v1/certificatesigningrequests",
};

export class Cluster {
  now = 3600;
  nodes: Node[] = [];
  machines: Machine[] = [];
  csrs: Csr[] = [];
  approver: Pod = {
    metadata: { ...this.metadata(POD, { time: 0 }), namespace: APPROVER.namespace },
    spec: { nodeName: nodeName(0) },
    status: {
      phase: "Running",
      containerStatuses: [{ name: APPROVER.container, state: { running: { startedAt: stamp(0) } } }],
    },
  };
  logLines: string[] = [];
  auditLines: string[] = [];
  drill: DrillRecord | undefined;
  /** Further files: objects are written as JSON, which is YAML too. */
  extra: Record<string, object | string> = {};

  /** Three masters that joined at the start, below revision 200. */
  static async healthy(): Promise<Cluster> {
    const cluster = new Cluster();
    cluster.log(0, "starting the cmd");
    for (const host of [0, 1, 2]) await cluster.join(host, { time: 10 + host, revision: 110 + host });
    return cluster;
  }

  metadata(name: string, { time, revision = Math.floor(100 + time) }: Written): Metadata {
    return { name, uid: randomUUID(), resourceVersion: String(revision), creationTimestamp: stamp(time) };
  }

  addMachine(host: number, written: Written): Machine & { status: object } {
    const addresses = [
      { type: "InternalIP", address: `10.0.0.${host}` },
      { type: "InternalDNS", address: nodeName(host) },
    ];
    const machine = {
      metadata: { ...this.metadata(`master-${host}`, written), namespace: "openshift-machine-api" },
      spec: {},
      status: { phase: "Provisioned", addresses, lastUpdated: stamp(written.time) },
    };
    this.machines.push(machine);
    return machine;
  }

  addNode(host: number, written: Written, machine?: Machine): Node {
    const since = stamp(written.time);
    const node: Node = {
      metadata: { ...this.metadata(nodeName(host), written), labels: { [MASTER_NODE_LABEL]: "" } },
      spec: {},
      status: {
        addresses: [{ type: "InternalIP", address: `10.0.0.${host}` }],
        conditions: [{ type: "Ready", status: "True", lastHeartbeatTime: since, lastTransitionTime: since }],
        nodeInfo: {},
      },
    };
    this.nodes.push(node);
    if (machine) {
      const nodeRef = { name: nodeName(host), uid: node.metadata.uid };
      machine.status = { ...machine.status, phase: "Running", nodeRef, lastUpdated: since };
      node.metadata.annotations = { "machine.openshift.io/machine": `openshift-machine-api/${machine.metadata.name}` };
    }
    return node;
  }

  async addCsr(
    name: string,
    type: "client" | "serving",
    host: number,
    options: Written & { node?: string; names?: Names; approvedBy?: string },
  ): Promise<Csr> {
    const { node = nodeName(host), approvedBy } = options;
    const own: Names = [
      { type: "dns", value: node },
      { type: "ip", value: `10.0.0.${host}` },
    ];
    const names = type === "serving" ? (options.names ?? own) : [];
    const approval = { type: "Approved", status: "True", reason: approvedBy, lastUpdateTime: stamp(options.time) };
    const csr: Csr = {
      metadata: this.metadata(name, options),
      spec: {
        request: await certificateRequest(`O=system:nodes, CN=system:node:${node}`, names),
        signerName: type === "client" ? CLIENT_SIGNER : SERVING_SIGNER,
        username: type === "client" ? BOOTSTRAPPER : `system:node:${node}`,
      },
      status: approvedBy ? { certificate: "Y2VydA==", conditions: [approval] } : {},
    };
    this.csrs.push(csr);
    return csr;
  }

  /** Takes a host all the way in, with a new Machine unless one is given. */
  async join(host: number, written: Written, machine: Machine = this.addMachine(host, written)): Promise<Node> {
    for (const type of ["client", "serving"] as const) {
      const name = `csr-${type}-${host}-${Math.floor(written.time)}`;
      await this.addCsr(name, type, host, { ...written, approvedBy: APPROVER.approvalReason });
    }
    return this.addNode(host, written, machine);
  }

  remove(host: number): void {
    this.nodes = this.nodes.filter(({ metadata }) => metadata.name !== nodeName(host));
    this.machines = this.machines.filter(({ metadata }) => metadata.name !== `master-${host}`);
  }

  log(time: number, ...messages: string[]): void {
    const header = `I${at(time).slice(5, 10).replace("-", "")} ${at(time).slice(11, 23)}000       1 controller.go:1]`;
    this.logLines.push(...messages.map((message) => `${at(time).replace("Z", "000000Z")} ${header} ${message}`));
  }

  refuse(time: number, csr: string, why: string): void {
    this.log(time, `Reconciling CSR: ${csr}`, `${csr}: ${why}`, `${csr}: CSR not authorized`);
  }

  request({ time, query, resource = "machines", path, user, pod, address, code = 200, ended }: Request): void {
    const verb = query.includes("watch=true") ? "watch" : "list";
    const event = {
      auditID: randomUUID(),
      requestURI: `${path ?? PATHS[resource]}?${query}`,
      verb,
      user: { username: user ?? APPROVER.user, extra: pod && { "authentication.kubernetes.io/pod-uid": [pod] } },
      sourceIPs: [address ?? "10.0.0.0"],
      responseStatus: { code },
      requestReceivedTimestamp: at(time),
    };
    const stage = (name: string, when: number): void =>
      void this.auditLines.push(JSON.stringify({ ...event, stage: name, stageTimestamp: at(when) }));
    stage(verb === "watch" ? "ResponseStarted" : "ResponseComplete", time);
    if (ended !== undefined) stage("ResponseComplete", ended);
  }

  watch(time: number, revision: number, options: Partial<Request> = {}): void {
    this.request({ time, ...options, query: `${options.query ?? ""}resourceVersion=${revision}&watch=true` });
  }

  /** What a reflector does when it starts. */
  listAndWatch(time: number, revision: number, options: Partial<Request> = {}): void {
    this.request({ time, ...options, query: "limit=500&resourceVersion=0", ended: undefined });
    this.watch(time + 0.01, revision, options);
  }

  /** A kubelet posts its status every five minutes. One whose heartbeat a test has set keeps that. */
  withHeartbeat(node: Node): Node {
    const conditions = node.status?.conditions?.map((condition) => {
      const isUntouched =
        condition.status === "True" && condition.lastHeartbeatTime === node.metadata.creationTimestamp;
      const isDue = (condition.lastHeartbeatTime ?? "") < stamp(this.now - 900);
      return isUntouched && isDue ? { ...condition, lastHeartbeatTime: stamp(this.now - 300) } : condition;
    });
    return { ...node, status: { ...node.status, conditions } };
  }

  /** What `gather` writes beside the objects' own files, and which shows that none of those is missing. */
  lists(): Record<string, object> {
    const kinds = { nodes: this.nodes, machines: this.machines, certificatesigningrequests: this.csrs };
    const samples = Object.entries(kinds).map(([resource, objects]) => {
      const list = { items: objects.map(({ metadata }) => ({ metadata })) };
      return [`watch-cache/${resource}.json`, { consistent: list, cached: list, consistentAfter: list }];
    });
    return Object.fromEntries(samples);
  }

  files(): Record<string, string> {
    const yaml = (value: object): string => `---\n${dump(value, { sortKeys: true, skipInvalid: true })}`;
    const list = (items: object[]): string => yaml({ apiVersion: "v1", items, kind: "List" });
    const kind = (folder: string, objects: KubeObject[]): [string, string][] =>
      objects.length === 0
        ? [[`${folder}.yaml`, list([])]]
        : objects.map((object) => [`${folder}/${object.metadata.name}.yaml`, yaml(object)]);
    const extra = Object.entries({
      ...(this.drill && { ...this.lists(), "drill.json": this.drill }),
      ...this.extra,
    }).map(([path, value]): [string, string] => [path, typeof value === "string" ? value : JSON.stringify(value)]);
    return {
      timestamp: `${at(this.now).replace("T", " ").replace("Z", "")} +0000 UTC m=+0.5\n`,
      ...Object.fromEntries([
        ...kind(
          NODES,
          this.nodes.map((node) => this.withHeartbeat(node)),
        ),
        ...kind(MACHINES, this.machines),
        ...kind(CSRS, this.csrs),
      ]),
      [`namespaces/${APPROVER.namespace}/core/pods.yaml`]: list([this.approver]),
      [`${LOGS}/current.log`]: `${this.logLines.join("\n")}\n`,
      [`${LOGS}/previous.log`]: "",
      ...(this.auditLines.length > 0 && { [AUDIT_LOG]: `${this.auditLines.join("\n")}\n` }),
      ...Object.fromEntries(extra),
    };
  }

  snapshot(): Promise<Snapshot> {
    return read(this.files());
  }
}
