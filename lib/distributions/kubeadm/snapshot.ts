// A snapshot and its restore, with only the tools of kubeadm's etcd image.
import { VERIFY_SNAPSHOT } from "../../cluster/scripts.js";
import { asRoot, commandLine } from "../../support/shell.js";
import type { Situation } from "../restore-procedure.js";
import { ETCDCTL, MANIFESTS } from "./files.js";
import { FIND_TOOL, layoutOf } from "./inspect.js";

/** As etcd's documentation suggests: more than any cluster writes between a backup and its restore. */
const BUMP = ["--bump-revision=1000000000", "--mark-compacted"];

export const hostFolder = (runId: string): string => `/var/tmp/quorum-drill-${runId}`;

/**
 * The tools can run only while the etcd container does, which nothing promises once quorum is lost. So the snapshot is
 * made into a data folder at once, and that also proves that it can be restored. The container sees only etcd's volume.
 */
const BACK_UP = `set -e; backup=$1 work=$2; shift 2
${FIND_TOOL}
trap 'rm -rf -- "$work"' EXIT
mkdir -m 700 -- "$work"
crictl exec "$etcd" ${commandLine(ETCDCTL)} snapshot save "$work/snapshot.db"
crictl exec "$etcd" $tool snapshot status "$work/snapshot.db" -w json
crictl exec "$etcd" $tool snapshot restore "$work/snapshot.db" --data-dir="$work/restored" "$@"
mv -T -- "$work" "$backup"; sync -f -- "$backup"`;

export function backupCommand({ runId, survivor, plan }: Situation): string {
  const { member, peerUrl, dataDir } = layoutOf(survivor);
  return asRoot(
    BACK_UP,
    `${hostFolder(runId)}/backup`,
    `${dataDir}/quorum-drill-${runId}`,
    `--name=${member}`,
    `--initial-cluster=${member}=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    // A cluster ID of its own keeps the old members out.
    `--initial-cluster-token=quorum-drill-${runId}`,
    ...(plan.restore === "snapshot-bump" ? BUMP : []),
  );
}

export const verifyCommand = ({ runId }: Situation): string =>
  asRoot(
    `snapshot=$1/snapshot.db
[ -s "$1/restored/member/snap/db" ] || { echo "the snapshot gave no data folder"; exit 1; }${VERIFY_SNAPSHOT}`,
    `${hostFolder(runId)}/backup`,
  );

/**
 * The API server is stopped with etcd, as Kubernetes' documentation asks. Without quorum both would use all of their
 * grace period, so they are killed; the kubelet needs a moment to see that it must not start them again.
 */
const RESTORE = `set -e; folder=$1 data=$2 attempt=$3
[ -s "$folder/backup/restored/member/snap/db" ] || { echo "$folder/backup holds no restored data"; exit 1; }
mkdir -p -- "$folder/stopped"
for name in kube-apiserver etcd; do [ ! -e ${MANIFESTS}/$name.yaml ] || mv ${MANIFESTS}/$name.yaml "$folder/stopped/"; done
echo "stopping etcd and the API server"
list() { crictl ps -q --name '^(kube-apiserver|etcd)$'; }
running=$(list)
while :; do
  [ -z "$running" ] || crictl stop -t 0 $running >/dev/null || true
  sleep 1; running=$(list)
  [ -n "$running" ] || break
done
[ ! -e "$data/member" ] || mv -T -- "$data/member" "$folder/member-before-attempt-$attempt"
cp -a -- "$folder/backup/restored/member" "$data/member"; sync -f -- "$data"
echo "starting etcd and the API server"
mv -- "$folder/stopped/"*.yaml ${MANIFESTS}/`;

export const restoreCommand = ({ runId, survivor }: Situation, attempt: number): string =>
  asRoot(RESTORE, hostFolder(runId), layoutOf(survivor).dataDir, String(attempt));
