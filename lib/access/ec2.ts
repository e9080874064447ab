import type * as Sdk from "@aws-sdk/client-ec2";
import { codeOf, DeadlineError, ExplainedError, messageOf, RefusedError } from "../support/errors.js";
import { withDeadline } from "../support/wait.js";
import { readSetting } from "./environment.js";
import { createAgent, proxyFromEnvironment } from "./proxy.js";
import { allowManyListeners, retrying, type RetryOptions } from "./retry.js";

export interface Ec2Options extends RetryOptions {
  /** For one attempt. */
  requestTimeoutMs: number;
}

export interface Instance {
  id: string;
  /** `pending`, `running`, `stopping`, `stopped`, `shutting-down` or `terminated`. */
  state: string;
  privateAddresses: string[];
  tags: Record<string, string>;
}

export class Ec2Error extends ExplainedError {
  constructor(
    message: string,
    /** EC2's own, such as `IncorrectInstanceState`; with no answer, `Timeout` or the network error's code. */
    readonly code: string,
    readonly isTransient: boolean,
    remedy?: string,
  ) {
    super(message, remedy);
  }
}

interface Connection {
  sdk: typeof Sdk;
  client: Sdk.EC2Client;
  /** Where calls go, for messages. */
  route: string;
  closing: AbortController;
}

const MAX_FILTER_VALUES = 200;
/** EC2 counts throttled calls too, so the pauses grow longer than elsewhere. */
const MAX_PAUSE_MS = 2000;
const THROTTLED = /^(RequestLimitExceeded|Throttl|RequestThrottled|EC2Throttled|TooManyRequests)/;
const BAD_CREDENTIALS = /^(CredentialsProviderError|AuthFailure|InvalidClientTokenId|SignatureDoesNot|ExpiredToken)/;
const FORBIDDEN = /^(UnauthorizedOperation|AccessDenied)/;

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
    readonly options: Ec2Options,
  ) {
    this.#connection = connection;
    allowManyListeners(options.signal);
  }

  /** Contacts nothing yet. Keys in `env` come first, as in the SDK's default chain, which does the rest. */
  static async connect(region: string, env: NodeJS.ProcessEnv, options: Ec2Options): Promise<Ec2> {
    const endpoint = readSetting(env, "AWS_ENDPOINT_URL_EC2", "AWS_ENDPOINT_URL");
    const domain = region.startsWith("cn-") ? "amazonaws.com.cn" : "amazonaws.com";
    const url = URL.parse(endpoint?.value ?? `https://ec2.${region}.${domain}`);
    if (!url || !["http:", "https:"].includes(url.protocol)) {
      const setting = endpoint ? `${endpoint.variable}=${endpoint.value}` : `the region ${region}`;
      throw new RefusedError(`${setting} gives no http or https URL`, "Correct it, or unset it to reach AWS itself.");
    }
    const proxy = proxyFromEnvironment(env, url);
    const closing = new AbortController();
    allowManyListeners(closing.signal);
    const agent = await createAgent(url, proxy, closing.signal);

    // The SDK takes this switch from nowhere else. Its version is pinned to one that supports Node.js 20.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
    const sdk = await import("@aws-sdk/client-ec2");
    const client = new sdk.EC2Client({
      region,
      endpoint: endpoint?.value,
      credentials: keysIn(env),
      profile: readSetting(env, "AWS_PROFILE")?.value,
      maxAttempts: 1,
      requestHandler: url.protocol === "https:" ? { httpsAgent: agent } : { httpAgent: agent },
    });
    const place = endpoint ? `at ${url.origin} (${endpoint.variable})` : `in ${region}`;
    const route = proxy ? `${place} through ${proxy.label}` : place;
    return new Ec2({ sdk, client, route, closing }, options);
  }

  /** The same connections under other options. */
  with(overrides: Partial<Ec2Options>): Ec2 {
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

  /** Forced, like a power cut. Returns when EC2 has accepted the call, not when the instance is down. */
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
      `EC2 ${this.#connection.route} ignored DryRun, and may have begun to ${action} ${ids.join(", ")}`,
      "Check those instances, and use an endpoint that honours DryRun.",
    );
  }

  /** Ends the connections of this client and of all made from it by `with`, for good. */
  close(): void {
    this.#connection.closing.abort(new ExplainedError("the EC2 client is closed"));
    this.#connection.client.destroy();
  }

  async #change(action: "stop" | "terminate", ids: readonly string[], DryRun?: true): Promise<void> {
    const { sdk, client } = this.#connection;
    const input = { InstanceIds: [...ids], DryRun };
    if (action === "stop") {
      const command = new sdk.StopInstancesCommand({ ...input, Force: true });
      await this.#call("StopInstances", ids, (abortSignal) => client.send(command, { abortSignal }));
    } else {
      const command = new sdk.TerminateInstancesCommand(input);
      await this.#call("TerminateInstances", ids, (abortSignal) => client.send(command, { abortSignal }));
    }
  }

  #call<T>(operation: string, ids: readonly string[], send: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { signal, requestTimeoutMs } = this.options;
    const call = `${operation} of ${ids.join(", ")} ${this.#connection.route}`;
    const attempt = async (): Promise<T> => {
      this.#connection.closing.signal.throwIfAborted();
      return withDeadline({ what: "an answer", timeoutMs: requestTimeoutMs, signal }, send).catch((error: unknown) => {
        throw explain(operation, call, error);
      });
    };
    return retrying(this.options, (error) => error instanceof Ec2Error && error.isTransient, attempt, MAX_PAUSE_MS);
  }
}

function keysIn(env: NodeJS.ProcessEnv): Sdk.EC2ClientConfig["credentials"] {
  const read = (variable: string): string | undefined => readSetting(env, variable)?.value;
  const [accessKeyId, secretAccessKey] = [read("AWS_ACCESS_KEY_ID"), read("AWS_SECRET_ACCESS_KEY")];
  if (!accessKeyId || !secretAccessKey || read("AWS_PROFILE")) return undefined;
  return { accessKeyId, secretAccessKey, sessionToken: read("AWS_SESSION_TOKEN") };
}

function explain(operation: string, call: string, error: unknown): Ec2Error {
  const { name = "Error", $metadata } = error as Partial<Sdk.EC2ServiceException>;
  const code = error instanceof DeadlineError ? "Timeout" : (codeOf(error) ?? name);
  if (BAD_CREDENTIALS.test(code)) {
    const problem =
      code === "CredentialsProviderError" ? "no AWS credentials were found" : "AWS refused the credentials";
    const remedy = "Set AWS_SHARED_CREDENTIALS_FILE, AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.";
    return new Ec2Error(`${call} failed: ${problem} (${code})`, code, false, remedy);
  }
  if (FORBIDDEN.test(code)) {
    const message = `${call} failed: the AWS credentials lack the IAM permission ec2:${operation}`;
    return new Ec2Error(message, code, false, `Allow ec2:${operation} on the cluster's master instances.`);
  }
  const status = $metadata?.httpStatusCode ?? 0;
  const noAnswer = code === "Timeout" || codeOf(error) !== undefined;
  const isTransient = noAnswer || THROTTLED.test(code) || status === 429 || status >= 500;
  return new Ec2Error(`${call} failed: ${code}: ${messageOf(error).split("\n")[0]}`, code, isTransient);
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
