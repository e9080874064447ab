import { RefusedError } from "../support/errors.js";
import type { AwsOptions } from "./aws.js";
import { type ElbApi, ElbError, type ListedBalancer } from "./elb-api.js";
import { connectClassic } from "./elb-classic.js";
import { connectV2 } from "./elb-v2.js";
import { allowManyListeners } from "./retry.js";

export { ElbError };

export interface FoundBalancer {
  type: "classic" | "v2";
  name: string;
  /** The IDs of its registered instances, healthy or not. */
  backends: string[];
}

const MAX_NAME_LENGTH = 32;

/** What Kubernetes' AWS cloud provider calls the balancer of a Service. */
export function balancerNameOf(serviceUid: string): string {
  return `a${serviceUid.replaceAll("-", "")}`.slice(0, MAX_NAME_LENGTH);
}

/** Reads the load balancers of one region, classic and v2 alike. */
export class Elb {
  readonly #apis: readonly ElbApi[];

  private constructor(
    apis: readonly ElbApi[],
    readonly options: AwsOptions,
  ) {
    this.#apis = apis;
    allowManyListeners(options.signal);
  }

  /** Contacts nothing yet. */
  static async connect(region: string, env: NodeJS.ProcessEnv, options: AwsOptions): Promise<Elb> {
    return new Elb([await connectClassic(region, env), await connectV2(region, env)], options);
  }

  /** The same connections under other options. */
  with(overrides: Partial<AwsOptions>): Elb {
    return new Elb(this.#apis, { ...this.options, ...overrides });
  }

  /** Refuses unless both APIs answer the calls that `find` makes. */
  async assertReadable(): Promise<void> {
    try {
      for (const api of this.#apis) await api.probe(this.options);
    } catch (error) {
      throw error instanceof ElbError ? new RefusedError(error.message, error.remedy) : error;
    }
  }

  /** By name first, which spares reading every balancer of the account. */
  async find({ dnsName, name }: { dnsName?: string; name?: string }): Promise<FoundBalancer | undefined> {
    const balancer = (await this.#named(name, dnsName)) ?? (await this.#at(dnsName));
    const backends = await balancer?.backends();
    return balancer && backends && { type: balancer.type, name: balancer.name, backends };
  }

  /** Ends the connections of this client and of all made from it by `with`, for good. */
  close(): void {
    for (const api of this.#apis) api.close();
  }

  /** Each API may have a balancer of the same name. The DNS name then tells them apart. */
  async #named(name: string | undefined, dnsName: string | undefined): Promise<ListedBalancer | undefined> {
    if (!name) return undefined;
    let first: ListedBalancer | undefined;
    for await (const balancer of this.#list(name)) {
      if (!dnsName || sameHost(balancer.dnsName, dnsName)) return balancer;
      first ??= balancer;
    }
    return first;
  }

  async #at(dnsName: string | undefined): Promise<ListedBalancer | undefined> {
    if (!dnsName) return undefined;
    for await (const balancer of this.#list()) {
      if (sameHost(balancer.dnsName, dnsName)) return balancer;
    }
    return undefined;
  }

  async *#list(name?: string): AsyncGenerator<ListedBalancer> {
    for (const api of this.#apis) yield* api.list(this.options, name);
  }
}

function sameHost(one: string, other: string): boolean {
  const plain = (host: string): string => host.toLowerCase().replace(/\.$/, "");
  return plain(one) === plain(other);
}
