// One etcd member loses its volume, and comes back.
import { posix } from "node:path";
import type { Distribution, MemberHome } from "../../distributions/distribution.js";
import { distributionNamed } from "../../distributions/index.js";
import { deleteForGood, ignore } from "../../engine/api-operations.js";
import { inTime, runOn, tryOn, unlessDry, waitOn, type Access, type Cluster } from "../../engine/cluster.js";
import {
  awaitEtcdView,
  awaitThreeMembers,
  briefly,
  etcdctl,
  etcdctlCommand,
  listMembers,
  viewEtcd,
  type Member,
} from "../../engine/etcd.js";
import { hostOperation } from "../../engine/host-operation.js";
import type { KnownMaster } from "../../engine/hosts.js";
import { defineOperation, perform, revert } from "../../engine/operation.js";
import { at, paths } from "../../objects/paths.js";
import type { Node } from "../../objects/types.js";
import { NoVerdictError } from "../../support/errors.js";
import { asRoot, quote } from "../../support/shell.js";
import { notYet, type NotYet } from "../../support/wait.js";

/** All that is needed to empty a member's volume and to put the cluster right again. */
export interface MemberLoss {
  victim: KnownMaster;
  /** A master that keeps its volume, and is asked about the cluster. */
  witness: KnownMaster;
  home: MemberHome;
  membersBefore: Member[];
}

type Args = MemberLoss & { runId: string };

/** Where API servers keep their objects: upstream's default, and OpenShift's. */
const KEY_PREFIXES = ["/registry", "/kubernetes.io"];

const parkingOf = (runId: string): string => `/etc/kubernetes/quorum-drill-${runId}`;
const spareOf = ({ home, runId }: Args): string => `${home.spare}/quorum-drill-${runId}`;
const removeSpareCommand = (args: Args): string => `sudo -n rm -rf -- ${quote(spareOf(args))}`;
const argsOf = ({ journal }: Cluster, loss: MemberLoss): Args => ({ ...loss, runId: journal.data.runId });
export const oldIdOf = ({ membersBefore, home }: MemberLoss): string =>
  membersBefore.find(({ name }) => name === home.member)?.id ?? "";

type EmptyMember = NonNullable<Distribution["emptyMember"]>;

/** For a cluster that passed preflight. */
export const rulesOf = ({ etcd }: KnownMaster): EmptyMember =>
  distributionNamed(etcd.distribution).emptyMember as EmptyMember;

/** A master that has been replaced since took the drill's files with it. */
async function tidyOn(cluster: Cluster, victim: KnownMaster, command: string): Promise<void> {
  if (await stillExists(cluster, victim)) await runOn(cluster, victim, command);
}

export async function stillExists({ kube }: Cluster, { name, nodeUid }: KnownMaster): Promise<boolean> {
  return (await kube.get<Node>(at(paths.nodes, name)))?.metadata.uid === nodeUid;
}

/** Never over a manifest that an operator has written since. */
const unparkCommand = ({ home, runId }: Args): string =>
  asRoot(
    '{ [ -e "$1" ] || [ ! -e "$2/$3" ] || mv -- "$2/$3" "$1"; } && rm -rf -- "$2"',
    ...[home.manifest, parkingOf(runId), posix.basename(home.manifest)],
  );

export async function listensOn(access: Access, host: KnownMaster, ports: number[]): Promise<boolean> {
  const inHex = ports.map((port) => port.toString(16).padStart(4, "0")).join("|");
  const count = `grep -ciE ${quote(`:(${inHex}) [0-9a-f]+:0000 0a`)}`;
  const probe = `sockets=$(cat /proc/net/tcp*) || exit; echo "$sockets" | ${count} || [ $? = 1 ]`;
  return !/^0$/m.test(await runOn(access, host, probe));
}

export const stopMember = defineOperation<Args>({
  name: "stop-etcd-member",
  describe: ({ home, runId }) =>
    asRoot('mkdir -p -- "$2" && { [ ! -e "$1" ] || mv -- "$1" "$2/"; }', home.manifest, parkingOf(runId)),
  planned: ({ victim }) => ({ on: victim.name }),
  describeUndo: unparkCommand,
  async apply(cluster, args) {
    const { victim, home } = args;
    await runOn(cluster, victim, this.describe(args));
    await waitOn(cluster, `etcd to stop on ${victim.name}`, cluster.deadlines.place, async () =>
      (await listensOn(cluster, victim, home.ports)) ? notYet(`port ${home.ports.join(" or ")} is open`) : undefined,
    );
  },
  undo: (cluster, args) => tidyOn(cluster, args.victim, unparkCommand(args)),
});

