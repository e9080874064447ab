import { commandLine } from "./shell.js";

/** The names of a finding's subjects of one kind, such as `csr`. */
export type Names = (prefix: string) => string[];

/** What follows from a cause, and the command that fixes it. */
export interface Advice {
  inference: string;
  remedy: (names: Names) => string;
}

export const oc = (...words: string[]): string => commandLine(["oc", ...words]);
export const kubectl = (...words: string[]): string => commandLine(["kubectl", ...words]);

/** `pods` are `namespace/name`. */
export function onPods(verb: string, pods: string[]): string[] {
  return pods.map((pod) => {
    const [namespace = "", name = ""] = pod.split("/");
    return kubectl("-n", namespace, verb, `pod/${name}`);
  });
}
