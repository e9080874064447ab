import type { Agent } from "node:http";
import { codeOf, DeadlineError, ExplainedError, messageOf, RefusedError } from "../support/errors.js";
import { withDeadline } from "../support/wait.js";
import { readSetting } from "./environment.js";
import { createAgent, proxyFromEnvironment } from "./proxy.js";
import { allowManyListeners, retrying, type RetryOptions } from "./retry.js";

export interface AwsOptions extends RetryOptions {
  /** For one attempt. */
  requestTimeoutMs: number;
}

export class AwsError extends ExplainedError {
  constructor(
    message: string,
    /** AWS's own, such as `IncorrectInstanceState`; with no answer, `Timeout` or the network error's code. */
    readonly code: string,
    readonly isTransient: boolean,
    remedy?: string,
  ) {
    super(message, remedy);
  }
}

export interface AwsService {
  /** For messages. */
  label: string;
  /** Begins both its host names and its IAM permissions. */
  prefix: string;
  endpointVariable: string;
  /** Completes "Allow the permission on …". */
  resources: string;
  errorClass: typeof AwsError;
}

/** What every SDK client is built from. */
export interface ClientSettings {
  region: string;
  endpoint: string | undefined;
  credentials: { accessKeyId: string; secretAccessKey: string; sessionToken?: string } | undefined;
  profile: string | undefined;
  maxAttempts: number;
  requestHandler: { httpAgent: Agent } | { httpsAgent: Agent };
}

export interface AwsCall<T> {
  /** As IAM names it, such as `StopInstances`. */
  operation: string;
  /** What the call is about, for messages. */
  subject: string;
  send: (abortSignal: AbortSignal) => Promise<T>;
}

/** AWS counts throttled calls too, so the pauses grow longer than elsewhere. */
const MAX_PAUSE_MS = 2000;
const THROTTLED = /^(RequestLimitExceeded|Throttl|RequestThrottled|EC2Throttled|TooManyRequests)/;
const BAD_CREDENTIALS = /^(CredentialsProviderError|AuthFailure|InvalidClientTokenId|SignatureDoesNot|ExpiredToken)/;
const MISTIMED = /^(RequestExpired|RequestTimeTooSkewed|SignatureDoesNotMatch: Signature (expired|not yet current))/;
const FORBIDDEN = /^(UnauthorizedOperation|AccessDenied)/;

/** The way to one AWS service in one region. It owns the sockets, so closing it ends the clients built on it. */
export class AwsLink {
  private constructor(
    private readonly service: AwsService,
    /** Where calls go, for messages. */
    readonly route: string,
    private readonly closing: AbortController,
  ) {}

  /** Contacts nothing yet. Keys in `env` come first, as in the SDK's default chain, which does the rest. */
  static async open(
    service: AwsService,
    region: string,
    env: NodeJS.ProcessEnv,
  ): Promise<{ link: AwsLink; settings: ClientSettings }> {
    const endpoint = readSetting(env, service.endpointVariable, "AWS_ENDPOINT_URL");
    const domain = region.startsWith("cn-") ? "amazonaws.com.cn" : "amazonaws.com";
    const url = URL.parse(endpoint?.value ?? `https://${service.prefix}.${region}.${domain}`);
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
    const settings = {
      region,
      endpoint: endpoint?.value,
      credentials: keysIn(env),
      profile: readSetting(env, "AWS_PROFILE")?.value,
      maxAttempts: 1,
      requestHandler: url.protocol === "https:" ? { httpsAgent: agent } : { httpAgent: agent },
    };
    const place = endpoint ? `at ${url.origin} (${endpoint.variable})` : `in ${region}`;
    return { link: new AwsLink(service, proxy ? `${place} through ${proxy.label}` : place, closing), settings };
  }

  /** Gives each attempt a deadline, and repeats those that fail in a way that can pass. */
  call<T>(options: AwsOptions, { operation, subject, send }: AwsCall<T>): Promise<T> {
    const deadline = { what: "an answer", timeoutMs: options.requestTimeoutMs, signal: options.signal };
    const attempt = async (): Promise<T> => {
      this.closing.signal.throwIfAborted();
      return withDeadline(deadline, send).catch((error: unknown) => {
        throw explain(this.service, operation, `${operation} of ${subject} ${this.route}`, error);
      });
    };
    return retrying(options, (error) => error instanceof AwsError && error.isTransient, attempt, MAX_PAUSE_MS);
  }

  close(): void {
    this.closing.abort(new ExplainedError(`the ${this.service.label} client is closed`));
  }
}

function keysIn(env: NodeJS.ProcessEnv): ClientSettings["credentials"] {
  const read = (variable: string): string | undefined => readSetting(env, variable)?.value;
  const [accessKeyId, secretAccessKey] = [read("AWS_ACCESS_KEY_ID"), read("AWS_SECRET_ACCESS_KEY")];
  if (!accessKeyId || !secretAccessKey || read("AWS_PROFILE")) return undefined;
  return { accessKeyId, secretAccessKey, sessionToken: read("AWS_SESSION_TOKEN") };
}

function explain(service: AwsService, operation: string, call: string, error: unknown): AwsError {
  const { name = "Error", $metadata } = error as { name?: string; $metadata?: { httpStatusCode?: number } };
  const code = error instanceof DeadlineError ? "Timeout" : (codeOf(error) ?? name);
  const failure = (problem: string, isTransient: boolean, remedy?: string): AwsError =>
    new service.errorClass(`${call} failed: ${problem}`, code, isTransient, remedy);
  if (MISTIMED.test(`${code}: ${messageOf(error)}`)) {
    const remedy = `Correct this machine's clock, which says ${new Date().toISOString()}. If it is right, renew the temporary AWS credentials.`;
    return failure(`AWS refused the request's time (${code})`, false, remedy);
  }
  if (BAD_CREDENTIALS.test(code)) {
    const problem =
      code === "CredentialsProviderError" ? "no AWS credentials were found" : "AWS refused the credentials";
    const remedy = "Set AWS_SHARED_CREDENTIALS_FILE, AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.";
    return failure(`${problem} (${code})`, false, remedy);
  }
  if (FORBIDDEN.test(code)) {
    const permission = `${service.prefix}:${operation}`;
    const remedy = `Allow ${permission} on ${service.resources}.`;
    return failure(`the AWS credentials lack the IAM permission ${permission}`, false, remedy);
  }
  const status = $metadata?.httpStatusCode ?? 0;
  const noAnswer = code === "Timeout" || codeOf(error) !== undefined;
  const isTransient = noAnswer || THROTTLED.test(code) || status === 429 || status >= 500;
  return failure(`${code}: ${messageOf(error).split("\n")[0]}`, isTransient);
}
