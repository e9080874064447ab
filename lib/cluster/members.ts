import { runOn, waitOn } from "../engine/cluster.js";
import { etcdctlCommand, requireMembers } from "../engine/etcd.js";
import { defineOperation } from "../engine/operation.js";
import { messageOf } from "../support/errors.js";
import { notYet } from "../support/wait.js";
import { outageOf } from "./outage.js";

export const removeMember = defineOperation<{ addresses: string[] }>({
  name: "remove-etcd-member",
  describe: ({ addresses }) => etcdctlCommand({}, "member", "remove", `<the member at ${addresses[0]}>`),
  async apply(cluster, { addresses }) {
    const { survivor } = outageOf(cluster.journal);
    const member = (await requireMembers(cluster, survivor)).find(({ address }) => addresses.includes(address));
    if (!member) return;
    const command = etcdctlCommand(survivor, "member", "remove", member.id);
    // etcd changes its members only when they have been connected for five seconds.
    await waitOn(cluster, `etcd to remove ${member.name || member.id}`, cluster.deadlines.rollout, () =>
      runOn(cluster, survivor, command).catch((error: unknown) => {
        if (!messageOf(error).includes("etcdserver: unhealthy cluster")) throw error;
        return notYet("it says that the cluster is unhealthy");
      }),
    );
  },
});
