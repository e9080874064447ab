import { option } from "../../config/option.js";
import { declareScenario } from "../../config/scenario.js";
import { onPods } from "../../support/advice.js";
import { minutes } from "../../support/duration.js";

const BALANCERS = ["classic", "nlb"] as const;

declare module "../../config/plan.js" {
  interface Plan {
    balancer?: (typeof BALANCERS)[number];
    workerSet?: string;
  }
}

export const scenario = declareScenario({
  name: "late-node",
  cloudRunMs: minutes(45),
  options: [
    option.choice("balancer", BALANCERS, { help: "the type of load balancer, on AWS. Default: classic" }),
    option.text("worker-set", {
      value: "name",
      help: "the MachineSet or MachineDeployment to copy for the new worker. Default: chosen by the seed",
      namesPartOfCluster: true,
    }),
  ],
  lab: { bug: "stale-vm-cache" },
  causes: {
    "stale-vm-cache": {
      inference:
        "The cloud controller looks Nodes up in a list of VMs that it cached before the newest one existed, so load " +
        "balancers go without that Node, or without an address, until the cache expires. A restart empties it.",
      remedy: (names) => onPods("delete", names("pod")).join(" && ") || "kubectl get pods -A | grep controller-manager",
    },
  },
  record: () => import("./record.js"),
  diagnosis: () => import("./diagnosis.js"),
});
