// What a lab has for a suite beyond three masters.
import { CLOUD_CONTROLLER, REMEDIATION, WINDOWS_APPROVER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import type { Lease } from "../../objects/types.js";
import type { Api } from "../shared/api.js";
import type { LabSpec } from "../shared/spec.js";
import type { Instance } from "./cloud.js";

interface AddOn {
  namespace: string;
  /** A file of `fixtures/lab/manifests`. */
  manifest: string;
  /** Linux workers, which have Machines. */
  workers?: number;
  /** Hosts that a user brought, which have none. */
  windowsHosts?: number;
  /** It has pods with a network of their own. */
  podNetwork?: true;
  /** The last step of its installation. It is tried again for as long as it throws. */
  finish(api: Api, instances: Instance[]): Promise<unknown>;
}

const ADD_ONS: Partial<Record<string, AddOn>> = {
  "csr-race": {
    namespace: WINDOWS_APPROVER.namespace,
    manifest: "windows-approver.yaml",
    windowsHosts: 1,
    // Only now, or it would race the bootstrap approver for the host's first certificate.
    finish(api, instances) {
      const hosts = instances.filter(({ role }) => role === "windows");
      const data = Object.fromEntries(hosts.map(({ host }) => [host.address, "username=Administrator"]));
      return api.patch(at(paths.core(WINDOWS_APPROVER.namespace, "configmaps"), "windows-instances"), { data });
    },
  },
  "late-node": {
    namespace: CLOUD_CONTROLLER.namespace,
    manifest: "cloud-controller.yaml",
    workers: 1,
    async finish(api) {
      const lease = await api.get<Lease>(at(paths.leases(CLOUD_CONTROLLER.namespace), CLOUD_CONTROLLER.lease));
      if (!lease?.spec?.holderIdentity) throw new Error("the cloud controller has no leader");
    },
  },
  "isolated-master": {
    namespace: REMEDIATION.namespace,
    manifest: "remediation.yaml",
    workers: 2,
    podNetwork: true,
    finish(api, instances) {
      const hosts = instances.filter(({ role }) => role !== "windows");
      const metadata = { annotations: { [REMEDIATION.rebootCapable]: "true" } };
      return Promise.all(hosts.map(({ host }) => api.patch(at(paths.nodes, host.name), { metadata })));
    },
  },
};

export const addOnsOf = ({ options }: LabSpec): AddOn[] => options.suites.flatMap((suite) => ADD_ONS[suite] ?? []);

export const countOf = (spec: LabSpec, hosts: "workers" | "windowsHosts"): number =>
  Math.max(hosts === "workers" ? (spec.options.workers ?? 0) : 0, ...addOnsOf(spec).map((addOn) => addOn[hosts] ?? 0));
