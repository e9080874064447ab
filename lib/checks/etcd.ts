import type { EtcdInfo, Snapshot } from "../snapshot/snapshot.js";
import { outcomeOf, unknown, type Outcome } from "./check.js";

type Member = NonNullable<EtcdInfo["members"]>[number];

/** Every voting member is healthy and, if `voters` is given, there are that many. */
export function judgeEtcd({ etcd }: Snapshot, voters?: number): Outcome {
  if (!etcd.members) return unknown("the snapshot has no etcd_info/member_list.json");
  const voting = etcd.members.filter(({ learner }) => !learner);
  const faults: string[] = [];
  const missing: string[] = [];
  if (voters !== undefined && voting.length !== voters) {
    const learners = etcd.members.length - voting.length;
    faults.push(`etcd has ${voting.length} of ${voters} voting members${learners ? `, and ${learners} learning` : ""}`);
  }
  for (const member of voting) {
    const probes = probesOf(member, etcd);
    if (!member.name) faults.push(`etcd member ${member.id} was added but never started`);
    else if (probes.length === 0) missing.push(`the health of etcd member ${member.name} was not recorded`);
    else if (!probes.some(({ healthy }) => healthy)) {
      faults.push(`etcd member ${member.name} is unhealthy: ${probes[0]?.error ?? "no reason given"}`);
    }
  }
  return outcomeOf(faults, voting.length === 0 ? ["etcd's member list is empty"] : missing);
}

/** 4.8 gives each member a `unixs://` URL too, which always fails. */
function probesOf(
  { id, clientUrls }: Member,
  { health = [], statuses = [] }: EtcdInfo,
): NonNullable<EtcdInfo["health"]> {
  const answeredAt = statuses.filter(({ memberId }) => memberId === id).map(({ endpoint }) => endpoint);
  const addresses = [...clientUrls, ...answeredAt].filter((url) => !url.startsWith("unix")).map(withoutScheme);
  return health.filter(({ endpoint }) => addresses.includes(withoutScheme(endpoint)));
}

function withoutScheme(url: string): string {
  return url.replace(/^\w+:\/\//, "");
}