/** Once only, and only while the member cannot run: any other time it would take the data of a live one. */
const SET_ASIDE = `manifest=$1 volume=$2 spare=$3; shift 3
[ ! -e "$spare/.done" ] || exit 0
[ ! -e "$manifest" ] || { echo "$manifest is back, so etcd may be running"; exit 1; }
mkdir -p -m 700 -- "$spare" || exit
for entry; do [ ! -e "$volume/$entry" ] || mv -- "$volume/$entry" "$spare/" || exit; done
touch -- "$spare/.done" && sync -- "$spare"`;

export const emptyVolume = hostOperation<Args>({
  name: "empty-etcd-volume",
  describe: (args) => asRoot(SET_ASIDE, args.home.manifest, args.home.volume, spareOf(args), ...args.home.entries),
  host: ({ victim }) => victim,
  describeUndo: removeSpareCommand,
  /** The old data cannot go back once its member has left. It is kept until nothing could need it. */
  async undo(cluster, args) {
    await awaitThreeMembers(cluster, args.witness, cluster.deadlines.rejoin);
    await tidyOn(cluster, args.victim, removeSpareCommand(args));
  },
});

async function changeMembers(access: Access, { witness }: MemberLoss, ...args: string[]): Promise<NotYet | undefined> {
  const { code, stderr } = await etcdctl(access, witness, "member", ...args);
  return code === 0 ? undefined : notYet(stderr.trim().split("\n").at(-1) ?? "");
}

/** By ID, so that a repeat cannot remove the member that took its place. */
export const removeOldMember = defineOperation<MemberLoss>({
  name: "remove-old-etcd-member",
  describe: (loss) => etcdctlCommand(loss.witness, "member", "remove", oldIdOf(loss)),
  planned: ({ witness }) => ({ on: witness.name }),
  apply: (cluster, loss) =>
    waitOn(cluster, "etcd to drop the old member", cluster.deadlines.rejoin, async () => {
      const [members, { healthy }] = await Promise.all([
        listMembers(cluster, loss.witness),
        viewEtcd(briefly(cluster), loss.witness),
      ]);
      if (members && !members.some(({ id }) => id === oldIdOf(loss))) return;
      // A member that has its data after all is left in peace.
      if (healthy.some(({ name }) => name === loss.home.member)) return;
      if (healthy.length < 2) return notYet("the other two are not both healthy");
      return changeMembers(cluster, loss, "remove", oldIdOf(loss));
    }),
});

/**
 * The first master's manifest lists only itself, so on an empty volume it would found a second cluster. This comes
 * before the volume is emptied, and stays: a member that has its data ignores both flags.
 */
const EXPECT_CLUSTER = `set -e; parked=$1
[ -e "$parked" ] || { echo "$parked is gone, so etcd may be running"; exit 1; }
awk -v members="$2" '/- .?--initial-cluster-state=/ { next }
  /- .?--initial-cluster=/ { sub(/- .*/, "- "); print $0 "--initial-cluster=" members; $0 = $0 "--initial-cluster-state=existing" }
  { print }' "$parked" >"$parked.new"
chmod --reference="$parked" "$parked.new"; sync -- "$parked.new"; mv -- "$parked.new" "$parked"`;

export const expectCluster = hostOperation<Args>({
  name: "expect-existing-cluster",
  describe: ({ home, runId, membersBefore }) =>
    asRoot(
      EXPECT_CLUSTER,
      `${parkingOf(runId)}/${posix.basename(home.manifest)}`,
      membersBefore.map(({ name, peerUrl }) => `${name}=${peerUrl}`).join(),
    ),
  host: ({ victim }) => victim,
});

const peerUrlOf = ({ membersBefore, home }: MemberLoss): string =>
  membersBefore.find(({ name }) => name === home.member)?.peerUrl ?? "";
const addArguments = (loss: MemberLoss): string[] => ["add", loss.home.member, `--peer-urls=${peerUrlOf(loss)}`];

export const addMember = defineOperation<MemberLoss>({
  name: "add-etcd-member",
  describe: (loss) => etcdctlCommand(loss.witness, "member", ...addArguments(loss)),
  planned: ({ witness }) => ({ on: witness.name }),
  apply: (cluster, loss) =>
    waitOn(cluster, "etcd to take a new member", cluster.deadlines.rejoin, async () => {
      if ((await listMembers(cluster, loss.witness))?.some(({ peerUrl }) => peerUrl === peerUrlOf(loss))) return;
      return changeMembers(cluster, loss, ...addArguments(loss));
    }),
});

