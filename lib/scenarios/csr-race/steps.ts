// Two approvers are given the same CSR.
import { podsOf } from "../../cluster/placement.js";
import type { Workload } from "../../cluster/workload.js";
import { deleteForGood, ignore } from "../../engine/api-operations.js";
import { inTime, waitOn, type Cluster } from "../../engine/cluster.js";
import type { FollowedLog } from "../../engine/followed-log.js";
import { defineOperation, perform } from "../../engine/operation.js";
import { HARNESS_APPROVAL, NODE_USER_PREFIX, SERVING_SIGNER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { addressesOf, conditionOf, containerIdOf, isIssued, isTrue, nameOf } from "../../objects/read.js";
import type { Csr, Node, Pod } from "../../objects/types.js";
import { signIn } from "../../snapshot/signs.js";
import { NoVerdictError } from "../../support/errors.js";
import { notYet } from "../../support/wait.js";

/** The least that the API allows. The certificate is a real credential, although its key is thrown away. */
const CERTIFICATE_SECONDS = 600;

export interface Contestant extends Workload {
  container: string;
  /** How the reason of its approvals begins, where that is known. */
  approvalReason?: string;
}

export interface Race {
  approver: Contestant;
  /** The approver's pods as preflight found them. */
  pods: Pod[];
  rival: { name: "machine-approver" | "harness"; approvalReason: string };
  node: string;
  /** What the node's kubelet would ask for. */
  names: string[];
}

export interface Round {
  csr: string;
  approvedBy?: string;
  issued: boolean;
  /** Another approver was first. */
  lost: boolean;
}

/** A kubelet makes its request from its Node's addresses, so these are the names in its certificate. */
export const servingNamesOf = (node: Node): string[] => [
  ...new Set(addressesOf(node, "Hostname", "InternalDNS", "ExternalDNS", "InternalIP", "ExternalIP")),
];

export const renewalCsr = defineOperation<{ name: string; node: string; names: string[]; approve: boolean }>({
  name: "renewal-csr",
  describe: ({ name, node, approve }) =>
    `CREATE ${at(paths.csrs, name)} as ${NODE_USER_PREFIX}${node}${approve ? ", and approve it at once" : ""}`,
  describeUndo: ({ name }) => `DELETE ${at(paths.csrs, name)}, and the CSR of any further round`,
  async apply({ kube }, { name, node, names, approve }) {
    const { nodeCertificateRequest } = await import("../../support/certificate-request.js");
    const { request } = await nodeCertificateRequest(node, names);
    const usages = ["digital signature", "key encipherment", "server auth"];
    const spec = { request, signerName: SERVING_SIGNER, usages, expirationSeconds: CERTIFICATE_SECONDS };
    const csr = await kube
      .with({ impersonate: { user: NODE_USER_PREFIX + node, groups: ["system:nodes", "system:authenticated"] } })
      .create<Csr>(paths.csrs, { metadata: { name }, spec })
      .catch(ignore(409));
    if (!approve || !csr) return;
    // In the same operation, since even a write to the journal would let a quick approver win.
    const conditions = [
      { type: "Approved", status: "True", reason: HARNESS_APPROVAL, message: "Approved as the rival" },
    ];
    await kube.replace(at(paths.csrs, name, "approval"), { ...csr, status: { conditions } }).catch(ignore(409));
  },
  /** This also ends a loop. */
  undo: (cluster, { name }) => deleteForGood(cluster, at(paths.csrs, name)),
});

/** Submits one renewal as the node, and sees who approves it. */
export async function raceOnce(cluster: Cluster, race: Race, round: number): Promise<Round> {
  const name = `quorum-drill-${cluster.journal.data.runId}-renewal-${round}`;
  const { node, names, rival } = race;
  await perform(cluster, renewalCsr, { name, node, names, approve: rival.name === "harness" });
  let csr: Csr | undefined;
  const issuing = waitOn(cluster, `${name} to be issued`, cluster.deadlines.issue, async () => {
    csr = await cluster.kube.get<Csr>(at(paths.csrs, name));
    if (!csr) throw new NoVerdictError(`somebody else has deleted ${name}`);
    const isDecided = isIssued(csr) || isTrue(csr, "Denied") || isTrue(csr, "Failed");
    return isDecided ? undefined : notYet(isTrue(csr, "Approved") ? "approved, and not signed yet" : "pending");
  });
  await inTime(cluster, issuing);

  const approvedBy = csr && conditionOf(csr, "Approved")?.reason;
  const own = race.approver.approvalReason;
  // Of a stranger's approver only the rival's own reason proves that it lost.
  const lost = approvedBy !== undefined && (own ? !approvedBy.startsWith(own) : approvedBy === rival.approvalReason);
  return { csr: name, approvedBy, issued: csr !== undefined && isIssued(csr), lost };
}

/** The log of the pod that took the CSR up. An approver that never did was not in the race. */
export async function findLoser(cluster: Cluster, logs: FollowedLog[], csr: string): Promise<FollowedLog> {
  let loser: FollowedLog | undefined;
  const looking = waitOn(cluster, `the approver to look at ${csr}`, cluster.deadlines.issue, async () => {
    await Promise.all(logs.map((log) => log.read()));
    loser = logs.find(({ lines }) => lines.some((line) => signIn(line)?.subject === csr));
    return loser ?? notYet("its log does not show that it has lost yet");
  });
  await inTime(cluster, looking);
  if (loser) return loser;
  throw new NoVerdictError(
    `the approver under test logged neither a conflict over ${csr} nor that it is already approved, so nothing shows that it took part in the race`,
    "Check that it handles this Node's CSRs, or name another Node with --victim.",
  );
}

/** Watches for the whole window, unless a loop shows first. Returns for how long. */
export async function watchLoser(cluster: Cluster, race: Race, log: FollowedLog, csr: string): Promise<number> {
  const startedMs = Date.now();
  const isLoop = (line: string): boolean => line.includes(csr) && signIn(line)?.kind === "csr-duplicate-approval";
  const watching = waitOn(cluster, "a loop", cluster.deadlines.loserWatch, async () =>
    (await log.read()).some(isLoop) ? undefined : notYet("watching that it has stopped"),
  );
  const looped = await inTime(cluster, watching, () => undefined);
  await log.read();

  const processIn = (pods: Pod[] = []): string[] =>
    pods.filter((pod) => nameOf(pod) === log.pod).map((pod) => containerIdOf(pod, log.container));
  if (!looped && String(processIn(await podsOf(cluster, race.approver))) !== String(processIn(race.pods))) {
    throw new NoVerdictError(`${log.pod} restarted during the race, which would have ended a loop`, "Run it again.");
  }
  return Date.now() - startedMs;
}
