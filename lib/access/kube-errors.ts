import { seconds } from "../support/duration.js";
import { ExplainedError } from "../support/errors.js";

export interface KubeFailure {
  /** The HTTP status. Absent when the server gave no answer. */
  status?: number;
  /** The server's `Status.reason`, such as `Conflict`; with no answer, `Timeout` or the network error's code. */
  reason?: string;
  remedy?: string;
  /** How long the server asked to be left alone. */
  retryAfterMs?: number;
}

export class KubeError extends ExplainedError {
  readonly status: number | undefined;
  readonly reason: string | undefined;
  readonly retryAfterMs: number | undefined;

  constructor(message: string, { status, reason, remedy, retryAfterMs }: KubeFailure = {}) {
    super(message, remedy);
    this.status = status;
    this.reason = reason;
    this.retryAfterMs = retryAfterMs;
  }
}

/** A 401 or a 403 that outlasted the grace period. */
export class PermissionError extends KubeError {}

/** The server's certificate is not one that the kubeconfig trusts. */
export class UntrustedServerError extends KubeError {}

export function hasStatus(error: unknown, ...codes: number[]): boolean {
  return error instanceof KubeError && error.status !== undefined && codes.includes(error.status);
}

const DENIALS: Record<number, { reason: string; remedy: string }> = {
  401: { reason: "Unauthorized", remedy: "The credentials in KUBECONFIG have expired, or are another cluster's." },
  403: { reason: "Forbidden", remedy: "Set KUBECONFIG to a kubeconfig whose user is a cluster administrator." },
};

/** `call` is the verb and the path. */
export function errorFromResponse(call: string, status: number, body: string, retryAfter = ""): KubeError {
  const retryAfterMs = /^\d+$/.test(retryAfter) ? seconds(Number(retryAfter)) : undefined;
  const denial = DENIALS[status];
  const { reason = denial?.reason, message } = readStatus(body);
  const answer = `${status}${reason ? ` ${reason}` : ""}${message && message !== reason ? `: ${message}` : ""}`;
  return denial
    ? new PermissionError(`permission denied for ${call}: ${answer}`, { status, reason, remedy: denial.remedy })
    : new KubeError(`${call} failed with ${answer}`, { status, reason, retryAfterMs });
}

function readStatus(body: string): { reason?: string; message?: string } {
  try {
    const { reason, message } = JSON.parse(body) as Record<string, unknown>;
    return {
      reason: typeof reason === "string" ? reason : undefined,
      message: typeof message === "string" ? message : undefined,
    };
  } catch {
    // /readyz lists its failed checks with [-]. Of anything else, such as a proxy's page, one line is enough.
    const lines = body.trim().split("\n");
    const failedChecks = lines.filter((line) => line.startsWith("[-]")).join("; ");
    return { message: (failedChecks || lines[0])?.slice(0, 300) };
  }
}
