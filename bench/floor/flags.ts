// The lab's flags, written out but for its controllers, so that tuning the lab cannot move its own yardstick.

import { join } from "node:path";
import { CONTROLLERS, flags } from "../../lib/lab/supervisor/control-plane.js";
import { packagePath } from "../../lib/support/package-root.js";
import { LOOPBACK, type Master } from "./masters.js";

export const etcdDataOf = (master: Master): string => join(master.folder, "etcd");

const etcdFilesOf = ({ secrets }: Master) => ({
  ca: join(secrets, "etcd-ca.crt"),
  cert: join(secrets, "etcd.crt"),
  key: join(secrets, "etcd.key"),
});

const membershipFlags = (master: Master, members: Master[]): string[] =>
  flags({
    name: master.name,
    "data-dir": etcdDataOf(master),
    "initial-advertise-peer-urls": master.peerUrl,
    "initial-cluster": members.map(({ name, peerUrl }) => `${name}=${peerUrl}`).join(","),
  });

export function etcdFlags(master: Master, members: Master[], state: "new" | "existing"): string[] {
  const { ca, cert, key } = etcdFilesOf(master);
  return [
    ...membershipFlags(master, members),
    ...flags({
      "initial-cluster-state": state,
      "listen-client-urls": master.clientUrl,
      "advertise-client-urls": master.clientUrl,
      "listen-peer-urls": master.peerUrl,
      "cert-file": cert,
      "key-file": key,
      "trusted-ca-file": ca,
      "client-cert-auth": true,
      "peer-cert-file": cert,
      "peer-key-file": key,
      "peer-trusted-ca-file": ca,
      "peer-client-cert-auth": true,
      "experimental-watch-progress-notify-interval": "5s",
      "pre-vote": true,
      logger: "zap",
    }),
  ];
}

export function saveArguments(master: Master, snapshot: string): string[] {
  const { ca, cert, key } = etcdFilesOf(master);
  return ["snapshot", "save", snapshot, ...flags({ endpoints: master.clientUrl, cacert: ca, cert, key })];
}

export function restoreArguments(master: Master, snapshot: string): string[] {
  return ["snapshot", "restore", snapshot, ...membershipFlags(master, [master]), "--initial-cluster-token=restored"];
}

export function apiServerFlags(master: Master): string[] {
  const secret = (file: string): string => join(master.secrets, file);
  const etcd = etcdFilesOf(master);
  return flags({
    "bind-address": LOOPBACK,
    "advertise-address": LOOPBACK,
    // Unlike the lab: Endpoints may not hold a loopback address.
    "endpoint-reconciler-type": "none",
    "secure-port": master.apiPort,
    "etcd-servers": master.clientUrl,
    "etcd-cafile": etcd.ca,
    "etcd-certfile": etcd.cert,
    "etcd-keyfile": etcd.key,
    "tls-cert-file": secret("serving.crt"),
    "tls-private-key-file": secret("serving.key"),
    "client-ca-file": secret("kube-ca.crt"),
    "token-auth-file": secret("tokens.csv"),
    "authorization-mode": "Node,RBAC",
    "enable-admission-plugins": "NodeRestriction",
    "service-cluster-ip-range": "172.30.0.0/16",
    "service-account-issuer": "https://kubernetes.default.svc",
    "service-account-key-file": secret("service-account.key"),
    "service-account-signing-key-file": secret("service-account.key"),
    "kubelet-certificate-authority": secret("kube-ca.crt"),
    "kubelet-client-certificate": secret("admin.crt"),
    "kubelet-client-key": secret("admin.key"),
    "kubelet-preferred-address-types": "InternalIP",
    "audit-policy-file": packagePath("fixtures", "lab", "host", "audit-policy.yaml"),
    "audit-log-path": join(master.folder, "audit.log"),
    "audit-log-maxsize": 100,
    "audit-log-maxbackup": 2,
  });
}

const electedFlags = (master: Master, program: string): string[] =>
  flags({
    kubeconfig: join(master.folder, `${program}.kubeconfig`),
    "secure-port": 0,
    "leader-elect-lease-duration": "4s",
    "leader-elect-renew-deadline": "3500ms",
    "leader-elect-retry-period": "500ms",
  });

export const schedulerFlags = (master: Master): string[] => electedFlags(master, "kube-scheduler");

export const controllerManagerFlags = (master: Master): string[] => [
  ...electedFlags(master, "kube-controller-manager"),
  ...flags({
    controllers: CONTROLLERS.join(","),
    "cluster-signing-cert-file": join(master.secrets, "kube-ca.crt"),
    "cluster-signing-key-file": join(master.secrets, "kube-ca.key"),
    "root-ca-file": join(master.secrets, "kube-ca.crt"),
    "node-monitor-grace-period": "30s",
    "kube-api-qps": 200,
    "kube-api-burst": 400,
  }),
];
