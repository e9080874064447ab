import type { Kill, OutagePlan } from "../cluster/outage-plan.js";
import { userCommands } from "./command.js";
import { ec2, machineDelete, powerOff } from "./machine-api.js";
import type { Provider } from "./provider.js";
import { sameHost } from "./same-host.js";

const PROVIDERS: Record<Kill, (plan: OutagePlan) => Provider> = {
  poweroff: () => powerOff,
  "ec2-stop": () => ec2("stop"),
  "ec2-terminate": () => ec2("terminate"),
  "machine-delete": () => machineDelete,
  "stop-services": () => sameHost,
  command: userCommands,
};

export const providerOf = (plan: OutagePlan): Provider => PROVIDERS[plan.kill](plan);
export const replacesMachines = (plan: OutagePlan): boolean => providerOf(plan).bringBack === undefined;
