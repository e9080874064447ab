// The kills after which a new Machine replaces the victim.
import { OutcomeUnknownError } from "../access/ssh.js";
import { deleteMachine, machineOf } from "../cluster/machines.js";
import { at, paths } from "../objects/paths.js";
import { isDeleting } from "../objects/read.js";
import { DeadlineError, NoVerdictError, RefusedError } from "../support/errors.js";
import { requireKillable, withInstance } from "./instances.js";
import { isSilent, type Provider } from "./provider.js";

const POWER_OFF = "sudo -n systemctl poweroff --force --force";

/** Where a new Machine gets a new instance. On bare metal it needs a spare host, and the old one is never chosen. */
const PLATFORMS_WITH_INSTANCES =
  "alibabacloud aws azure gcp ibmcloud kubevirt libvirt nutanix openstack ovirt powervs vsphere".split(" ");

export const createsInstances = (platform: string): boolean => PLATFORMS_WITH_INSTANCES.includes(platform);

export const powerOff: Provider = {
  describeKill: ({ name }) => ({ on: name, command: POWER_OFF }),
  async kill({ ssh, deadlines, signal }, victim) {
    const result = await ssh.run(victim, POWER_OFF, { timeoutMs: deadlines.silence }).catch((error: unknown) => {
      // A host that loses power hangs up or falls silent; it does not report success.
      if (signal.aborted || !(error instanceof OutcomeUnknownError || error instanceof DeadlineError)) throw error;
    });
    if (result?.code) {
      throw new NoVerdictError(`${POWER_OFF} exited ${result.code}: ${(result.stdout + result.stderr).trim()}`);
    }
  },
  isDown: isSilent,
};

export const ec2 = (action: "stop" | "terminate"): Provider => ({
  requireAvailable(access, { platform, name }, victims) {
    if (platform !== "aws") {
      throw new RefusedError(
        `--kill ec2-${action} needs AWS, and this cluster's platform is ${platform || "unknown"}`,
        "Use --kill poweroff or --kill machine-delete.",
      );
    }
    return Promise.all(victims.map((victim) => requireKillable(access, name, victim, action)));
  },
  describeKill: ({ providerID }) => ({
    on: "EC2",
    command: `aws ec2 ${action}-instances${action === "stop" ? " --force" : ""} --skip-os-shutdown --instance-ids ${providerID?.split("/").at(-1)}`,
  }),
  kill: (cluster, victim) => withInstance(cluster, victim, (client, id) => client[action](id)),
  isDown: isSilent,
  isUnderWay: (cluster, victim) =>
    withInstance(cluster, victim, async (client, id) => (await client.describe([id]))[0]?.state !== "running"),
});

export const machineDelete: Provider = {
  describeKill: ({ machineName }) => ({ on: "API", command: `DELETE ${at(paths.machines, machineName)}` }),
  kill: (cluster, { machineName, machineUid }) => deleteMachine.apply(cluster, { name: machineName, uid: machineUid }),
  isDown: isSilent,
  async isUnderWay(cluster, victim) {
    const machine = await machineOf(cluster, victim);
    return machine === undefined || isDeleting(machine);
  },
};
