import { approverPods } from "../controllers/cluster-operators.js";
import { startControllers } from "../controllers/start.js";
import { at, paths } from "../../objects/paths.js";
import { APPROVER } from "../../objects/names.js";
import { isIssued, isPending, isReady, isSettled, nameOf } from "../../objects/read.js";
import type { ClusterOperator, Csr, Pod } from "../../objects/types.js";
import { minutes } from "../../support/duration.js";
import { DeadlineError, messageOf } from "../../support/errors.js";
import { NotYet, notYet, waitFor } from "../../support/wait.js";
import { tolerate } from "../shared/api.js";
import { API_READY_FLAG } from "../shared/spec.js";
import { createObject, installation, type Manifest } from "./cluster-objects.js";
import { installEtcd, installKubernetes, peerUrlOf } from "./control-plane.js";
import { ZONES } from "./flavors.js";
import type { Host } from "./host.js";
import { findBrokenPart, logTail } from "./post-mortem.js";
import type { World } from "./world.js";

const STAGE_TIMEOUT_MS = minutes(2);
const POLL_MS = 100;
/** Long enough for a binary that rejects its flags to have exited. */
const APPROVER_SETTLE_MS = 1000;

/** Installs a three-master cluster and returns when it is healthy. */
export async function bootstrap(world: World, bastion: Host, onProgress: (text: string) => void): Promise<void> {
  const { cloud, api } = world;
  const instances = await Promise.all(
    ZONES[world.spec.options.platform].map((zone, index) =>
      cloud.create({ machineName: `master-${index}`, role: "master", zone }),
    ),
  );
  const masters = instances.map(({ host }) => host);
  for (const host of masters) {
    installEtcd(
      host,
      masters.map((member) => `${member.name}=${peerUrlOf(member)}`),
      "new",
    );
    installKubernetes(host);
  }
  await Promise.all([
    ...instances.map((instance) => cloud.boot(instance)),
    bastion.install().then(() => bastion.powerOn()),
  ]);

  const stage = async (
    what: string,
    container: string,
    probe: () => Promise<unknown> | NotYet | undefined,
  ): Promise<void> => {
    onProgress(`waiting for ${what}`);
    await waitFor({ what, timeoutMs: STAGE_TIMEOUT_MS, intervalMs: POLL_MS }, () => {
      const broken = findBrokenPart([bastion, ...masters]);
      if (broken) throw new Error(broken);
      return Promise.resolve(probe()).catch((error: unknown) => notYet(messageOf(error)));
    }).catch((error: unknown) => {
      const suspect = masters.find((host) => !host.has(API_READY_FLAG)) ?? masters[0] ?? bastion;
      throw error instanceof DeadlineError ? new Error(`${error.message}. ${logTail(suspect, container)}`) : error;
    });
  };

  await stage("etcd and the API servers", "kube-apiserver", () =>
    masters.some((host) => host.has(API_READY_FLAG)) ? undefined : notYet("no API server is ready"),
  );
  const install = (objects: Manifest[]): Promise<void> =>
    stage("the cluster's objects", "kube-apiserver", () => Promise.all(objects.map((one) => createObject(api, one))));
  const { foundation, contents, machineSet } = installation(world);
  await install(foundation);
  // Side by side, because an API server holds back the first write to a new custom resource for two seconds.
  await Promise.all([
    install(contents)
      .then(() => install(machineSet))
      .then(() => startControllers(world)),
    stage("the Nodes to join", "kube-controller-manager", () => admitFirstNodes(world, masters.length)),
  ]);
  await stage("the approver and the operators", APPROVER.container, () => becomesHealthy(world));
}

/** The bootstrap approver. It ends before the lab is ready, so it admits no replacement. */
async function admitFirstNodes({ api }: World, count: number): Promise<NotYet | undefined> {
  const csrs = await api.list<Csr>(paths.csrs);
  const conditions = [
    { type: "Approved", status: "True", reason: "KubectlApprove", message: "Approved at installation" },
  ];
  for (const csr of csrs.filter(isPending)) {
    await api
      .send("PUT", at(paths.csrs, nameOf(csr), "approval"), { ...csr, status: { conditions } })
      .catch(tolerate(409));
  }
  const issued = csrs.filter(isIssued).length;
  return issued >= 2 * count ? undefined : notYet(`${issued} of ${2 * count} certificates issued`);
}

const approverSeenAt = new Map<string | undefined, number>();

async function becomesHealthy(world: World): Promise<NotYet | undefined> {
  const { api, spec } = world;
  const [approver] = (await approverPods(api)).filter(isReady);
  if (!approver) return notYet("the approver is not running");
  const process = approver.status?.containerStatuses?.find(({ name }) => name === APPROVER.container)?.containerID;
  if (!approverSeenAt.has(process)) approverSeenAt.set(process, Date.now());
  const isOwn = APPROVER.container in spec.options.binaries;
  if (isOwn && Date.now() - (approverSeenAt.get(process) ?? 0) < APPROVER_SETTLE_MS) {
    return notYet("the approver is starting");
  }

  const operators = await api.list<ClusterOperator>(paths.clusterOperators);
  const unsettled = operators.filter((one) => !isSettled(one));
  const waiting = [...unsettled, ...(await api.list<Pod>(paths.allPods)).filter((pod) => !isReady(pod))];
  return waiting.length === 0 ? undefined : notYet(`not ready: ${waiting.map(nameOf).join(", ")}`);
}
