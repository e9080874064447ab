// The library of faults, and the one list of those that a schedule can draw.
import { UnmetNeedError } from "../support/errors.js";
import { COMPONENTS, ELECTED } from "./control-plane.js";
import { compact, killEtcdLeader } from "./etcd.js";
import { defineFault, type Fault } from "./fault.js";
import { killLeaseHolder, leaseHolder } from "./lease.js";
import { cutsSsh, partition, requirePort, requireWayIn } from "./partition.js";
import { pause, processIds, restart } from "./processes.js";

export { noteControlPlane } from "./control-plane.js";
export { compact, etcdctlOn, etcdLeader, killEtcdLeader } from "./etcd.js";
export { defineFault, faultNamed, type Fault, type ScheduledFault } from "./fault.js";
export { healHostFaults, hostFault, type ActiveFault, type HostFault } from "./host-fault.js";
export { killLeaseHolder, leaseHolder } from "./lease.js";
export { partition } from "./partition.js";
export { pause, restart } from "./processes.js";

const ETCD_PEER_PORT = "2380";

const requireProcess: Fault["available"] = async ({ access }, { what: process = "etcd" }, hosts) => {
  for (const host of hosts) {
    if ((await processIds(access, { host, process })).length === 0)
      throw new UnmetNeedError(`no process named ${process} runs on ${host.name}`);
  }
};

defineFault({
  name: "partition",
  draw: ({ pick, on, holdMs }) => ({ what: pick([undefined, ETCD_PEER_PORT]), on, holdMs }),
  async available({ access }, { what }, hosts) {
    if (what !== undefined) requirePort(Number(what));
    if (cutsSsh(what === undefined ? what : Number(what))) await requireWayIn(access, hosts);
  },
  inject: (run, { what, host, masters, healAfterMs }) =>
    partition(run, {
      hosts: [host],
      from: masters.filter((one) => one !== host),
      port: what === undefined ? what : Number(what),
      healAfterMs,
    }),
});

defineFault({
  name: "pause",
  draw: ({ pick, on, holdMs }) => ({ what: pick(COMPONENTS), on, holdMs }),
  available: requireProcess,
  inject: (run, { what = "etcd", host, healAfterMs }) => pause(run, { host, process: what, healAfterMs }),
});

defineFault({
  name: "restart",
  draw: ({ pick, on }) => ({ what: pick(COMPONENTS), on }),
  available: requireProcess,
  inject: (run, { what = "etcd", host }) => restart(run, { host, process: what }),
});

defineFault({ name: "compact", draw: ({ on }) => ({ on }), inject: (run, { host }) => compact(run, host) });

defineFault({
  name: "leader-kill",
  draw: ({ pick }) => ({ what: pick(["etcd", ...ELECTED]) }),
  available: async ({ access }, { what = "etcd" }) => what === "etcd" || leaseHolder(access, { name: what }),
  async inject(run, { what = "etcd", masters }) {
    await (what === "etcd" ? killEtcdLeader(run, masters) : killLeaseHolder(run, { name: what }));
  },
});
