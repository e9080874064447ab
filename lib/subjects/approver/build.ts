import { awaitOnlyPod } from "../../cluster/placement.js";
import type { Cluster } from "../../engine/cluster.js";
import type { Drill } from "../../engine/drill.js";
import { defineOperation, perform } from "../../engine/operation.js";
import { APPROVER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import type { ClusterVersion, ComponentOverride, Container, Deployment } from "../../objects/types.js";

const VERSION = at(paths.clusterVersions, "version");
const APPROVER_DEPLOYMENT = at(paths.deployments(APPROVER.namespace), APPROVER.deployment);
const UNMANAGED: ComponentOverride = {
  kind: "Deployment",
  group: "apps",
  namespace: APPROVER.namespace,
  name: APPROVER.deployment,
  unmanaged: true,
};

type Build = Pick<Container, "image" | "args">;

const isOurs = ({ kind, namespace, name }: ComponentOverride): boolean =>
  kind === UNMANAGED.kind && namespace === UNMANAGED.namespace && name === UNMANAGED.name;
const isController = ({ name }: Container): boolean => name === APPROVER.container;

async function readOverrides({ kube }: Cluster): Promise<ComponentOverride[]> {
  return (await kube.get<ClusterVersion>(VERSION))?.spec?.overrides ?? [];
}

/** A merge patch replaces the whole list, so the entries of others are read and written back. */
async function setOverride(cluster: Cluster, ours: ComponentOverride[]): Promise<void> {
  const overrides = [...(await readOverrides(cluster)).filter((override) => !isOurs(override)), ...ours];
  await cluster.kube.patch(VERSION, { spec: { overrides: overrides.length > 0 ? overrides : null } });
}

async function readContainers({ kube }: Cluster): Promise<Container[]> {
  return (await kube.get<Deployment>(APPROVER_DEPLOYMENT))?.spec?.template?.spec?.containers ?? [];
}

/** Returns once the approver's one pod runs this build. */
async function setBuild(cluster: Cluster, build: Build): Promise<void> {
  const containers = (await readContainers(cluster)).map((one) => (isController(one) ? { ...one, ...build } : one));
  await cluster.kube.patch(APPROVER_DEPLOYMENT, { spec: { template: { spec: { containers } } } });
  await awaitOnlyPod(cluster, APPROVER, ({ spec }) => {
    const { image, args } = spec?.containers?.find(isController) ?? {};
    return image === build.image && String(args) === String(build.args);
  });
}

/** Without this the cluster-version operator puts the approver's Deployment back within minutes. */
export const unmanageApprover = defineOperation<{ previous: ComponentOverride[] }>({
  name: "unmanage-approver",
  describe: () => `PATCH ${VERSION} to add the override ${JSON.stringify(UNMANAGED)}`,
  apply: (cluster) => setOverride(cluster, [UNMANAGED]),
  undo: (cluster, { previous }) => setOverride(cluster, previous),
});

export const swapApprover = defineOperation<{ build: Build; previous: Build }>({
  name: "swap-approver",
  describe: ({ build }) => `PATCH ${APPROVER_DEPLOYMENT} to run ${JSON.stringify(build)}`,
  apply: (cluster, { build }) => setBuild(cluster, build),
  undo: (cluster, { previous }) => setBuild(cluster, previous),
});

/** Puts another image or log level under test until the run ends. */
export async function installApproverBuild({ cluster, config }: Drill): Promise<void> {
  const { approverImage: image, approverVerbosity: verbosity } = config;
  if (image === undefined && verbosity === undefined) return;
  const current = (await readContainers(cluster)).find(isController);
  const previous = { image: current?.image, args: current?.args ?? [] };
  const args =
    verbosity === undefined
      ? previous.args
      : [...previous.args.filter((arg) => !/^--?v=/.test(arg)), `-v=${verbosity}`];
  await perform(cluster, unmanageApprover, { previous: (await readOverrides(cluster)).filter(isOurs) });
  await perform(cluster, swapApprover, { build: { image: image ?? previous.image, args }, previous });
}
