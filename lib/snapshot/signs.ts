/** What one log line tells about a failure. Where a kind has a subject, the comment names it. */
export type SignKind =
  /** An approver appended a second `Approved` condition, and was refused. The CSR's name. */
  | "csr-duplicate-approval"
  /** An approver lost a race. The CSR's name. */
  | "csr-conflict"
  /** An approver failed for any other reason. The CSR's name. */
  | "csr-error"
  /** An approver begins an attempt. The CSR's name. */
  | "csr-attempt"
  /** An approver saw that there is nothing left to do. The CSR's name. */
  | "csr-already-approved"
  /** A cloud controller took a standalone VM for a scale-set instance. The Service, as `namespace/name`. */
  | "vm-not-in-cache"
  | "vm-cache-refreshed"
  /** A remediation agent begins a cycle. */
  | "api-check-failed"
  /** The peer's address. */
  | "peer-says-unhealthy"
  | "agent-isolated"
  | "agent-stays-up"
  | "agent-reboots"
  /** The agent saw its remediation through the API, so no peer had to tell it. */
  | "ordinary-reboot"
  /** etcd-manager has an idle peer and an unhealthy member, and does nothing. */
  | "etcd-manager-stuck"
  /** The member's ID. */
  | "etcd-member-unreachable"
  | "etcd-volume-missing"
  | "etcd-replacement-waits"
  | "etcd-membership-changes"
  /** etcd exits, since the cluster remembers more of it than its directory does. The member's ID, if it is given. */
  | "etcd-empty-start";

export interface Sign {
  kind: SignKind;
  subject?: string;
}

/** Every failed attempt of a controller-runtime approver is one line with these words. */
export const RECONCILER_ERROR = "Reconciler error";

const ATTEMPT_MARK = "Reconciling CSR: ";
/** The machine approver begins every attempt so. It captures the CSR's name. */
export const CSR_ATTEMPT = new RegExp(String.raw`${ATTEMPT_MARK}/?([^\s"\\]+)`);

/** A mark is plain text that the line must hold. `\\*"` in a pattern is a quote under any depth of escaping. */
type Wording = [mark: string, read: (line: string) => Sign | undefined];

const always = (kind: SignKind, subject?: RegExp): Wording[1] => {
  return (line) => signOf(kind, subject?.exec(line)?.[1]);
};
const onlyIf = (kind: SignKind, whole: RegExp): Wording[1] => {
  return (line) => {
    const match = whole.exec(line);
    return match ? signOf(kind, match[1]) : undefined;
  };
};

const WORDINGS: Wording[] = [
  [RECONCILER_ERROR, approvalError],
  ["CSR is already approved", (line) => signOf("csr-already-approved", firstCapture(ALREADY_APPROVED, line))],
  [
    "failed to ensure host in pool",
    onlyIf(
      "vm-not-in-cache",
      /EnsureHostInPool\(([^)]+)\): backendPoolID\([^)]*\) - failed to ensure host in pool: \\*"not a vmss instance\\*"/,
    ),
  ],
  ["has joined the cluster since the last VM cache refresh", always("vm-cache-refreshed")],
  ["failed to check api server", always("api-check-failed")],
  ["got response from peer", peerAnswer],
  ["Failed to get health status peers", always("agent-isolated")],
  ["peers did not confirm that we are unhealthy, ignoring error", always("agent-stays-up")],
  ["reported this node as unhealthy, triggering remediation", always("agent-reboots")],
  ["we are unhealthy, triggering a reboot", always("agent-reboots")],
  ["node reboot not completed yet, start rebooting", always("ordinary-reboot")],
  ["but we already have a slot where we could add another member", always("etcd-manager-stuck")],
  ["health-check unable to reach member", always("etcd-member-unreachable", /reach member (\w+)/)],
  ["waiting for volumes", always("etcd-volume-missing")],
  ["but no idle peers ready to join", always("etcd-volume-missing")],
  ["is waiting for stale member unhealthy deadline", always("etcd-replacement-waits")],
  ["removing stale etcd member for empty disk replacement", always("etcd-membership-changes")],
  ["will try to expand cluster", always("etcd-membership-changes")],
  ["Adding member to cluster", always("etcd-membership-changes")],
  ["has already been bootstrapped", onlyIf("etcd-empty-start", /member (\w+) has already been bootstrapped/)],
  ["member count is unequal", always("etcd-empty-start")],
  ["is out of range [lastIndex(0)]", onlyIf("etcd-empty-start", /tocommit\(\d+\)/)],
];

/** Reads zap's console and JSON formats and klog, with or without the kubelet's timestamp. */
export const signIn = readerOf([...WORDINGS, [ATTEMPT_MARK, onlyIf("csr-attempt", CSR_ATTEMPT)]]);

/** Leaves attempts out: outside a race, an approver rightly tries a pending CSR again and again. */
export const signOutsideRaceIn = readerOf(WORDINGS);

/** Most lines cost one search. */
function readerOf(wordings: Wording[]): Wording[1] {
  const readers = new Map(wordings);
  const anyMark = new RegExp(wordings.map(([mark]) => mark.replace(/[[\]()]/g, "\\$&")).join("|"));
  return (line) => {
    const mark = anyMark.exec(line)?.[0];
    return mark === undefined ? undefined : readers.get(mark)?.(line);
  };
}

const NAME_FIELD = /\bname\\*"?\s*[:=]\s*\\*"([^"\\]+)/i;
const ALREADY_APPROVED = [NAME_FIELD, /\] (\S+): CSR is already approved/];
const CSR_IN_ERROR = [
  /certificatesigningrequests?\.certificates\.k8s\.io \\*"([^"\\]+)/i,
  /(?:could not|Unable to) approve CSR ([^\s:]+):/,
  /could not approve (\S+) CSR:/,
  /\] (\S+): Reconciler error/,
];

/** An operator's other controllers log conflicts in the same words, about Nodes and Machines. */
export function csrNamedInError(line: string): string | undefined {
  return (
    firstCapture(CSR_IN_ERROR, line) ??
    (/certificatesigningrequest/i.test(line) ? NAME_FIELD.exec(line)?.[1] : undefined)
  );
}

function approvalError(line: string): Sign | undefined {
  const csr = csrNamedInError(line);
  if (csr === undefined) return undefined;
  if (/Duplicate value: \\*"Approved\\*"/.test(line)) return signOf("csr-duplicate-approval", csr);
  return signOf(line.includes("the object has been modified") ? "csr-conflict" : "csr-error", csr);
}

function peerAnswer(line: string): Sign | undefined {
  if (!/\bstatus\\*"?\s*[:=]\s*2\b/.test(line)) return undefined;
  return signOf("peer-says-unhealthy", /\bIP\\*"?\s*[:=]\s*\\*"([^"\\]+)/.exec(line)?.[1]);
}

function firstCapture(patterns: RegExp[], line: string): string | undefined {
  for (const pattern of patterns) {
    const capture = pattern.exec(line)?.[1];
    if (capture !== undefined) return capture;
  }
  return undefined;
}

function signOf(kind: SignKind, subject: string | undefined): Sign {
  return subject === undefined ? { kind } : { kind, subject };
}
