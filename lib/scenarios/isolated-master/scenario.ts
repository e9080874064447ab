import { victim } from "../../config/common-options.js";
import { declareScenario } from "../../config/scenario.js";
import { kubectl } from "../../support/advice.js";
import { minutes } from "../../support/duration.js";

export const scenario = declareScenario({
  name: "isolated-master",
  cloudRunMs: minutes(30),
  options: [victim],
  lab: { bug: "unfenced-node" },
  causes: {
    "unfenced-node": {
      inference:
        "The node was marked unhealthy and stayed up, while the cluster releases its workloads as if it had " +
        "rebooted, so they can run twice. Up to v0.13.0 a control-plane node's agent ignores the verdict of its " +
        "control-plane peers. Reboot the host by other means, then upgrade self-node-remediation.",
      remedy: (names) => {
        const [node] = names("node");
        if (!node) return kubectl("get", "selfnoderemediations", "-A");
        const reboot = ["chroot", "/host", "systemctl", "reboot"];
        return kubectl("debug", `node/${node}`, "--profile=sysadmin", "--image=busybox", "--", ...reboot);
      },
    },
  },
  record: () => import("./record.js"),
  diagnosis: () => import("./diagnosis.js"),
});
