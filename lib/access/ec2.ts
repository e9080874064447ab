import type * as Sdk from "@aws-sdk/client-ec2";
import { ExplainedError, RefusedError } from "../support/errors.js";
import { AwsError, AwsLink, type AwsOptions, type AwsService } from "./aws.js";
import { allowManyListeners } from "./retry.js";

export interface Instance {
  id: string;
  /** `pending`, `running`, `stopping`, `stopped`, `shutting-down` or `terminated`. */
  state: string;
  privateAddresses: string[];
  tags: Record<string, string>;
}

export class Ec2Error extends AwsError {}

interface Connection {
  sdk: typeof Sdk;
  client: Sdk.EC2Client;
  link: AwsLink;
}

const EC2: AwsService = {
  label: "EC2",
  prefix: "ec2",
  endpointVariable: "AWS_ENDPOINT_URL_EC2",
  resources: "the cluster's master instances",
  errorClass: Ec2Error,
};
const MAX_FILTER_VALUES = 200;

/** Reads `aws:///us-east-1a/i-0abc…`. Local and Wavelength zones only add to their region's name. */
export function parseProviderId(
  providerID: string | undefined,
): { zone: string; region: string; instanceId: string } | undefined {
  const form = /^aws:\/\/\/?(([a-z]{2,4}(?:-[a-z]+)+-\d+)(?:[a-z]|-[a-z0-9-]+))\/(i-[0-9a-f]+)$/;
  const [, zone, region, instanceId] = form.exec(providerID?.trim() ?? "") ?? [];
  return zone && region && instanceId ? { zone, region, instanceId } : undefined;
}

/** The few EC2 calls that a kill needs, in one region. */
export class Ec2 {
  readonly #connection: Connection;

  private constructor(
    connection: Connection,
    readonly options: AwsOptions,
  ) {
    this.#connection = connection;
    allowManyListeners(options.signal);
  }

  /** Contacts nothing yet. */
  static async connect(region: string, env: NodeJS.ProcessEnv, options: AwsOptions): Promise<Ec2> {
    const { link, settings } = await AwsLink.open(EC2, region, env);
    const sdk = await import("@aws-sdk/client-ec2");
    return new Ec2({ sdk, client: new sdk.EC2Client(settings), link }, options);
  }

  /** The same connections under other options. */
  with(overrides: Partial<AwsOptions>): Ec2 {
    return new Ec2(this.#connection, { ...this.options, ...overrides });
  }

  /** Unknown IDs are absent from the result. */
  async describe(ids: readonly string[]): Promise<Instance[]> {
    const { sdk, client } = this.#connection;
    const instances: Instance[] = [];
    for (let start = 0; start < ids.length; start += MAX_FILTER_VALUES) {
      // With InstanceIds in place of a filter, one unknown ID would fail the whole call.
      const Filters = [{ Name: "instance-id", Values: ids.slice(start, start + MAX_FILTER_VALUES) }];
      let NextToken: string | undefined;
      do {
        const command = new sdk.DescribeInstancesCommand({ Filters, NextToken });
        const page = await this.#call("DescribeInstances", ids, (abortSignal) => client.send(command, { abortSignal }));
        instances.push(...(page.Reservations ?? []).flatMap(({ Instances = [] }) => Instances.map(toInstance)));
        NextToken = page.NextToken || undefined;
      } while (NextToken);
    }
    return instances;
  }

  /** Like a power cut. Returns when EC2 has accepted the call, not when the instance is down. */
  stop(id: string): Promise<void> {
    return this.#change("stop", [id]);
  }

  terminate(id: string): Promise<void> {
    return this.#change("terminate", [id]);
  }

  /** Asks EC2 whether it would allow the action, and changes nothing. */
  async assertAllowed(action: "stop" | "terminate", ids: readonly string[]): Promise<void> {
    if (ids.length === 0) return;
    try {
      await this.#change(action, ids, true);
    } catch (error) {
      if (!(error instanceof Ec2Error)) throw error;
      if (error.code === "DryRunOperation") return;
      throw new RefusedError(error.message, error.remedy);
    }
    throw new ExplainedError(
      `EC2 ${this.#connection.link.route} ignored DryRun, and may have begun to ${action} ${ids.join(", ")}`,
      "Check those instances, and use an endpoint that honours DryRun.",
    );
  }

  /** Ends the connections of this client and of all made from it by `with`, for good. */
  close(): void {
    this.#connection.link.close();
  }

  async #change(action: "stop" | "terminate", ids: readonly string[], DryRun?: true): Promise<void> {
    const { sdk, client } = this.#connection;
    // Force alone still lets the system shut down first, and etcd then hands its leadership over.
    const input = { InstanceIds: [...ids], DryRun, SkipOsShutdown: true };
    if (action === "stop") {
      const command = new sdk.StopInstancesCommand({ ...input, Force: true });
      await this.#call("StopInstances", ids, (abortSignal) => client.send(command, { abortSignal }));
    } else {
      const command = new sdk.TerminateInstancesCommand(input);
      await this.#call("TerminateInstances", ids, (abortSignal) => client.send(command, { abortSignal }));
    }
  }

  #call<T>(operation: string, ids: readonly string[], send: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.#connection.link.call(this.options, { operation, subject: ids.join(", "), send });
  }
}

function toInstance(instance: Sdk.Instance): Instance {
  const addresses = (instance.NetworkInterfaces ?? []).flatMap((card) => [
    ...(card.PrivateIpAddresses ?? []).map((entry) => entry.PrivateIpAddress),
    ...(card.Ipv6Addresses ?? []).map((entry) => entry.Ipv6Address),
  ]);
  return {
    id: instance.InstanceId ?? "",
    state: instance.State?.Name ?? "unknown",
    privateAddresses: [...new Set([instance.PrivateIpAddress, ...addresses].flatMap((address) => address || []))],
    tags: Object.fromEntries((instance.Tags ?? []).map(({ Key = "", Value = "" }) => [Key, Value])),
  };
}
