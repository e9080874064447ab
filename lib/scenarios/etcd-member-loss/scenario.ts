import { victim } from "../../config/common-options.js";
import { option } from "../../config/option.js";
import { declareScenario } from "../../config/scenario.js";
import { ETCD_CLUSTERS, type EtcdClusterName } from "../../objects/names.js";
import { minutes } from "../../support/duration.js";
import { commandLine } from "../../support/shell.js";

declare module "../../config/plan.js" {
  interface Plan {
    etcdCluster?: EtcdClusterName;
  }
}

export const scenario = declareScenario({
  name: "etcd-member-loss",
  cloudRunMs: minutes(45),
  options: [
    victim,
    option.choice("etcd-cluster", ETCD_CLUSTERS, {
      help: "the etcd cluster that loses a member. Default: events on kops, else main",
    }),
  ],
  lab: { bug: "stale-etcd-member", flavor: "kops" },
  causes: {
    "stale-etcd-member": {
      inference:
        "The host came back without its etcd data, but etcd still lists its old member, so it cannot join as a new one. " +
        "Remove the old member through a healthy one. etcd-manager then adds the host by itself, and from " +
        "v3.0.20260531 needs no help; elsewhere, follow the distribution's member replacement.",
      remedy: (names) => {
        const [id] = names("etcd-member");
        return commandLine(["etcdctl", "member", ...(id ? ["remove", id] : ["list", "-w", "table"])]);
      },
    },
  },
  record: () => import("./record.js"),
  diagnosis: () => import("./diagnosis.js"),
});
