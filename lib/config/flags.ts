import { LAB_BUGS, LAB_FLAVORS, LAB_NODES, LAB_PLATFORMS } from "./lab-options.js";
import {
  AFTER_RESTORE,
  BALANCERS,
  CSR_RIVALS,
  ETCD_CLUSTERS,
  KILLS,
  PLACEMENTS,
  RESTORES,
  TOUCH_KINDS,
} from "./plan.js";

export interface Flag {
  /** How its value is shown in help. A switch has none. */
  value?: string;
  help: string;
  /** May be given several times; its variable then holds one value a line. */
  repeats?: true;
}

const oneOf = (values: readonly string[]): string => values.join(", ");

/** Every flag. Each has a variable, so that plain `npx mocha` can do the same. */
export const FLAGS = {
  target: { value: "kind", help: "lab or cluster. Default: the cluster if KUBE_SSH_* or --confirm is set, else a lab" },
  confirm: { value: "name", help: "consent to break the cluster with this infrastructure name" },
  suite: {
    value: "list",
    help: "the suites to run where no argument names them, as under mocha. Default: quorum-restore",
  },
  approver: { value: "list", help: `${oneOf(PLACEMENTS)}. Default: both on a lab, on-survivor on a cluster` },
  pin: {
    value: "list",
    help: "Deployments to test, as namespace/deployment: each is placed on the side that --approver says",
  },
  survivor: { value: "node", help: "the master that is kept. Default: drawn from the seed" },
  seed: { value: "number", help: "fixes the harness's choices. Default: random, or 1 with --shard; always printed" },
  kill: {
    value: "list",
    help: `${oneOf(KILLS)}. Default: poweroff where a new Machine can replace a master, else stop-services`,
  },
  "kill-command": {
    value: "command",
    help: "for --kill command: stops the host in DRILL_NODE, DRILL_ADDRESS and DRILL_PROVIDER_ID",
  },
  "replace-command": {
    value: "command",
    help: "for --kill command: starts that host again, or joins another in its place. Default: a new Machine",
  },
  restore: { value: "list", help: `${oneOf(RESTORES)}. Default: snapshot` },
  "after-restore": {
    value: "action",
    help: `on kubeadm, what is done to the kubelets and the components that cache: ${oneOf(AFTER_RESTORE)}. Default: restart`,
  },
  rewind: { value: "list", help: "numbers of revisions to write after the backup, or auto. Default: auto" },
  touch: {
    value: "list",
    help: `resources whose changes fall in the gap: ${oneOf(TOUCH_KINDS)}, any other as resource[[/namespace]/name], or none. Default: machines,nodes`,
  },
  "replace-names": { value: "names", help: "new or same: the names of the replacement Machines. Default: new" },
  "backup-age": { value: "duration", help: "extra time between the backup and the kill. Default: 0s" },
  outage: { value: "duration", help: "extra time without quorum before the restore. Default: 0s" },
  "approver-image": { value: "image", help: "run the approver from this image during the drill" },
  "approver-verbosity": { value: "level", help: "run the approver at this log level during the drill" },
  victim: {
    value: "node",
    help: "the Node that loses its volume, renews its certificate or is isolated. Default: drawn from the seed",
  },
  "etcd-cluster": {
    value: "name",
    help: `etcd-member-loss: ${oneOf(ETCD_CLUSTERS)}. Default: events on kops, else main`,
  },
  "csr-approver": {
    value: "approver",
    help: "csr-race: the one under test: wmco, machine-approver or namespace/deployment[/container]. Default: wmco",
  },
  "csr-rival": {
    value: "approver",
    help: `csr-race: ${oneOf(CSR_RIVALS)}. Default: the machine approver, unless it is absent or under test`,
  },
  balancer: { value: "type", help: `late-node, on AWS: ${oneOf(BALANCERS)}. Default: classic` },
  "worker-set": {
    value: "name",
    help: "late-node: the MachineSet or MachineDeployment to copy for the new worker. Default: drawn from the seed",
  },
  deadlines: { value: "profile", help: "cloud, lab or lab-real. Default: what fits a fresh lab, else cloud" },
  settle: { value: "duration", help: "how long preflight may wait for the cluster to settle. Default: 0s" },
  timeout: { value: "duration", help: "the longest that one run may take. Default: only the deadlines of its waits" },
  "on-failure": { value: "action", help: "heal, or keep the cluster or lab as it is. Default: heal" },
  "require-exposure": { help: "exit 3 when a run that passed could not have shown a stale watch" },
  "strict-watches": {
    help: "fail on any stale watch, even one that broke nothing; with --pin, only on those of the pinned Deployments",
  },
  expect: {
    value: "cause",
    help: "exit 0 only if every run fails with this cause; with --until-failure or --minimize, if one does",
  },
  repeat: { value: "count", help: "run every combination of the lists this often. Default: 1, or 2 with --minimize" },
  "until-failure": { help: "repeat until a run fails, at most --repeat times. Default: at most 1000" },
  jobs: { value: "count", help: "how many labs run at once. Default: 1" },
  shard: { value: "i/n", help: "do the ith of n shares of the planned runs, counted from 1; merge joins them" },
  replay: {
    value: "run-dir",
    help: "repeat the runs saved in this folder, or one runs/<n>; other flags override them",
  },
  minimize: { help: "drop one condition at a time from a failing plan, and print the smallest command that fails" },
  "dry-run": { help: "run preflight, then print the victims and every command; for a hunt, list the planned runs" },
  json: { help: "print one JSON document, and nothing else, on standard output" },
  artifacts: {
    value: "dir",
    help: "the run folder. Default: $ARTIFACT_DIR, else a new folder under ./artifacts. For recover, where to keep one more copy of the journal",
  },
  html: { value: "file", help: "also write a self-contained HTML report" },
  name: { value: "name", help: "the lab's name. Default: default" },
  for: { value: "list", help: "the suites that the lab has the parts for, or all. Default: quorum-restore" },
  "lab-flavor": {
    value: "flavor",
    help: `${oneOf(LAB_FLAVORS)}. Default: kops for etcd-member-loss, else openshift-4.8`,
  },
  "lab-platform": { value: "platform", help: `${oneOf(LAB_PLATFORMS)}. Default: none for kubeadm, else aws` },
  "lab-nodes": { value: "kind", help: `${oneOf(LAB_NODES)}. Default: simulated, unless another flag needs real ones` },
  "lab-workers": { value: "count", help: "how many workers the lab has. Default: 0, or those that the suite needs" },
  "lab-scripts": {
    value: "dir",
    help: "run the backup and restore scripts of this folder, laid out as cluster-etcd-operator's bindata/etcd",
  },
  "lab-bug": {
    value: "cause",
    help: `run the reference component as it was before its fix: ${oneOf(LAB_BUGS)}, or none`,
    repeats: true,
  },
  "lab-apply": {
    value: "path",
    help: "install the manifests of this file or folder in the lab. Repeats",
    repeats: true,
  },
  "lab-bin": {
    value: "container=path",
    help: "run this binary for that container. Repeats; run compares several for one container",
    repeats: true,
  },
  "lab-arg": { value: "container=arg", help: "add an argument to that container. Repeats", repeats: true },
  programs: {
    value: "dir",
    help: "a folder with etcd and the Kubernetes programs. Default: install them on first use",
  },
} as const satisfies Record<string, Flag>;

export type FlagName = keyof typeof FLAGS;

export const FLAG_NAMES = Object.keys(FLAGS) as FlagName[];
export const LAB_FLAGS = FLAG_NAMES.filter((name) => name.startsWith("lab-"));

/** Whether commas separate several values of it. */
export const takesList = (name: FlagName): boolean => (FLAGS[name] as Flag).value === "list" || name === "lab-bug";

export const variableOf = (flag: FlagName): string => `QUORUM_DRILL_${flag.toUpperCase().replaceAll("-", "_")}`;
