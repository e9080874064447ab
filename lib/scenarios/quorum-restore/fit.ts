// Whether what a quorum restore's plan asks for can be done on this cluster.
import { hasActiveMachineSet } from "../../cluster/machines.js";
import type { Master } from "../../cluster/masters.js";
import { outagePlanOf, type Kill, type OutagePlan } from "../../cluster/outage-plan.js";
import { offeredRestores, type Scripts } from "../../cluster/scripts.js";
import type { RestoreProcedure } from "../../distributions/restore-procedure.js";
import { HOW_TO_AUDIT, noAuditLog } from "../../engine/audit-log.js";
import type { Access } from "../../engine/cluster.js";
import type { Facts } from "../../engine/facts.js";
import type { Preflight } from "../../engine/preflight.js";
import { paths } from "../../objects/paths.js";
import { isMasterMachine } from "../../objects/read.js";
import type { Machine } from "../../objects/types.js";
import { replacesMachines } from "../../providers/index.js";
import { createsInstances } from "../../providers/machine-api.js";
import { RefusedError } from "../../support/errors.js";

/** Undefined where a new Machine would get a host. */
async function whyNothingReplaces({ access, facts }: Preflight): Promise<string | undefined> {
  const machines = await access.kube.listIfServed<Machine>(paths.machines);
  if (facts.distribution !== "openshift" || !machines?.items.some(isMasterMachine))
    return "the masters have no Machines";
  if (createsInstances(facts.platform)) return undefined;
  return `on the platform ${facts.platform || "none"} a new Machine is not known to get a host`;
}

/** A host is destroyed only where something will replace it. */
export async function chooseKill(preflight: Preflight): Promise<Kill> {
  const plan = outagePlanOf(preflight.plan);
  const obstacle = replacesMachines(plan) ? await whyNothingReplaces(preflight) : undefined;
  if (obstacle === undefined) return plan.kill;
  if (!preflight.config.killIsNamed) return "stop-services";
  throw new RefusedError(
    `--kill ${plan.kill} would take away two masters that nothing replaces: ${obstacle}`,
    "Use --kill stop-services, or --kill command with --kill-command and --replace-command.",
  );
}

/** A flag that meant nothing here would let its user trust a run that did something else. */
export function requireFittingPlan({ facts, config }: Preflight, procedure: RestoreProcedure, plan: OutagePlan): void {
  const lacksApprover = facts.approverImage === undefined && "the cluster has no machine approver";
  const keepsMachines = !replacesMachines(plan) && `--kill ${plan.kill} makes no new Machine`;
  const misfits: [flag: string, isGiven: boolean, why: string | false][] = [
    ["--after-restore", plan.afterRestore !== undefined, !procedure.restartCaches && "it is for kubeadm"],
    ["--approver off-survivor", plan.approver === "off-survivor" && !plan.pin, lacksApprover],
    ["--approver-image", config.approverImage !== undefined, lacksApprover],
    ["--approver-verbosity", config.approverVerbosity !== undefined, lacksApprover],
    ["--touch csrs", plan.touch.includes("csrs"), keepsMachines],
    ["--replace-names same", plan.replaceNames === "same", keepsMachines],
  ];
  for (const [flag, isGiven, why] of misfits) {
    if (isGiven && why) throw new RefusedError(`${flag} means nothing here: ${why}`, "Leave it out.");
  }
}

const NO_INSTANCE_GROUP =
  "on this version for GCP a new master joins no instance group, so the survivor stays the internal API's only backend";

/** The Machine API has registered masters since 4.13, and since the 4.12 releases of June 2023. */
function leavesMastersOutOfBalancer({ distribution, platform, version = "" }: Facts, plan: OutagePlan): boolean {
  const [, minor = NaN, patch = NaN] = /^4\.(\d+)\.(\d+)/.exec(version)?.map(Number) ?? [];
  const isOld = minor < 12 || (minor === 12 && patch <= 20);
  return distribution === "openshift" && platform === "gcp" && isOld && replacesMachines(plan);
}

export const instanceGroupWarnings = (facts: Facts, plan: OutagePlan): string[] =>
  leavesMastersOutOfBalancer(facts, plan)
    ? [`${NO_INSTANCE_GROUP}. Add each new master to its zone's group before the next drill`]
    : [];

export function requireOneRunOnOldGcp({ facts, config }: Preflight, plan: OutagePlan): void {
  if (!config.repeatsOnCluster || !leavesMastersOutOfBalancer(facts, plan)) return;
  throw new RefusedError(
    `a second run could cut every node off from the API: ${NO_INSTANCE_GROUP}`,
    "Run one plan once, and add each new master to its zone's instance group before the next drill.",
  );
}

export function requireRestore({ restore }: OutagePlan, scripts: Scripts, survivor: Master): void {
  const offered = offeredRestores(scripts);
  if (offered.includes(restore)) return;
  throw new RefusedError(
    `--restore ${restore} is not offered by the scripts on ${survivor.name}`,
    `Use --restore ${offered.join(" or ")}.`,
  );
}

export async function requireReplaceable(access: Access, plan: OutagePlan): Promise<void> {
  if (plan.replaceNames === "new" || !(await hasActiveMachineSet(access))) return;
  throw new RefusedError(
    "--replace-names same cannot work: the active ControlPlaneMachineSet names the new Machines",
    "Leave it out.",
  );
}

export function requireAuditLogs({ plan, config }: Preflight, masters: Master[]): void {
  const flag = plan.pin ? "--pin" : config.strictWatches && "--strict-watches";
  const unlogged = masters.find(({ auditLog }) => auditLog === undefined);
  if (flag && unlogged) throw new RefusedError(`${flag} cannot work: ${noAuditLog(unlogged.name)}`, HOW_TO_AUDIT);
}
