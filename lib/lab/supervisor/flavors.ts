import type { LabOptions } from "../../config/run-record.js";
import { OPERAND_NAMES, type Operand } from "../../objects/names.js";

/** How a distribution behaves, beyond its host scripts in `fixtures/lab/host`. */
export interface Flavor {
  version: string;
  /** The hosts' one user, and their system as its Node reports it. */
  user: string;
  osImage: string;
  networkType?: "OpenShiftSDN" | "OVNKubernetes";
  /** Files of `fixtures/lab/manifests`. */
  manifests: string[];
  /** From 4.11: guard pods, the preDrain hook, automatic member removal, and no change without fault tolerance. */
  guardsQuorum: boolean;
  hasControlPlaneMachineSet: boolean;
  /** Workers come from a Cluster API MachineDeployment, not a MachineSet. */
  workersFromClusterApi?: true;
  ovnBreaksOnRestore: boolean;
  /** Its kubelets ask for the usage "key encipherment". */
  hasOldCsrUsages?: true;
  /** What stays degraded after a restore until it is redeployed by force. */
  redeployAfterRestore: Operand[];
}

const CORE_OS = { user: "core", osImage: "Red Hat Enterprise Linux CoreOS (simulated)" };
const OPENSHIFT = ["machine-api.yaml", "approver.yaml"];
const SINCE_4_14 = {
  ...CORE_OS,
  networkType: "OVNKubernetes" as const,
  manifests: [...OPENSHIFT, "etcd-guard.yaml", "ovn.yaml"],
  guardsQuorum: true,
  hasControlPlaneMachineSet: true,
};
const WITHOUT_OPENSHIFT = {
  user: "ubuntu",
  osImage: "Ubuntu (simulated)",
  manifests: [],
  guardsQuorum: false,
  hasControlPlaneMachineSet: false,
  ovnBreaksOnRestore: false,
  redeployAfterRestore: [],
};

export const FLAVORS: Record<LabOptions["flavor"], Flavor> = {
  "openshift-4.8": {
    ...CORE_OS,
    version: "4.8.0-lab",
    networkType: "OpenShiftSDN",
    hasOldCsrUsages: true,
    manifests: [...OPENSHIFT, "quorum-guard.yaml"],
    guardsQuorum: false,
    hasControlPlaneMachineSet: false,
    ovnBreaksOnRestore: false,
    redeployAfterRestore: OPERAND_NAMES,
  },
  "openshift-4.14": {
    ...SINCE_4_14,
    version: "4.14.0-lab",
    ovnBreaksOnRestore: true,
    redeployAfterRestore: OPERAND_NAMES,
  },
  "openshift-4.20": {
    ...SINCE_4_14,
    version: "4.20.0-lab",
    ovnBreaksOnRestore: false,
    workersFromClusterApi: true,
    redeployAfterRestore: [],
  },
  kops: { ...WITHOUT_OPENSHIFT, version: "kops-lab" },
  kubeadm: { ...WITHOUT_OPENSHIFT, version: "kubeadm-lab" },
};

export const ZONES = {
  aws: ["us-east-1a", "us-east-1b", "us-east-1c"],
  gcp: ["us-east1-b", "us-east1-c", "us-east1-d"],
  none: ["rack-a", "rack-b", "rack-c"],
  baremetal: ["rack-a", "rack-b", "rack-c"],
};
