import { minutes, seconds } from "../support/duration.js";
import type { Settings } from "./settings.js";

/** Every wait and observation window, in milliseconds. The cloud's are upstream's budgets where it has one. */
const BASE = {
  cloud: {
    poll: seconds(5),
    request: seconds(30),
    /** How long an API, EC2 or SSH call is repeated while its peer is away. */
    retry: minutes(10),
    connect: seconds(15),
    /** How long a host or etcd must stay silent to count as down. */
    silence: seconds(5),
    command: minutes(2),
    place: minutes(10),
    /** For the approver to look at a CSR. It may first have to wait 137 s for its Lease. */
    wake: minutes(4),
    backup: minutes(15),
    /** The shortest time over which the write rate is measured. */
    rateSample: seconds(30),
    /** From the restore until the new Machines have addresses. `--rewind auto` sizes the gap for it. */
    gapHorizon: minutes(20),
    /** Not a time: how many times its idle rate a cluster writes while it loses and replaces masters. */
    churn: 8,
    /** Not a time: the fewest revisions that it takes. Even a quiet cluster writes many as its controllers start again. */
    leastRewind: 400,
    /** Not a time: the same where no Machine is replaced, so that the gap closes right after the restore. */
    leastShortRewind: 400,
    filler: minutes(20),
    loseQuorum: minutes(15),
    restore: minutes(15),
    apiReturn: minutes(30),
    machines: minutes(15),
    join: minutes(25),
    /** Between two looks for proof that a CSR is stuck. */
    proofInterval: seconds(30),
    /** For one remedy to admit the replacements. */
    remedy: minutes(10),
    rollout: minutes(25),
    operators: minutes(25),
    /** client-go's longest back-off. Until it has passed, a watcher may not have resumed yet. */
    watchersReturn: seconds(60),
    /** How long a pinned workload must begin no new watch, for all its watches to count as known. */
    watchesSettle: seconds(30),
    /** For a pinned pod to notice by itself that its watch is stale, and to relist or exit. */
    selfHeal: minutes(2),
    /** How long the operators must stay settled. */
    stable: minutes(2),
    /** For a node to act on a probe, and for it to act on an earlier one once it has acted on the last. */
    probes: minutes(10),
    probeGrace: minutes(2),
    /** What a quorum restore needs from the kill onwards. */
    afterKill: minutes(60),
    /** For an etcd member that starts on an empty volume to be a member again. */
    rejoin: minutes(10),
    /** For a CSR to be approved and issued, and then how long the approver that lost is watched. */
    issue: seconds(60),
    loserWatch: seconds(60),
    /** For a LoadBalancer Service to get its address and its backends. */
    balancer: minutes(5),
    /** The shortest life of a cloud controller's VM cache, which is AWS's. A pass that comes later proves nothing. */
    vmCache: minutes(10),
    azureVmCache: minutes(15),
    /** How long an isolated agent is watched before its node is marked unhealthy. */
    isolation: minutes(2),
    /** From marking a node unhealthy until it is back. */
    reboot: minutes(15),
  },
  lab: {
    poll: 100,
    request: seconds(10),
    retry: seconds(60),
    connect: seconds(5),
    silence: seconds(1),
    command: seconds(30),
    place: seconds(60),
    wake: seconds(15),
    backup: seconds(60),
    rateSample: 500,
    gapHorizon: seconds(10),
    churn: 1,
    leastRewind: 200,
    leastShortRewind: 200,
    filler: minutes(10),
    loseQuorum: seconds(15),
    restore: seconds(90),
    apiReturn: seconds(120),
    machines: seconds(90),
    join: seconds(90),
    proofInterval: seconds(1),
    remedy: seconds(30),
    rollout: seconds(90),
    operators: seconds(90),
    watchersReturn: seconds(60),
    watchesSettle: seconds(2),
    selfHeal: seconds(15),
    stable: 0,
    probes: seconds(90),
    probeGrace: seconds(5),
    afterKill: seconds(45),
    rejoin: seconds(15),
    issue: seconds(15),
    loserWatch: seconds(5),
    balancer: seconds(12),
    vmCache: minutes(10),
    azureVmCache: minutes(15),
    isolation: seconds(4),
    reboot: seconds(90),
  },
};

export const DEADLINES = {
  ...BASE,
  /** Real kubelets take seconds over what simulated ones do at once, and write events all the while. */
  "lab-real": {
    ...BASE.lab,
    gapHorizon: seconds(60),
    leastRewind: 800,
    leastShortRewind: 300,
    watchesSettle: seconds(5),
    rollout: minutes(3),
    afterKill: minutes(2),
    rejoin: seconds(60),
  },
};

export type DeadlineProfile = keyof typeof DEADLINES;
export const DEADLINE_PROFILES = Object.keys(DEADLINES) as DeadlineProfile[];

/** The profile that fits a target, unless the user names another. */
export function usualDeadlines({ target, lab }: { target: string; lab: { nodes?: "real" } }): DeadlineProfile {
  if (target !== "lab") return "cloud";
  return lab.nodes ? "lab-real" : "lab";
}

export type Deadlines = (typeof DEADLINES)[DeadlineProfile];

export const readDeadlines = (settings: Settings, usual: DeadlineProfile = "cloud"): Deadlines =>
  DEADLINES[settings.choice("deadlines", DEADLINE_PROFILES) ?? usual];
