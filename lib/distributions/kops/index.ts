import { ETCD_MANAGER } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import type { Node } from "../../objects/types.js";
import { asRoot } from "../../support/shell.js";
import { hasPods, type Distribution } from "../distribution.js";

const { ports, certificates } = ETCD_MANAGER;

const SSH_USERS: [system: RegExp, user: string][] = [
  [/ubuntu/i, "ubuntu"],
  [/debian/i, "admin"],
  [/amazon|red hat|rhel/i, "ec2-user"],
  [/flatcar/i, "core"],
  [/rocky/i, "rocky"],
];

/** Opens a loop over the etcd that serves `$port`. A master runs one for each cluster, and they look alike. */
const FOR_ITS_PROCESS = `port=$1; shift
for process in $(grep -lx etcd /proc/[0-9]*/comm 2>/dev/null | cut -d/ -f1-3); do
  grep -qszE "^ETCD_LISTEN_CLIENT_URLS=.*:$port(,|\\$)" $process/environ || continue`;

/**
 * kops installs no crictl, and the pod may have no shell. So this runs the etcdctl that lies beside the running etcd,
 * among that one's mounts: the members' names are only in its own pod's /etc/hosts, and the host is under /rootfs there.
 */
const ETCDCTL = `
pki=${certificates}; [ -e $pki/etcd-ca.crt ] || pki=/etc/kubernetes/pki/kube-apiserver
${FOR_ITS_PROCESS}
  tool=$(dirname "$(readlink $process/exe)")/etcdctl
  [ -x "$process/root$tool" ] || continue
  ETCDCTL_API=3 exec nsenter -t \${process#/proc/} -m "$tool" --endpoints=https://127.0.0.1:$port \\
    --cacert=/rootfs$pki/etcd-ca.crt --cert=/rootfs$pki/etcd-client.crt --key=/rootfs$pki/etcd-client.key "$@"
done
echo "no etcd serves port $port on this host" >&2; exit 1`;

const LOCATE = `
${FOR_ITS_PROCESS}
  grep -zE '^ETCD_(NAME|DATA_DIR)=' $process/environ | tr '\\0' '\\n'
done
for file in /etc/kubernetes/manifests/etcd-$1*.manifest /etc/kubernetes/manifests/$2.manifest; do
  [ ! -e "$file" ] || echo "MANIFEST=$file"
done`;

export const sshUserOf = (osImage: string): string | undefined =>
  SSH_USERS.find(([system]) => system.test(osImage))?.[1];

export const kops: Distribution = {
  name: "kops",
  title: "kops",
  async detect(kube) {
    if (!(await hasPods(kube, "k8s-app=etcd-manager-main"))) return undefined;
    // kops gives that label to its workers, whose system may differ from the masters'.
    const masters = await kube.get<{ items: Node[] }>(paths.nodes, {
      limit: "1",
      labelSelector: "!node-role.kubernetes.io/node",
    });
    return { sshUser: sshUserOf(masters?.items[0]?.status?.nodeInfo?.osImage ?? "") };
  },
  etcdClusters: ["events", "main"],

  etcdctl: (cluster, args) => asRoot(ETCDCTL, String(ports[cluster].client), ...args),
  emptyMember: {
    readmittedBy: "itself",
    // Older releases call the main cluster's manifest etcd.manifest.
    locate: (cluster) => asRoot(LOCATE, String(ports[cluster].client), cluster, cluster === "main" ? "etcd" : "none"),
    homeFrom(output, cluster) {
      const only = (name: string): string | undefined => {
        const [first, second] = output.split("\n").filter((line) => line.startsWith(`${name}=`));
        return second === undefined ? first?.slice(name.length + 1) : undefined;
      };
      const [member, manifest] = [only("ETCD_NAME"), only("MANIFEST")];
      // The pod sees the host under /rootfs.
      const volume = /^(?:\/rootfs)?(\/mnt\/.+)\/data\/[^/]+$/.exec(only("ETCD_DATA_DIR") ?? "")?.[1];
      if (!member || !manifest || !volume) return undefined;
      const entries = ["state", "data", "data-trashcan", "pki"];
      // On the volume itself, so that setting them aside is a rename and cannot run out of space.
      return {
        member,
        manifest,
        volume,
        entries,
        spare: volume,
        ports: [ports[cluster].client, ports[cluster].manager],
      };
    },
  },
  apiServerReady: asRoot(
    "PATH=$PATH:/usr/local/bin:/opt/kops/bin:/opt/bin:/home/kubernetes/bin " +
      "kubectl --kubeconfig /var/lib/kubelet/kubeconfig --cache-dir= --request-timeout 5s get --raw /readyz",
  ),
};
