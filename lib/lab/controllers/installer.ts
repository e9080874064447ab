import { installOperand, KUBERNETES_OPERANDS, manifestOf, resourcesOf } from "../supervisor/control-plane.js";
import type { Aftermath } from "./aftermath.js";
import { addressOf, type Member } from "./etcd-membership.js";
import type { View } from "./view.js";

/** Puts the API server, the controller manager and the scheduler on new masters, and back on those that rejoin. */
export function installKubernetes({ masters }: View, members: Member[], aftermath: Aftermath): void {
  const voters = masters.filter((host) =>
    members.some((member) => !member.isLearner && addressOf(member) === host.address),
  );
  if (voters.length < 2) return;
  for (const host of masters) {
    for (const operand of KUBERNETES_OPERANDS.filter((one) => !host.has(manifestOf(one)))) {
      const isNew = !host.has(resourcesOf(operand));
      const isDue = isNew || (aftermath.wasLeftBehind(host) && !aftermath.holdsBack(host, operand));
      // As on OpenShift, an API server may use another master's member, and so need not wait for its own.
      if (isDue) installOperand(host, operand, voters.includes(host) ? [] : voters.slice(-1));
    }
  }
}
