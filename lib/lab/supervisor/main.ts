// Process 1 of a lab's namespaces: its network, cloud, load balancer and simulated operators. The lab ends with it.
import { cpSync, rmSync, writeFileSync } from "node:fs";
import type { Server } from "node:net";
import { join } from "node:path";
import { messageOf, remedyOf } from "../../support/errors.js";
import { installKubeadm } from "../kubeadm/install.js";
import { controlPlaneImages } from "../openshift-nodes/images.js";
import { ProbingBalancer } from "../real/balancer.js";
import { prepareForRealHosts } from "../real/prepare.js";
import { Api } from "../shared/api.js";
import { Relay } from "../shared/relay.js";
import { API_PORT, API_READY_FLAG, clusterNameOf, GATEWAY } from "../shared/spec.js";
import type { Door, FromSupervisor, LabSpec, ToSupervisor } from "../shared/spec.js";
import { installSingleHost } from "../single-host/install.js";
import { ApiBalancer } from "./api-balancer.js";
import { createAwsEndpoint } from "./aws-endpoint.js";
import { bootstrap } from "./bootstrap.js";
import { Cloud, serveCloud } from "./cloud.js";
import type { Tell } from "./first-hosts.js";
import { FLAVORS } from "./flavors.js";
import { generateSshKey, Host } from "./host.js";
import { ignite } from "./ignition.js";
import { prepareNamespaces } from "./network.js";
import { createPki, kubeconfigFor } from "./pki.js";

const BASTION_ADDRESS = "10.0.0.10";

if (process.pid !== 1) throw new Error("The supervisor runs only as the first process of its own namespaces.");

/** Sockets that listen on the machine's 127.0.0.1. They keep that network when they are handed into this one. */
const doors = new Map<Door, Server>();
/** Not given where the keeper deletes it. */
const labFolder = process.argv[2];
let outlivesStarter = false;

function tell(message: FromSupervisor): void {
  if (process.connected) process.send?.(message, undefined, undefined, () => undefined);
}

async function boot(spec: LabSpec): Promise<void> {
  const { folder, fixtures, programs } = spec;
  // Copies, so that a rebuild or an upgrade of the package does not reach into a running lab.
  cpSync(spec.bundles, join(folder, "opt"), { recursive: true });
  cpSync(join(fixtures, "host"), join(folder, "opt"), { recursive: true });
  const [pki] = await Promise.all([
    createPki(),
    prepareNamespaces(),
    generateSshKey(programs.paths["ssh-keygen"], join(folder, "id_ed25519")),
  ]);
  const clusterName = clusterNameOf(spec.name);
  const kubeconfig = kubeconfigFor(clusterName, `https://127.0.0.1:${spec.ports.api}`, pki, pki.admin);
  writeFileSync(join(folder, "kubeconfig"), kubeconfig, { mode: 0o600 });

  const isKubeadm = spec.options.flavor === "kubeadm";
  if (spec.nodePrograms) await prepareForRealHosts(spec, isKubeadm ? [] : controlPlaneImages(spec));
  const cloud: Cloud = new Cloud(
    spec,
    (instance) => (isKubeadm ? instance.host.install() : ignite(spec, pki, instance)),
    () => balancer.check(),
  );
  const administrator = { ca: pki.kube.pair.cert, ...pki.admin };
  const readyAddresses = (): string[] =>
    cloud.runningMasters.filter((host) => host.has(API_READY_FLAG)).map(({ address }) => address);
  const balancer = spec.nodePrograms
    ? new ProbingBalancer(() => cloud.runningMasters, administrator)
    : new ApiBalancer(readyAddresses);
  serveCloud(cloud, spec);
  const aws = createAwsEndpoint(cloud, clusterName);
  doors.get("api")?.on("connection", balancer.accept);
  doors.get("bastion")?.on("connection", new Relay(() => ({ host: BASTION_ADDRESS, port: 22 })).accept);
  doors.get("cloud")?.on("connection", (socket) => aws.emit("connection", socket));

  const api = new Api({ host: GATEWAY, port: API_PORT, ...administrator });
  const world = { spec, clusterName, flavor: FLAVORS[spec.options.flavor], pki, cloud, api };
  const say: Tell = (type, text) => tell({ type, text });
  if (spec.options.explored) return installSingleHost(world, say);
  await (isKubeadm ? installKubeadm : bootstrap)(world, new Host(spec, "bastion", BASTION_ADDRESS), say);
}

/** Needs no help from the starter, which may have been killed. */
function vanish(): never {
  try {
    process.kill(-1, "SIGKILL"); // as process 1, this reaches the lab's processes and no others
  } catch {
    // There were none yet.
  }
  if (labFolder) rmSync(labFolder, { recursive: true, force: true, maxRetries: 20, retryDelay: 50 });
  process.exit(0);
}

process.on("disconnect", () => outlivesStarter || vanish());
process.on("message", (message: ToSupervisor, handle) => {
  if (message.type === "door") doors.set(message.door, handle as Server);
  if (message.type === "outlive") {
    outlivesStarter = true;
    tell({ type: "outliving" });
  }
  if (message.type === "boot") {
    boot(message.spec).then(
      () => tell({ type: "ready" }),
      (error: unknown) => tell({ type: "failed", message: messageOf(error), remedy: remedyOf(error) }),
    );
  }
});
if (!process.connected) vanish();
