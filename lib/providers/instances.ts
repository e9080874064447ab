import { Ec2, parseProviderId } from "../access/ec2.js";
import type { Master } from "../cluster/masters.js";
import type { Access } from "../engine/cluster.js";
import { callLimitsOf } from "../engine/connect.js";
import { RefusedError } from "../support/errors.js";

/** Lends an EC2 client for the region of a master's instance. */
export async function withInstance<T>(
  access: Access,
  master: Master,
  use: (ec2: Ec2, instanceId: string) => Promise<T>,
): Promise<T> {
  const instance = parseProviderId(master.providerID);
  if (!instance) {
    throw new RefusedError(
      `Machine ${master.machineName} has the providerID "${master.providerID ?? ""}", which names no EC2 instance`,
      "Use --kill poweroff or --kill machine-delete.",
    );
  }
  const ec2 = await Ec2.connect(instance.region, access.env, callLimitsOf(access));
  try {
    return await use(ec2, instance.instanceId);
  } finally {
    ec2.close();
  }
}

/** Proves that the instance is this cluster's and this Node's, and that the credentials may stop or terminate it. */
export function requireKillable(
  access: Access,
  clusterName: string,
  master: Master,
  action: "stop" | "terminate",
): Promise<void> {
  return withInstance(access, master, async (patient, id) => {
    const ec2 = patient.with({ retryForMs: access.deadlines.connect });
    const [instance] = await ec2.describe([id]);
    const refuse = (problem: string): never => {
      throw new RefusedError(
        `the instance ${id} of ${master.name} ${problem}`,
        "Check that the AWS credentials and endpoint are those of this cluster's account.",
      );
    };
    if (!instance) return refuse("is unknown to EC2");
    const tag = `kubernetes.io/cluster/${clusterName}`;
    if (!(tag in instance.tags)) refuse(`lacks the tag ${tag}`);
    if (!instance.privateAddresses.some((address) => master.internalAddresses.includes(address))) {
      refuse(
        `has the addresses ${instance.privateAddresses.join(", ")}, not the Node's ${master.internalAddresses.join(", ")}`,
      );
    }
    await ec2.assertAllowed(action, [id]);
  });
}
