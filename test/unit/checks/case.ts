// A folder of fixtures/cases, which a test changes in memory and then diagnoses through real files.

import { expect } from "chai";
import type { Diagnosis } from "../../../lib/checks/types.js";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import { BOOTSTRAPPER, CLIENT_SIGNER, SERVING_SIGNER } from "../../../lib/objects/names.js";
import { packagePath } from "../../../lib/support/package-root.js";
import { filesIn, read, without } from "../snapshot/files.js";
import { certificateRequest, type Names } from "./cluster.js";

export const CASES = packagePath("fixtures", "cases");
export const LOG =
  "pods/openshift-cluster-machine-approver_machine-approver-5d8f7c6b9-abcde_machine-approver-controller.log";
export const STATUS = "etcd_info/endpoint_status.json";

/** Every case was taken at the same time. */
export const ago = (minutes: number): string =>
  new Date(Date.parse("2026-03-10T12:00:00Z") - minutes * 60_000).toISOString().replace(".000", "");

export class Case {
  files: Record<string, string>;

  constructor(name: string) {
    this.files = filesIn(`${CASES}/${name}`);
  }

  /** etcd's IDs do not fit a number, so they are text while `change` runs. */
  json(file: string, change: (value) => unknown): this {
    const value = JSON.parse((this.files[file] ?? '{"kind":"List","items":[]}').replace(/(": ?)(\d{17,})/g, '$1"#$2"'));
    change(value);
    return this.set(file, JSON.stringify(value).replace(/"#(\d+)"/g, "$1"));
  }

  /** Changes the items of a List that have this name, or all. */
  each(file: string, name: string | undefined, change: (item) => unknown): this {
    return this.json(file, ({ items }) =>
      items.filter(({ metadata }) => metadata.name === (name ?? metadata.name)).forEach(change),
    );
  }

  add(file: string, item: object): this {
    return this.json(file, ({ items }) => items.push(item));
  }

  set(file: string, content: string | object): this {
    this.files[file] = typeof content === "string" ? content : JSON.stringify(content);
    return this;
  }

  replace(old: string | RegExp, text: string): this {
    for (const [file, content] of Object.entries(this.files)) this.set(file, content.replaceAll(old, text));
    return this;
  }

  drop(files: RegExp): this {
    this.files = without(this.files, files);
    return this;
  }

  log(minutesAgo: number, ...messages: string[]): this {
    const header = `E0310 ${ago(minutesAgo).slice(11, 19)}.100000       1 controller.go:1]`;
    return this.set(LOG, this.files[LOG] + messages.map((message) => `${header} ${message}\n`).join(""));
  }

  ready(node: string | undefined, status: string, heardMinutesAgo: number): this {
    return this.each("nodes.json", node, (one) =>
      Object.assign(one.status.conditions[0], { status, lastHeartbeatTime: ago(heardMinutesAgo) }),
    );
  }

  async ask(
    name: string,
    kind: "client" | "token" | "renewal" | "serving",
    node: string,
    { age = 30, names = [] as Names, status = {} } = {},
  ): Promise<this> {
    const username = { client: BOOTSTRAPPER, token: "system:bootstrap:abc123" }[kind] ?? `system:node:${node}`;
    const request = await certificateRequest(`O=system:nodes, CN=system:node:${node}`, names);
    const spec = { request, username, signerName: kind === "serving" ? SERVING_SIGNER : CLIENT_SIGNER };
    return this.add("csr.json", {
      kind: "CertificateSigningRequest",
      metadata: { name, creationTimestamp: ago(age) },
      spec,
      status,
    });
  }

  async diagnose(): Promise<Diagnosis> {
    return diagnose(await read(this.files));
  }
}

export const gistOf = ({ verdict, findings }: Diagnosis): string =>
  [verdict, ...findings.map(({ cause }) => cause)].join(" ");
export const remediesOf = ({ findings }: Diagnosis): string => findings.map(({ remedy }) => remedy).join("\n");
export const issued = (reason: string): object => ({
  certificate: "Y2VydA==",
  conditions: [{ type: "Approved", status: "True", reason }],
});

export function crashingPod(namespace: string, name: string, container: string): object {
  const containerStatuses = [{ name: container, restartCount: 9, state: { waiting: { reason: "CrashLoopBackOff" } } }];
  return {
    kind: "Pod",
    metadata: { name, namespace, creationTimestamp: ago(900) },
    status: { phase: "Running", containerStatuses },
  };
}

/** A case, what is changed in it, the verdict with its causes, and text that the diagnosis must hold. */
export type Variant = [title: string, from: string, change: (one: Case) => unknown, gist: string, says?: string];

export function itDiagnoses(variants: Variant[]): void {
  for (const [title, from, change, gist, says = ""] of variants) {
    it(`${title}: ${gist}`, async () => {
      const one = new Case(from);
      await change(one);
      const diagnosis = await one.diagnose();
      expect(gistOf(diagnosis), JSON.stringify(diagnosis.checks)).to.equal(gist);
      expect(JSON.stringify(diagnosis)).to.include(says).and.not.include("the check crashed");
    });
  }
}
