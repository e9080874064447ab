import { ETCD_NAMESPACE, OPERAND_NAMES, type Operand } from "../../objects/names.js";
import { minorOf } from "../install/versions.js";
import { RealHost } from "../real/host.js";
import {
  API_CERTS,
  API_PORT,
  ETCD_CERTS,
  KUBE_CA,
  MANIFESTS,
  RESOURCES,
  SERVICE_ADDRESS,
  type LabSpec,
} from "../shared/spec.js";
import type { Host } from "./host.js";

export const manifestOf = (operand: Operand): string => `${MANIFESTS}/${operand}-pod.yaml`;
export const ETCD_MANIFEST = manifestOf("etcd");
export const KUBERNETES_OPERANDS = OPERAND_NAMES.filter((operand) => operand !== "etcd");
/** Where a host keeps the copy of a manifest that a backup takes. */
export const resourcesOf = (operand: Operand): string => `${RESOURCES}/${operand}-pod-1`;
/** Short, because a dead master may hold one. */
export const LEADER_LEASE_MS = 4000;
const AUDIT_LOGS = "/var/log/kube-apiserver";
const RESTORE_COMMAND = "/opt/lab/libexec/restore-etcd";

/** Only what the lab has objects for; the rest would cost every start a second. */
export const CONTROLLERS = [
  ...["csrapproving", "csrcleaner", "csrsigning", "daemonset", "deployment", "disruption", "garbagecollector", "job"],
  ...["namespace", "nodelifecycle", "podgc", "replicaset", "root-ca-cert-publisher", "serviceaccount", "statefulset"],
  "taint-eviction-controller",
];

const SERVICE_CONTROLLERS = ["endpoint", "endpointslice", "endpointslicemirroring"];

export function controllersOf(spec: LabSpec): string[] {
  // Before 1.29 it is part of nodelifecycle.
  const hasTaintEviction = minorOf(spec.programs.kubernetes) >= 29;
  const servesPods = spec.nodePrograms !== undefined || spec.options.manifests !== undefined;
  return [
    ...CONTROLLERS.filter((name) => hasTaintEviction || name !== "taint-eviction-controller"),
    ...(servesPods ? SERVICE_CONTROLLERS : []),
  ];
}

export const flags = (values: Record<string, string | number | boolean>): string[] =>
  Object.entries(values).map(([name, value]) => `--${name}=${value}`);

export const peerUrlOf = (host: Host): string => `https://${host.address}:2380`;

/** Go's default spends much of a start on collecting garbage. An exploration has no memory to spare. */
const goSettingsOf = ({ spec }: Host): Record<string, string> => (spec.options.explored ? {} : { GOGC: "300" });

interface StaticPod {
  name: string;
  namespace: string;
  container?: string;
  command?: string[];
  env?: Record<string, string>;
  /** The host's folders that it needs, each at its own path. */
  folders?: string[];
  /** Its folder under `RESOURCES`. OpenShift's backup script looks for that path in the manifest. */
  resources?: string;
}

export function staticPod(wanted: StaticPod): string {
  const { name, namespace, container = name, command, env = {}, folders = [], resources } = wanted;
  const hostPaths = resources ? [...folders, resources] : folders;
  const mounts = hostPaths.map((path, index) => ({ name: `host-${index}`, path }));
  const variables = Object.entries(env).map(([name, value]) => ({ name, value }));
  const pod = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace, labels: { app: name, "k8s-app": name } },
    // Without quorum, or with a watch open, each of these would use all of any grace period.
    spec: {
      hostNetwork: true,
      priorityClassName: "system-node-critical",
      terminationGracePeriodSeconds: 0,
      containers: [
        {
          name: container,
          image: `lab/${container}`,
          imagePullPolicy: "Never",
          command,
          env: variables,
          volumeMounts: mounts.map(({ name, path }) => ({ name, mountPath: path })),
        },
      ],
      volumes: mounts.map(({ name, path }) => ({ name, hostPath: { path } })),
    },
  };
  return `${JSON.stringify(pod, null, 2)}\n`;
}

function etcdPod(host: Host, wrapper: string[], extra: Record<string, string>): string {
  const [cert, key, ca] = [`${ETCD_CERTS}/etcd.crt`, `${ETCD_CERTS}/etcd.key`, `${ETCD_CERTS}/ca.crt`];
  const command = flags({
    name: host.name,
    "data-dir": "/var/lib/etcd",
    "listen-client-urls": "https://0.0.0.0:2379",
    "advertise-client-urls": `https://${host.address}:2379`,
    "listen-peer-urls": "https://0.0.0.0:2380",
    "initial-advertise-peer-urls": peerUrlOf(host),
    "cert-file": cert,
    "key-file": key,
    "trusted-ca-file": ca,
    "client-cert-auth": true,
    "peer-cert-file": cert,
    "peer-key-file": key,
    "peer-trusted-ca-file": ca,
    "peer-client-cert-auth": true,
    // The one name that 3.4, 3.5 and 3.6 all know.
    "experimental-watch-progress-notify-interval": "5s",
    "pre-vote": true,
    logger: "zap",
    ...extra,
  });
  const etcdctl = { ETCDCTL_API: "3", ETCDCTL_CACERT: ca, ETCDCTL_CERT: cert, ETCDCTL_KEY: key };
  return staticPod({
    name: "etcd",
    namespace: ETCD_NAMESPACE,
    command: [...wrapper, "etcd", ...command],
    env: { ...etcdctl, ...goSettingsOf(host) },
    ...(wrapper.length > 0
      ? { folders: [ETCD_CERTS, "/var/lib/etcd", "/var/lib/etcd-backup", "/run/lab-host.pid"] }
      : { folders: [ETCD_CERTS, "/var/lib/etcd"], resources: resourcesOf("etcd") }),
  });
}

