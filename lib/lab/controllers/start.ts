import { replacesHosts } from "../../config/lab-options.js";
import { GUARD_OFF_OVERRIDE, OPERAND_NAMES } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import type { Deployment } from "../../objects/types.js";
import { ControlLoop } from "../shared/control-loop.js";
import { countOf } from "../supervisor/add-ons.js";
import { loadManifests } from "../supervisor/cluster-objects.js";
import type { World } from "../supervisor/world.js";
import { Aftermath } from "./aftermath.js";
import { enforceApprover, reportOperators, type OperatorState } from "./cluster-operators.js";
import { reconcileEtcdGuard } from "./etcd-guard.js";
import { EtcdMembership } from "./etcd-membership.js";
import { installKubernetes } from "./installer.js";
import { releaseExpiredLeases } from "./leases.js";
import { reconcileMachineSet } from "./machine-set.js";
import { reconcileMachines } from "./machines.js";
import { reconcileRemediations, REMEDIATIONS } from "./remediations.js";
import { reconcileRollout } from "./rollouts.js";
import { look, type Operator } from "./view.js";
import { reconcileWorkerSets, workerSetsPath } from "./worker-sets.js";

const TICK_MS = 1000;
/** While a member joins or a rollout runs, what they wait for is outside the API and sends no event. */
const BUSY_TICK_MS = 150;

/** Starts what OpenShift's operators would do, for as long as the lab lives. */
export function startControllers(world: World): void {
  const { api, flavor, spec } = world;
  const hasWorkers = countOf(spec, "workers") > 0;
  const aftermath = new Aftermath(world);
  const membership = new EtcdMembership(world, aftermath);
  const approver = loadManifests(world, "approver.yaml").find(({ kind }) => kind === "Deployment") as Deployment;

  const machineApi: ControlLoop = new ControlLoop("machine api", TICK_MS, async () => {
    aftermath.observe();
    if (await aftermath.obstacle()) return machineApi.wakeAfter(BUSY_TICK_MS);
    const view = await look(world);
    await reconcileMachines(world, view);
    if (flavor.hasControlPlaneMachineSet && replacesHosts(spec.options)) await reconcileMachineSet(world, view);
    if (hasWorkers) await reconcileWorkerSets(world, view);
  });

  const operators = new ControlLoop("operators", TICK_MS, async () => {
    aftermath.observe();
    const [view, members, networkProblem, ...objects] = await Promise.all([
      look(world),
      membership.members(),
      aftermath.networkProblem(),
      ...OPERAND_NAMES.map((operand) => api.send<Operator>("GET", paths.operator(operand))),
    ]);
    const healthy = view.masters.filter((host) =>
      members.some(({ name, isLearner }) => name === host.name && !isLearner),
    );
    const guardOff = objects[0]?.spec?.unsupportedConfigOverrides?.[GUARD_OFF_OVERRIDE] === true;
    const withheld = flavor.guardsQuorum && healthy.length < 3 && !guardOff;

    const states: Record<string, OperatorState> = { network: { degraded: networkProblem }, "machine-api": {} };
    const rollout = { view, members, membership, aftermath, withheld };
    for (const [index, operand] of OPERAND_NAMES.entries()) {
      const complete = await reconcileRollout(world, operand, objects[index] as Operator, rollout);
      const stale = aftermath.awaitingRedeploy.has(operand) ? "not redeployed since the restore" : undefined;
      const fragile =
        operand === "etcd" && withheld
          ? `etcd has ${healthy.length} healthy members, which is not fault tolerant`
          : undefined;
      states[operand] = {
        progressing: complete ? undefined : "not every master is at the latest revision",
        degraded: fragile ?? stale,
      };
    }
    await reportOperators(api, states);
    if (flavor.guardsQuorum) await reconcileEtcdGuard(world, view, members);
    await enforceApprover(api, approver);

    if (view.masters.length >= 3 && Object.values(states).some(({ progressing }) => progressing)) {
      operators.wakeAfter(BUSY_TICK_MS);
    }
    installKubernetes(view, members, aftermath);
    if (await membership.reconcile(members, view, !withheld)) operators.wake();
  });

  if (spec.options.platform !== "none") {
    machineApi.wakeOn(api, paths.machines, paths.nodes, ...(hasWorkers ? [workerSetsPath(world)] : [])).start();
  }
  if (spec.options.suites.includes("isolated-master")) {
    new ControlLoop("remediations", BUSY_TICK_MS, () => reconcileRemediations(api)).wakeOn(api, REMEDIATIONS).start();
  }
  new ControlLoop("leases", TICK_MS, () => releaseExpiredLeases(api)).wakeOn(api, paths.nodes).start();
  const operatorLists = OPERAND_NAMES.map((operand) => paths.operator(operand).replace(/\/cluster$/, ""));
  operators.wakeOn(api, paths.nodes, ...operatorLists).start();
}
