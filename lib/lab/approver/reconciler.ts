import { APPROVER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { isPending, isTrue } from "../../objects/read.js";
import type { ConfigMap, Csr, Machine, Node } from "../../objects/types.js";
import { parseCertificateRequest } from "../../snapshot/pkcs10.js";
import { messageOf } from "../../support/errors.js";
import type { Api } from "../shared/api.js";
import { klog } from "../shared/klog.js";
import { isRenewalOf, servedCertificate } from "./renewal.js";
import * as rules from "./rules.js";
import type { Refusal, Request } from "./rules.js";

const log = klog("reconciler.ts");
const PENDING_MARGIN = 100;
const RECENT_MS = 3_600_000;

/** Where the approver learns of the cluster: from caches or from the API. */
export interface Sources {
  csrs(): Promise<Csr[]>;
  machines(): Promise<Machine[]>;
  node(name: string): Promise<Node | undefined>;
}

export class Reconciler {
  constructor(
    private readonly api: Api,
    private readonly sources: Sources,
    /** Before this was fixed, a CSR that another approved after it was queued was approved again, for ever. */
    private readonly skipsApproved = true,
  ) {}

  /** Returns whether the CSR should be looked at again. */
  async reconcile(name: string): Promise<boolean> {
    log.info(`Reconciling CSR: ${name}`);
    const [csrs, machines] = [await this.sources.csrs(), await this.sources.machines()];
    const recent = (csr: Csr): boolean => Date.now() - Date.parse(csr.metadata.creationTimestamp ?? "") < RECENT_MS;
    const pending = csrs.filter((csr) => isPending(csr) && recent(csr)).length;
    const allowed = machines.length + PENDING_MARGIN;
    if (pending > allowed) {
      log.error(
        `${name}: Pending CSRs: ${pending}; Max pending allowed: ${allowed}. Ignoring all CSRs as too many recent pending CSRs seen`,
      );
      return false;
    }

    const csr = csrs.find(({ metadata }) => metadata.name === name);
    const request = parseCertificateRequest(csr?.spec?.request ?? "");
    if (!csr) log.error(`Failed to find CSR: /${name}`);
    else if (this.skipsApproved && isTrue(csr, "Approved")) log.info(`${name}: CSR is already approved`);
    else if (!request) log.error(`${name}: Failed to parse csr: not a PEM certificate request`);
    else return this.decide(csr, request, machines);
    return false;
  }

  private async decide(csr: Csr, request: Request, machines: Machine[]): Promise<boolean> {
    const { name } = csr.metadata;
    const refusal = rules.isClientRequest(csr, request)
      ? await this.refuseClient(csr, request, machines)
      : await this.refuseServing(csr, request, machines);
    if (refusal) {
      log.error(`${name}: ${refusal.message}`);
      log.info(`${name}: CSR not authorized`);
      return refusal.retry;
    }
    const message = "This CSR was approved by the Node CSR Approver";
    const approval = { type: "Approved", status: "True", reason: APPROVER.approvalReason, message };
    const conditions = [...(csr.status?.conditions ?? []), approval];
    await this.api.send("PUT", at(paths.csrs, name, "approval"), { ...csr, status: { ...csr.status, conditions } });
    log.info(`CSR ${name} approved`);
    return false;
  }

  private async refuseClient(csr: Csr, request: Request, machines: Machine[]): Promise<Refusal | undefined> {
    const name = rules.nodeNameOf(request);
    try {
      return (
        rules.refuseRequester(csr, request) ?? rules.refuseClient(csr, name, await this.sources.node(name), machines)
      );
    } catch (error) {
      return { message: `unable to get node ${name} error: ${messageOf(error)}`, retry: true };
    }
  }

  private async refuseServing(csr: Csr, request: Request, machines: Machine[]): Promise<Refusal | undefined> {
    log.info(`${csr.metadata.name}: CSR does not appear to be client csr`);
    const refusal = rules.refuseServingShape(csr, request);
    if (refusal || (await this.isRenewal(request))) return refusal;
    log.info(`Falling back to machine-api authorization for ${rules.nodeNameOf(request)}`);
    return rules.refuseServingNames(request, machines);
  }

  private async isRenewal(request: Request): Promise<boolean> {
    const name = rules.nodeNameOf(request);
    try {
      const bundle = at(paths.core("openshift-config-managed", "configmaps"), "csr-controller-ca");
      const ca = (await this.api.get<ConfigMap>(bundle))?.data?.["ca-bundle.crt"];
      const node = await this.sources.node(name);
      if (!ca || !node) throw new Error(ca ? `node "${name}" not found` : "failed to get kubelet CA");
      const current = await servedCertificate(node, ca);
      log.info(`Found existing serving cert for ${name}`);
      if (isRenewalOf(current, request)) return true;
      log.info("Could not use current serving cert for renewal: its names differ from the request's");
    } catch (error) {
      log.info(`Failed to retrieve current serving cert: ${messageOf(error)}`);
    }
    return false;
  }
}