function install(host: Host, operand: Operand, manifest: string): void {
  host.write(`${resourcesOf(operand)}/${operand}-pod.yaml`, manifest);
  host.write(manifestOf(operand), manifest);
}

/** `members` are `name=peer URL`. An etcd that already has data ignores them. */
export function installEtcd(
  host: Host,
  members: string[],
  state: "new" | "existing",
  extra: Record<string, string> = {},
): void {
  const initial = { "initial-cluster": members.join(","), "initial-cluster-state": state };
  install(host, "etcd", etcdPod(host, [], { ...initial, ...extra }));
  for (const [file, mode] of Object.entries({ "restore-pod": "snapshot", "quorum-restore-pod": "quorum" })) {
    host.write(`${ETCD_CERTS}/${file}.yaml`, etcdPod(host, [RESTORE_COMMAND, mode, host.name, peerUrlOf(host)], {}));
  }
}

function apiServerFlags(host: Host, etcd: Record<string, string>): string[] {
  return flags({
    "advertise-address": host.address,
    "secure-port": API_PORT,
    ...etcd,
    "tls-cert-file": `${API_CERTS}/serving.crt`,
    "tls-private-key-file": `${API_CERTS}/serving.key`,
    "client-ca-file": KUBE_CA,
    "token-auth-file": `${API_CERTS}/tokens.csv`,
    "allow-privileged": true,
    // There the in-cluster API address leads to the load balancer.
    ...(host instanceof RealHost && { "endpoint-reconciler-type": "none" }),
    "authorization-mode": "Node,RBAC",
    "enable-admission-plugins": "NodeRestriction",
    "service-cluster-ip-range": `${SERVICE_ADDRESS.replace(/1$/, "0")}/16`,
    "service-account-issuer": "https://kubernetes.default.svc",
    "service-account-key-file": `${API_CERTS}/service-account.key`,
    "service-account-signing-key-file": `${API_CERTS}/service-account.key`,
    "kubelet-certificate-authority": KUBE_CA,
    "kubelet-client-certificate": `${API_CERTS}/admin.crt`,
    "kubelet-client-key": `${API_CERTS}/admin.key`,
    "kubelet-preferred-address-types": "InternalIP",
    "audit-policy-file": `/opt/lab/audit-policy${minorOf(host.spec.programs.kubernetes) < 29 ? "-old" : ""}.yaml`,
    "audit-log-path": `${AUDIT_LOGS}/audit.log`,
    "audit-log-maxsize": 100,
    "audit-log-maxbackup": 2,
  });
}

function controllerCommand(name: string): string[] {
  const own = flags({
    kubeconfig: `${RESOURCES}/${name}-certs/kubeconfig`,
    "secure-port": 0,
    "leader-elect-lease-duration": `${LEADER_LEASE_MS}ms`,
    "leader-elect-renew-deadline": "3500ms",
    "leader-elect-retry-period": "500ms",
  });
  return [name, ...own];
}

/** The API server, the controller manager and the scheduler. `etcd` holds the flags that lead to etcd. */
export function kubernetesCommands(host: Host, etcd: Record<string, string>): Record<string, string[]> {
  const managerFlags = flags({
    controllers: controllersOf(host.spec).join(","),
    "cluster-signing-cert-file": KUBE_CA,
    "cluster-signing-key-file": `${RESOURCES}/kube-controller-manager-certs/signer.key`,
    "root-ca-file": KUBE_CA,
    "node-monitor-grace-period": "30s",
    "kube-api-qps": 200,
    "kube-api-burst": 400,
  });
  return {
    "kube-apiserver": ["kube-apiserver", ...apiServerFlags(host, etcd)],
    "kube-controller-manager": [...controllerCommand("kube-controller-manager"), ...managerFlags],
    "kube-scheduler": controllerCommand("kube-scheduler"),
  };
}

/** One of `KUBERNETES_OPERANDS`. An API server uses its own host's etcd, and `otherMembers`. */
export function installOperand(host: Host, name: Operand, otherMembers: Host[] = [], overrides: string[] = []): void {
  const isOverridden = (word: string): boolean => overrides.some((flag) => flag.split("=")[0] === word.split("=")[0]);
  const etcd = {
    "etcd-servers": ["127.0.0.1", ...otherMembers.map(({ address }) => address)]
      .map((one) => `https://${one}:2379`)
      .join(),
    "etcd-cafile": `${ETCD_CERTS}/ca.crt`,
    "etcd-certfile": `${ETCD_CERTS}/etcd.crt`,
    "etcd-keyfile": `${ETCD_CERTS}/etcd.key`,
  };
  const usual = kubernetesCommands(host, etcd)[name] ?? [];
  const pod = {
    name,
    namespace: `openshift-${name}`,
    command: [...usual.filter((word) => !isOverridden(word)), ...overrides],
    env: goSettingsOf(host),
    folders: ["/etc/kubernetes", ...(name === "kube-apiserver" ? [AUDIT_LOGS] : [])],
    resources: resourcesOf(name),
  };
  install(host, name, staticPod(pod));
}
