// Where things are inside a real host, and on the lab's network.
import type { NodePrograms } from "../node-programs.js";
import { SERVICE_ADDRESS, type LabSpec } from "../shared/spec.js";
import { UNPACKED } from "../supervisor/sandbox.js";

export const REAL_HOST_PATH = `/usr/local/bin:/opt/node/bin:/usr/sbin:/usr/bin:/sbin:/bin:${UNPACKED}/bin`;
/** Every program of the lab. It is not on the PATH. */
export const PROGRAMS = "/opt/programs/bin";
/** Where a container sees the machine's programs and libraries. */
export const MACHINE = "/machine";
export const RUNTIME_SOCKET = "/run/containerd/containerd.sock";
/** Exists once containerd has the images and the units have been started. */
export const BOOTED_FLAG = "/run/lab/booted";
export const unitLogOf = (unit: string): string => `/var/log/units/${unit}.log`;

export const SERVICE_SUBNET = SERVICE_ADDRESS.replace(/1$/, "0/16");

/** 10.0.130.12 has the pods 10.130.12.0/24. */
export const podSubnetOf = (address: string): string => `10.${address.split(".").slice(2).join(".")}.0/24`;

export function nodeProgramsOf({ nodePrograms }: Pick<LabSpec, "nodePrograms">): NodePrograms {
  if (!nodePrograms) throw new Error("This lab has no real nodes.");
  return nodePrograms;
}
