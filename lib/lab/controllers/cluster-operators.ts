import { APPROVER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { nameOf } from "../../objects/read.js";
import type { ClusterOperator, ClusterVersion, Deployment } from "../../objects/types.js";
import type { Api } from "../shared/api.js";
import { holds } from "./view.js";

export interface OperatorState {
  progressing?: string;
  degraded?: string;
}

export async function reportOperators(api: Api, states: Record<string, OperatorState>): Promise<void> {
  const operators = await api.list<ClusterOperator>(paths.clusterOperators);
  const condition = (type: string, message?: string): object => ({
    type,
    status: message ? "True" : "False",
    message: message ?? "",
  });
  await Promise.all(
    Object.entries(states).map(async ([name, { progressing, degraded }]) => {
      const available = { type: "Available", status: "True" };
      const status = {
        conditions: [available, condition("Progressing", progressing), condition("Degraded", degraded)],
      };
      if (holds(operators.find((operator) => nameOf(operator) === name)?.status, status)) return;
      await api.patch(at(paths.clusterOperators, name, "status"), { status });
    }),
  );
}

/** The cluster-version operator: it puts the approver's containers back unless an override says to leave them. */
export async function enforceApprover(api: Api, shipped: Deployment): Promise<void> {
  const path = at(paths.deployments(APPROVER.namespace), APPROVER.deployment);
  const containers = shipped.spec?.template?.spec?.containers;
  const deployment = await api.get<Deployment>(path);
  if (holds(deployment?.spec?.template?.spec?.containers, containers)) return;
  const overrides = (await api.get<ClusterVersion>(at(paths.clusterVersions, "version")))?.spec?.overrides ?? [];
  const { namespace, deployment: name } = APPROVER;
  const wanted = { kind: "Deployment", group: "apps", namespace, name, unmanaged: true };
  if (!overrides.some((override) => holds(override, wanted))) {
    await api.patch(path, { spec: { template: { spec: { containers } } } });
  }
}
