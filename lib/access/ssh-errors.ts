import { ExplainedError } from "../support/errors.js";

export type SshHop = "bastion" | "host";
export type SshProblem = "unreachable" | "login" | "host-key";

/** No login was made, so the command did not start. */
export class SshError extends ExplainedError {
  constructor(
    readonly hop: SshHop,
    readonly problem: SshProblem,
    message: string,
    remedy?: string,
  ) {
    super(message, remedy);
  }
}

/** known_hosts has no line for the host. Unlike a wrong key, this does not show that it is another machine. */
export class UnlistedHostError extends SshError {}

/** Something took the connection and ended it before any SSH handshake, as a load balancer with no backend does. */
export class HungUpError extends SshError {}

/** The connection was lost after the command was sent. It may have run in full, in part or not at all. */
export class OutcomeUnknownError extends ExplainedError {}
