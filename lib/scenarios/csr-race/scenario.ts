import { victim } from "../../config/common-options.js";
import { option } from "../../config/option.js";
import { declareScenario } from "../../config/scenario.js";
import type { Settings } from "../../config/settings.js";
import { kubectl } from "../../support/advice.js";
import { minutes } from "../../support/duration.js";

const RIVALS = ["machine-approver", "harness"] as const;

declare module "../../config/plan.js" {
  interface Plan {
    /** `wmco`, `machine-approver` or `namespace/deployment[/container]`. */
    csrApprover?: string;
    csrRival?: (typeof RIVALS)[number];
  }
}

function readApprover(settings: Settings): string | undefined {
  const name = settings.text("csr-approver")?.toLowerCase().replace(/\s+/g, "");
  if (name === undefined || /^(wmco|machine-approver|[a-z0-9-]+(\/[a-z0-9][a-z0-9.-]*){1,2})$/.test(name)) return name;
  if (name === "windows-machine-config-operator") return "wmco";
  return settings.refuse(
    "csr-approver",
    "names no approver",
    "Use wmco, machine-approver, or <namespace>/<deployment> with /<container> if it has several.",
  );
}

export const scenario = declareScenario({
  name: "csr-race",
  cloudRunMs: minutes(15),
  options: [
    victim,
    option.text("csr-approver", {
      value: "approver",
      help: "the approver to test: wmco, machine-approver or namespace/deployment[/container]. Default: wmco",
      read: readApprover,
      simpler: () => [],
    }),
    option.choice("csr-rival", RIVALS, {
      help: "the approver that wins the race. Default: the machine approver, unless it is absent or under test",
    }),
  ],
  lab: { bug: "approval-loop" },
  causes: {
    "approval-loop": {
      inference:
        "The approver lost a race for this CSR, and keeps approving it again without checking that it is still " +
        "pending. The certificate is not affected. Deleting the CSR ends the loop, until the next race that it loses.",
      remedy: (names) => kubectl("delete", "csr", ...names("csr")),
    },
  },
  record: () => import("./record.js"),
  diagnosis: () => import("./diagnosis.js"),
});
