import { commandLine } from "./shell.js";

/** The names of a finding's subjects of one kind, such as `csr`. */
export type Names = (prefix: string) => string[];

/** What follows from a cause, and the command that fixes it. */
export interface Advice {
  inference: string;
  /** `distribution` is `openshift` unless it is given. */
  remedy: (names: Names, distribution?: string) => string;
}

export const oc = (...words: string[]): string => commandLine(["oc", ...words]);
export const kubectl = (...words: string[]): string => commandLine(["kubectl", ...words]);

export const clientOf = (distribution = "openshift"): typeof oc => (distribution === "openshift" ? oc : kubectl);

/** Approves only the CSRs that the evidence ties to an expected host. Empty if there is none. */
export function approveVetted(names: Names, distribution = "openshift"): string {
  const csrs = names("vetted-csr");
  if (csrs.length === 0) return "";
  return distribution === "openshift"
    ? oc("adm", "certificate", "approve", ...csrs)
    : kubectl("certificate", "approve", ...csrs);
}

/** `pods` are `namespace/name`. */
export function onPods(verb: string, pods: string[]): string[] {
  return pods.map((pod) => {
    const [namespace = "", name = ""] = pod.split("/");
    return kubectl("-n", namespace, verb, `pod/${name}`);
  });
}
