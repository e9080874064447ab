import {
  AFTER_RESTORE,
  KILLS,
  MAX_REWIND,
  PLACEMENTS,
  RESTORES,
  TOUCH_KINDS,
  type OutagePlan,
} from "../../cluster/outage-plan.js";
import { pin, strictWatches } from "../../config/common-options.js";
import type { Config } from "../../config/config.js";
import { replacesHosts } from "../../config/lab-options.js";
import { option, type Option } from "../../config/option.js";
import type { Scenario } from "../../config/scenario.js";
import { APPROVER_OPTIONS } from "../../subjects/approver/options.js";
import { readCommand, readRewinds, readTouch } from "./read-options.js";

declare module "../../config/config.js" {
  interface Config {
    /** Without `--kill`, preflight chooses one that suits the cluster. */
    killIsNamed?: true;
  }
}

const command = (flag: string, help: string): Option =>
  option.text(flag, {
    value: "command",
    help,
    read: (settings, { plan }) => readCommand(settings, flag, plan),
    title: () => undefined,
    simpler: () => [],
    weight: 3,
  });

export const OPTIONS: Option[] = [
  option.each("approver", PLACEMENTS, {
    help: "where the approver and the workloads of --pin run. Default: both on a lab, on-survivor on a cluster or with --expect",
    readEach(settings, { target, lab, expect }) {
      // The other placement cannot fail, so a reproducer leaves it out.
      const triesBoth = target === "lab" && expect === undefined && (replacesHosts(lab) || settings.has("pin"));
      return settings.choices("approver", PLACEMENTS) ?? PLACEMENTS.slice(0, triesBoth ? 2 : 1);
    },
    simpler: (side) => (side === "on-survivor" ? [{ part: side, rest: "off-survivor" }] : []),
    unseenByPreflight: true,
    weight: 80,
  }),
  pin,
  option.text("survivor", {
    value: "node",
    help: "the master that is not killed. Default: the one that runs the bastion, or else chosen by the seed",
    namesPartOfCluster: true,
  }),
  option.each("kill", KILLS, {
    help: "how the other two masters are stopped. Default: poweroff where a new Machine can replace a master, else stop-services",
    default: "poweroff",
    usual: ({ killIsNamed }: Partial<Config>) => (killIsNamed ? undefined : "poweroff"),
    simpler(part = "poweroff") {
      const plan = { killCommand: undefined, replaceCommand: undefined };
      return part === "poweroff" ? [] : [{ part, rest: "poweroff", plan, config: { killIsNamed: undefined } }];
    },
    weight: 3,
  }),
  command("kill-command", "for --kill command: stops the host in DRILL_NODE, DRILL_ADDRESS and DRILL_PROVIDER_ID"),
  command(
    "replace-command",
    "for --kill command: starts that host again, or joins another in its place. Default: a new Machine",
  ),
  option.each("restore", RESTORES, {
    help: "how quorum is restored. Default: snapshot",
    default: "snapshot",
    weight: 5,
  }),
  option.choice("after-restore", AFTER_RESTORE, {
    help: "on kubeadm, what to do after the restore with the kubelets and other components that have caches. Default: restart",
    usual: "restart",
    weight: 4,
  }),
  option.custom<OutagePlan["rewind"]>("rewind", {
    value: "list",
    help: `numbers of revisions to write after the backup, up to ${MAX_REWIND}, or auto. Default: auto`,
    default: "auto",
    read: () => undefined,
    readEach: readRewinds,
    simpler: (size) => (size ? [{ part: String(size), rest: 0 }] : []),
    // Rewinds span five orders of magnitude, so it is those that are halved.
    between: (low, high) => Math.round(Math.sqrt(Math.max(low, 1) * high)),
    unseenByPreflight: true,
    weight: 70,
  }),
  option.custom<string[]>("touch", {
    value: "list",
    help: `resources to change after the backup, so that their watches can go stale: ${TOUCH_KINDS.join(", ")}, any other as resource[[/namespace]/name], none, or auto for machines, nodes and all that the pinned pods watch. Default: auto with --pin, else machines,nodes`,
    usual: (_, plan) => (plan?.pin ? "auto" : "machines,nodes"),
    read: readTouch,
    write: (kinds) => kinds.join() || "none",
    title: (kinds) => (kinds.join() === "auto" ? undefined : kinds.toSorted().join("+") || "none"),
    simpler: (kinds = []) => kinds.toReversed().map((part) => ({ part, rest: kinds.filter((kind) => kind !== part) })),
    weight: 60,
  }),
  option.choice("replace-names", ["new", "same"], {
    help: "the names of the replacement Machines. Default: new",
    default: "new",
    weight: 6,
  }),
  option.duration("backup-age", {
    help: "extra time between the backup and the kill. After a minute, bookmarks have reached every watch. Default: 0s",
    default: 0,
    unseenByPreflight: true,
    weight: 2,
  }),
  option.duration("outage", {
    help: "extra time without quorum. After about 33s the API server closes its watches, so clients relist. Default: 0s",
    default: 0,
    unseenByPreflight: true,
    weight: 1,
  }),
  ...APPROVER_OPTIONS,
  strictWatches,
];

export const noteNamedKill: Scenario["configure"] = (settings, { target, lab }) =>
  settings.has("kill") && (target !== "lab" || !replacesHosts(lab)) ? { killIsNamed: true } : {};
