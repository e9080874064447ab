// A victim becomes a master again by `kubeadm reset` and `kubeadm join`, and keeps all that was its own.
import { detachedState, startDetached } from "../../access/detached.js";
import type { Master } from "../../cluster/masters.js";
import { removeMember } from "../../cluster/members.js";
import { markNodeLost } from "../../cluster/nodes.js";
import { outageOf, victimNamed } from "../../cluster/outage.js";
import { SET_ASIDE, SET_ASIDE_END, spareFolderOf } from "../../cluster/scripts.js";
import { stopServicesIfRunning } from "../../cluster/services.js";
import { unlessDry, type Cluster } from "../../engine/cluster.js";
import { awaitThreeMembers } from "../../engine/etcd.js";
import { awaitJob } from "../../engine/host-job.js";
import { hostOperation } from "../../engine/host-operation.js";
import { defineOperation, perform } from "../../engine/operation.js";
import { NoVerdictError } from "../../support/errors.js";
import { asRoot } from "../../support/shell.js";
import { MANIFESTS } from "./files.js";
import { layoutOf } from "./inspect.js";
import { hostFolder } from "./snapshot.js";

const CONTROL_PLANE = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];
const KUBELET_FILES = "kubeadm-flags.env config.yaml instance-config.yaml";

/** `kubeadm reset` deletes certificates, other static pods and the kubelet's settings, so they are copied first. */
const KEEP = `${SET_ASIDE}
mkdir -p -- "$spare/kubelet"
cp -aT /etc/kubernetes "$spare/kubernetes"
for file in ${KUBELET_FILES}; do [ ! -e /var/lib/kubelet/$file ] || cp -a /var/lib/kubelet/$file "$spare/kubelet/"; done
${SET_ASIDE_END}`;

export const setAsideCommand = (victim: Master, spare: string): string =>
  asRoot(KEEP, spare, layoutOf(victim).dataDir, ...CONTROL_PLANE.map((name) => `${MANIFESTS}/${name}.yaml`));

/**
 * The token is made, used and deleted on the host, and is in no argument. The host was a working master, so kubeadm's
 * preflight is skipped; its Node keeps its labels and taints, so those are not set again. It keeps its own manifests
 * and kubelet settings too. Only etcd's manifest is kubeadm's for now, since it has to name today's members.
 */
const REJOIN = `set -e; spare=$1 data=$2; shift 2
admin=/etc/kubernetes/admin.conf
[ -e "$spare/.done" ] || { echo "$spare holds no copy of this host's files"; exit 1; }
socket=$(grep -rhom 1 'unix://[^ "]*' "$spare/kubelet" | head -n 1)
kubeadm reset --force --skip-phases remove-etcd-member \${socket:+--cri-socket "$socket"}
rm -rf -- "$data/member"
cp -aT -- "$spare/kubernetes" /etc/kubernetes
cp -a -- "$spare"/kube-*.yaml ${MANIFESTS}/
rm -f /etc/kubernetes/kubelet.conf /etc/kubernetes/bootstrap-kubelet.conf
token=$(kubeadm token create --kubeconfig $admin --ttl 30m --description quorum-drill)
trap 'rm -f -- "$spare/discovery.conf"; kubeadm token delete --kubeconfig $admin "\${token%%.*}" || echo "it expires by itself"' EXIT
cat >"$spare/discovery.conf" <<END
{apiVersion: v1, kind: Config, current-context: join,
 contexts: [{name: join, context: {cluster: join, user: join}}], users: [{name: join, user: {token: "$token"}}],
 clusters: [{name: join, cluster: {server: "$(sed -n 's/^ *server: //p' $admin)",
   certificate-authority-data: "$(base64 -w 0 /etc/kubernetes/pki/ca.crt)"}}]}
END
kubeadm join --control-plane --discovery-file "$spare/discovery.conf" \${socket:+--cri-socket "$socket"} \\
  --skip-phases preflight,control-plane-prepare/control-plane,control-plane-join/mark-control-plane "$@"
changed=
for kept in "$spare"/kubelet/*; do
  cmp -s -- "$kept" "/var/lib/kubelet/\${kept##*/}" || { cp -a -- "$kept" /var/lib/kubelet/; changed=yes; }
done
[ -z "$changed" ] || systemctl restart kubelet.service`;

