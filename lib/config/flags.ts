import type { Flag } from "./flag.js";
import { LAB_FLAVORS, LAB_NODES, LAB_PLATFORMS } from "./lab-choices.js";
import { labBugs } from "./lab-options.js";
import { PERTURBATIONS, REPLACEABLE_CONTROLLERS } from "./perturbations.js";
import { allOptions } from "./scenario.js";

const oneOf = (values: readonly string[]): string => values.join(", ");

export const EXPLORE_FLAGS: Record<string, Flag> = {
  workload: {
    value: "dir",
    help: "manifests to apply one file at a time, in the order of their names; those in *.delete.yaml are deleted",
  },
  perturb: { value: "list", help: `${oneOf(PERTURBATIONS)}. Default: all` },
  ignore: { value: "what", help: "do not compare this Kind, Kind/name, Kind:field.path or field.path. Repeats" },
  checks: { value: "file", help: "a TypeScript or JavaScript file with checks of your own" },
  "without-controllers": {
    value: "list",
    help: `leave these out of the lab, for a controller that replaces them: ${oneOf(REPLACEABLE_CONTROLLERS)}`,
  },
};

/** The flags of no one suite. Each flag has a variable, so that plain `npx mocha` can do the same. */
export const GENERAL_FLAGS: Record<string, Flag> = {
  target: { value: "kind", help: "lab or cluster. Default: the cluster if KUBE_SSH_* or --confirm is set, else a lab" },
  confirm: { value: "name", help: "consent to break the cluster with this infrastructure name" },
  suite: {
    value: "list",
    help: "the suites to run if none is given as an argument, as with plain mocha. Default: quorum-restore",
  },
  seed: {
    value: "number",
    help: "makes the random choices repeatable. Default: random, or 1 with --shard; always printed",
  },
  deadlines: {
    value: "profile",
    help: "cloud, lab or lab-real. Default: cloud, or for a fresh lab the one that fits its nodes",
  },
  settle: { value: "duration", help: "how long preflight may wait for the cluster to settle. Default: 0s" },
  timeout: {
    value: "duration",
    help: "the longest that one run may take. Default: no limit, but each wait has a deadline",
  },
  "on-failure": { value: "action", help: "heal, or keep the cluster or lab as it is. Default: heal" },
  "require-exposure": { help: "exit 3 when a run that passed could not have shown a stale watch" },

  expect: {
    value: "cause",
    help: "exit 0 only if every run fails with this cause; with --until-failure or --minimize, if one does",
  },
  repeat: {
    value: "count",
    help: "how many times to run each combination of flag values. Default: 1, or 2 with --minimize",
  },
  "until-failure": { help: "repeat until a run fails, at most --repeat times. Default: at most 1000" },
  jobs: { value: "count", help: "how many labs run at once. Default: 1" },
  shard: {
    value: "i/n",
    help: "split the runs into n parts and run part i, counted from 1; merge combines the results",
  },
  replay: {
    value: "run-dir",
    help: "repeat the runs saved in this folder, or one runs/<n>; other flags override them",
  },
  minimize: { help: "drop one condition at a time from a failing plan, and print the smallest command that fails" },
  "dry-run": {
    help: "run preflight, then print the victims and every command; with repeats or shards, list the planned runs",
  },
  json: { help: "print one JSON document, and nothing else, on standard output" },
  artifacts: {
    value: "dir",
    help: "the run folder. Default: $ARTIFACT_DIR, else a new folder under ./artifacts. For recover, where to keep one more copy of the journal",
  },
  html: { value: "file", help: "also write a self-contained HTML report" },
  name: { value: "name", help: "the lab's name. Default: default" },
  for: { value: "list", help: "the suites to prepare the lab for, or all. Default: quorum-restore" },
  "lab-flavor": {
    value: "flavor",
    help: `${oneOf(LAB_FLAVORS)}. Default: kops for etcd-member-loss, else openshift-4.8`,
  },
  "lab-platform": { value: "platform", help: `${oneOf(LAB_PLATFORMS)}. Default: none for kubeadm, else aws` },
  "lab-nodes": { value: "kind", help: `${oneOf(LAB_NODES)}. Default: simulated, unless another flag needs real ones` },
  "lab-workers": { value: "count", help: "how many workers the lab has. Default: 0, or those that the suite needs" },
  "lab-kubernetes": {
    value: "version",
    help: "the Kubernetes version, such as 1.21 or 1.34.3. Real nodes need 1.32 or later. Default: 1.34.3",
  },
  "lab-scripts": {
    value: "dir",
    help: "run the backup and restore scripts of this folder, laid out as cluster-etcd-operator's bindata/etcd",
  },
  "lab-bug": {
    value: "cause",
    get help() {
      return `turn on a known bug in the lab: ${oneOf(labBugs())}, or none`;
    },
  },
  "lab-apply": {
    value: "path",
    help: "install the manifests of this file or folder in the lab. Repeats",
  },
  "lab-image": {
    value: "archive",
    help: "load this OCI or docker save archive on every node, which makes the nodes real. Repeats",
  },
  "lab-bin": {
    value: "container=path",
    help: "run this binary, script or folder for that container. Repeats; run compares several for one container",
  },
  "lab-arg": { value: "container=arg", help: "add an argument to that container. Repeats" },
  programs: {
    value: "dir",
    help: "a folder with etcd and the Kubernetes programs. Default: install them on first use",
  },
};

export const LAB_FLAGS = Object.keys(GENERAL_FLAGS).filter((name) => name.startsWith("lab-"));

export const allFlags = (): Record<string, Flag> => ({
  ...GENERAL_FLAGS,
  ...EXPLORE_FLAGS,
  ...Object.fromEntries(allOptions().map((one) => [one.flag, one])),
});

/** Whether commas separate several values of it. */
export const takesList = (name: string, { value }: Flag): boolean => value === "list" || name === "lab-bug";
