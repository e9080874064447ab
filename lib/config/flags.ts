import { LAB_BUGS, LAB_FLAVORS, LAB_PLATFORMS } from "./lab-options.js";
import { KILLS, PLACEMENTS, RESTORES, TOUCH_KINDS } from "./plan.js";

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
  approver: { value: "list", help: `${oneOf(PLACEMENTS)}. Default: both on a lab, on-survivor on a cluster` },
  survivor: { value: "node", help: "the master that is kept. Default: drawn from the seed" },
  seed: { value: "number", help: "fixes the harness's choices. Default: random, and always printed" },
  kill: { value: "method", help: `${oneOf(KILLS)}. Default: poweroff` },
  restore: { value: "method", help: `${oneOf(RESTORES)}. Default: snapshot` },
  rewind: { value: "count", help: "revisions to write after the backup, or auto. Default: auto" },
  touch: {
    value: "list",
    help: `kinds whose changes fall in the gap: ${oneOf(TOUCH_KINDS)}, or none. Default: machines,nodes`,
  },
  "replace-names": { value: "names", help: "new or same: the names of the replacement Machines. Default: new" },
  "backup-age": { value: "duration", help: "extra time between the backup and the kill. Default: 0s" },
  outage: { value: "duration", help: "extra time without quorum before the restore. Default: 0s" },
  "approver-image": { value: "image", help: "run the approver from this image during the drill" },
  "approver-verbosity": { value: "level", help: "run the approver at this log level during the drill" },
  deadlines: { value: "profile", help: "cloud or lab. Default: lab on a fresh lab, else cloud" },
  settle: { value: "duration", help: "how long preflight may wait for the cluster to settle. Default: 0s" },
  timeout: { value: "duration", help: "the longest that one run may take. Default: only the deadlines of its waits" },
  "on-failure": { value: "action", help: "heal, or keep the cluster or lab as it is. Default: heal" },
  "require-exposure": { help: "exit 3 when a run that passed could not have shown a stale watch" },
  "strict-watches": { help: "fail on any stale watch, even one that broke nothing" },
  expect: { value: "cause", help: "exit 0 only if every run fails with this cause" },
  "dry-run": { help: "run preflight, then print the survivor, the victims and every command" },
  json: { help: "print one JSON document, and nothing else, on standard output" },
  artifacts: { value: "dir", help: "the run folder. Default: $ARTIFACT_DIR, else a new folder under ./artifacts" },
  html: { value: "file", help: "also write a self-contained HTML report" },
  name: { value: "name", help: "the lab's name. Default: default" },
  for: { value: "suite", help: "the suite that the lab is for. Default: quorum-restore" },
  "lab-flavor": { value: "flavor", help: `${oneOf(LAB_FLAVORS)}. Default: openshift-4.8` },
  "lab-platform": { value: "platform", help: `${oneOf(LAB_PLATFORMS)}. Default: aws` },
  "lab-bug": {
    value: "cause",
    help: `run the reference component as it was before its fix: ${oneOf(LAB_BUGS)}`,
    repeats: true,
  },
  "lab-bin": { value: "container=path", help: "run this binary for that container", repeats: true },
  "lab-arg": { value: "container=arg", help: "add an argument to that container", repeats: true },
  programs: {
    value: "dir",
    help: "a folder with etcd and the Kubernetes programs. Default: install them from conda-forge",
  },
} as const satisfies Record<string, Flag>;

export type FlagName = keyof typeof FLAGS;

export const FLAG_NAMES = Object.keys(FLAGS) as FlagName[];
export const LAB_FLAGS = FLAG_NAMES.filter((name) => name.startsWith("lab-"));

export const variableOf = (flag: FlagName): string => `QUORUM_DRILL_${flag.toUpperCase().replaceAll("-", "_")}`;