/** An object that is stored in the etcd cluster under test. */
export const earlierData = defineOperation<{ resource: "events" | "configmaps"; name: string }>({
  name: "earlier-data",
  describe: ({ resource, name }) => `CREATE ${at(paths.core("default", resource), name)}`,
  apply({ kube }, { resource, name }) {
    const event = {
      involvedObject: { kind: "Namespace", name: "default", namespace: "default" },
      reason: "QuorumDrill",
      type: "Normal",
    };
    return kube
      .create(paths.core("default", resource), { metadata: { name }, ...(resource === "events" && event) })
      .catch(ignore(409));
  },
  undo: (cluster, { resource, name }) => deleteForGood(cluster, at(paths.core("default", resource), name)),
});

/** From that member's own store, and with no value: the key's presence is the proof. Undefined if it cannot be asked. */
export async function holdsKey(access: Access, host: KnownMaster, key: string): Promise<boolean | undefined> {
  const { code, stdout } = await etcdctl(access, host, "get", key, "--keys-only", "--consistency=s");
  return code === 0 ? stdout.split("\n").includes(key) : undefined;
}

/** Writes through the API, and returns the key under which that is found in this etcd cluster. */
export async function writeEarlierData(cluster: Cluster, loss: MemberLoss): Promise<string> {
  const resource = loss.witness.etcd.cluster === "events" ? "events" : "configmaps";
  const name = `quorum-drill-${cluster.journal.data.runId}-earlier`;
  await perform(cluster, earlierData, { resource, name });
  const keys = KEY_PREFIXES.map((prefix) => `${prefix}/${resource}/default/${name}`);
  return waitOn(cluster, `${name} to be found in etcd`, cluster.deadlines.request, async () => {
    for (const key of keys) if (await holdsKey(cluster, loss.witness, key)) return key;
    return notYet(`none of ${keys.join(", ")}`);
  });
}

/** Stops the member, sets its data aside, and proves from the witness that it is down. */
export async function loseVolume(cluster: Cluster, loss: MemberLoss): Promise<void> {
  const readHealthy = async (access: Access): Promise<Member[]> => (await awaitEtcdView(access, loss.witness)).healthy;
  const before = await unlessDry(cluster, () => readHealthy(cluster), loss.membersBefore);
  if (before.length < 3)
    throw new NoVerdictError(`only ${before.length} etcd members are healthy now`, "Nothing was stopped.");
  await perform(cluster, stopMember, argsOf(cluster, loss));
  const healthy = await unlessDry(cluster, () => readHealthy(briefly(cluster)), []);
  if (healthy.some(({ name }) => name === loss.home.member)) {
    throw new NoVerdictError(
      `${loss.home.member} is still healthy, although etcd has stopped on ${loss.victim.name}`,
      "Its data was not touched.",
    );
  }
  if (rulesOf(loss.victim).readmittedBy === "member-add") await perform(cluster, expectCluster, argsOf(cluster, loss));
  await perform(cluster, emptyVolume, argsOf(cluster, loss));
}

/** Does what the distribution asks of a person, which on kops is nothing but to let the host start it again. */
export async function bringMemberBack(cluster: Cluster, loss: MemberLoss): Promise<void> {
  const { readmittedBy, operator } = rulesOf(loss.victim);
  if (readmittedBy === "itself") return revert(cluster, stopMember);
  await perform(cluster, removeOldMember, loss);
  if (readmittedBy === "member-add") {
    await perform(cluster, addMember, loss);
    return revert(cluster, stopMember);
  }
  await operator?.readmit(cluster, loss.victim.name);
}

export const awaitRejoin = (cluster: Cluster, { witness }: MemberLoss): Promise<boolean> =>
  inTime(cluster, awaitThreeMembers(cluster, witness, cluster.deadlines.rejoin));

export function awaitOwnApiServer(cluster: Cluster, { victim }: MemberLoss): Promise<boolean> {
  const waiting = waitOn(cluster, `the API server on ${victim.name}`, cluster.deadlines.apiReturn, async () => {
    const { code, stderr } = await tryOn(cluster, victim, distributionNamed(victim.etcd.distribution).apiServerReady);
    if (code === 127) throw new NoVerdictError(`the API server on ${victim.name} cannot be asked: ${stderr.trim()}`);
    return code === 0 ? undefined : notYet("it is not ready");
  });
  return inTime(cluster, waiting);
}
