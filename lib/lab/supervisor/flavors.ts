import type { LabOptions } from "../../config/lab-options.js";
import type { Operand } from "../../objects/names.js";

/** How an OpenShift version behaves, beyond its host scripts in `fixtures/lab/host`. */
export interface Flavor {
  version: string;
  networkType: "OpenShiftSDN" | "OVNKubernetes";
  /** Files of `fixtures/lab/manifests`, besides the common ones. */
  manifests: string[];
  /** From 4.11: guard pods, the preDrain hook, automatic member removal, and no change without fault tolerance. */
  guardsQuorum: boolean;
  hasControlPlaneMachineSet: boolean;
  ovnBreaksOnRestore: boolean;
  /** What stays degraded after a restore until it is redeployed by force. */
  redeployAfterRestore: Operand[];
}

const ALL_OPERANDS: Operand[] = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];

export const FLAVORS: Record<LabOptions["flavor"], Flavor> = {
  "openshift-4.8": {
    version: "4.8.0-lab",
    networkType: "OpenShiftSDN",
    manifests: ["quorum-guard.yaml"],
    guardsQuorum: false,
    hasControlPlaneMachineSet: false,
    ovnBreaksOnRestore: false,
    redeployAfterRestore: ALL_OPERANDS,
  },
  "openshift-4.14": {
    version: "4.14.0-lab",
    networkType: "OVNKubernetes",
    manifests: ["etcd-guard.yaml", "ovn.yaml"],
    guardsQuorum: true,
    hasControlPlaneMachineSet: true,
    ovnBreaksOnRestore: true,
    redeployAfterRestore: ALL_OPERANDS,
  },
  "openshift-4.20": {
    version: "4.20.0-lab",
    networkType: "OVNKubernetes",
    manifests: ["etcd-guard.yaml", "ovn.yaml"],
    guardsQuorum: true,
    hasControlPlaneMachineSet: true,
    ovnBreaksOnRestore: false,
    redeployAfterRestore: [],
  },
};

export const ZONES = {
  aws: ["us-east-1a", "us-east-1b", "us-east-1c"],
  gcp: ["us-east1-b", "us-east1-c", "us-east1-d"],
};