function rejoinCommand(runId: string, victim: Master): string {
  const { dataDir, apiAddress, apiPort } = layoutOf(victim);
  return asRoot(
    REJOIN,
    spareFolderOf(runId),
    dataDir,
    `--node-name=${victim.name}`,
    `--apiserver-advertise-address=${apiAddress}`,
    `--apiserver-bind-port=${apiPort}`,
  );
}

const jobFolder = ({ journal }: Cluster, attempt: number): string =>
  `${hostFolder(journal.data.runId)}/rejoin-${attempt}`;

export const startRejoin = defineOperation<{ node: string; command: string; attempt: number }>({
  name: "rejoin",
  describe: ({ command }) => command,
  planned: ({ node }) => ({ on: node }),
  apply: (cluster, { node, command, attempt }) =>
    startDetached(cluster.ssh, victimNamed(cluster.journal, node), { folder: jobFolder(cluster, attempt), command }),
});

/** Reattaches to a join that runs or has succeeded, and makes a new attempt only after one that failed. */
export async function rejoin(cluster: Cluster, victim: Master): Promise<void> {
  const { journal, deadlines } = cluster;
  const node = victim.name;
  let attempt = journal.entriesOf(startRejoin).findLast(({ args }) => args.node === node)?.args.attempt ?? 1;
  const job = await unlessDry(cluster, () => detachedState(cluster.ssh, victim, jobFolder(cluster, attempt)), {
    state: "absent",
    output: "",
  });
  const failed = job.state === "lost" || (job.state === "exited" && job.code !== 0);
  if (failed) {
    attempt++;
    // While it may still run: of two voters, one that has stopped can no longer be removed.
    await perform(cluster, removeMember, { addresses: victim.internalAddresses });
  }
  if (failed || job.state === "absent") {
    await stopServicesIfRunning(cluster, victim);
    await perform(cluster, markNodeLost, { node });
    await perform(cluster, startRejoin, { node, command: rejoinCommand(journal.data.runId, victim), attempt });
  }
  const what = `kubeadm join on ${node}`;
  const folder = jobFolder(cluster, attempt);
  const { code, output } = await awaitJob(cluster, victim, { folder, what, timeoutMs: deadlines.restore });
  if (code === 0) return;
  throw new NoVerdictError(
    `the rejoin of ${node} exited ${code}:\n${output.trim().split("\n").slice(-15).join("\n")}`,
    "Fix what kubeadm reports, then run the recover command.",
  );
}

const UNCHANGED = "its etcd manifest is unchanged";

/** Does nothing unless the owner had changed the manifest. Then it returns once the kubelet has started etcd from it. */
const PUT_BACK = `set -e; kept=$1/etcd.yaml written=${MANIFESTS}/etcd.yaml
settings() { grep -v -- --initial-cluster "$1"; }
[ -e "$kept" ] && [ "$(settings "$kept")" != "$(settings "$written")" ] || { echo "${UNCHANGED}"; exit 0; }
old=$(crictl ps -q --name '^etcd$')
cp -a -- "$kept" ${MANIFESTS}/.etcd.yaml; mv -- ${MANIFESTS}/.etcd.yaml "$written"
until new=$(crictl ps -q --name '^etcd$') && [ -n "$new" ] && [ "$new" != "$old" ]; do sleep 1; done`;

export const putBackEtcdManifest = hostOperation<{ node: string; spare: string }>({
  name: "put-back-etcd-manifest",
  describe: ({ spare }) => asRoot(PUT_BACK, spare),
  host: ({ node }, { journal }) => victimNamed(journal, node),
});

/** A changed manifest restarts its member, which only a cluster of three can spare, and only one at a time. */
export async function regrow(cluster: Cluster): Promise<void> {
  const { journal, deadlines } = cluster;
  const { survivor, runId } = outageOf(journal);
  await awaitThreeMembers(cluster, survivor, deadlines.rollout);
  for (const node of new Set(journal.entriesOf(startRejoin).map(({ args }) => args.node))) {
    const output = await perform(cluster, putBackEtcdManifest, { node, spare: spareFolderOf(runId) });
    if (!String(output).includes(UNCHANGED)) await awaitThreeMembers(cluster, survivor, deadlines.rollout);
  }
}
