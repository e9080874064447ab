import { ETCD_NAMESPACE } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { addressesOf, isDeleting, nameOf } from "../../objects/read.js";
import type { Pod } from "../../objects/types.js";
import { IDLE_IMAGE } from "../real/images.js";
import { tolerate } from "../shared/api.js";
import type { World } from "../supervisor/world.js";
import { addressOf, type Member } from "./etcd-membership.js";
import type { View } from "./view.js";

const PODS = paths.pods(ETCD_NAMESPACE);

/** What protects quorum from 4.11: a guard pod on each master, and a hook that stays while a Machine is a member. */
export async function reconcileEtcdGuard(
  { api }: World,
  { machines, nodes, masters }: View,
  members: Member[],
): Promise<void> {
  for (const machine of machines.filter(isDeleting)) {
    const isMember = members.some((member) => addressesOf(machine, "InternalIP").includes(addressOf(member)));
    if (isMember || !machine.spec?.lifecycleHooks) continue;
    await api.patch(at(paths.machines, nameOf(machine)), { spec: { lifecycleHooks: null } }).catch(tolerate(404));
  }

  const guarded = (await api.list<Pod>(`${PODS}?labelSelector=app%3Dguard`)).map(({ spec }) => spec?.nodeName);
  const cordoned = nodes.filter(({ spec }) => spec?.unschedulable).map(nameOf);
  for (const { name } of masters.filter((host) => ![...guarded, ...cordoned].includes(host.name))) {
    const spec = {
      nodeName: name,
      hostNetwork: true,
      tolerations: [{ operator: "Exists" }],
      containers: [{ name: "guard", image: IDLE_IMAGE, imagePullPolicy: "Never" }],
    };
    // 403: the namespace has no service account yet.
    await api
      .create(PODS, { metadata: { name: `etcd-guard-${name}`, labels: { app: "guard" } }, spec })
      .catch(tolerate(403));
  }
}
