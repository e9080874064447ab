// Fits the kube-proxy and CoreDNS that kubeadm has just made to the lab.
import { at, paths } from "../../objects/paths.js";
import type { PodSpec, Workload } from "../../objects/types.js";
import type { Api } from "../shared/api.js";

const NAMESPACE = "kube-system";

const workloadPath = (resource: string, name: string): string =>
  at(`/apis/apps/v1/namespaces/${NAMESPACE}/${resource}`, name);

/** A host has no kernel modules to offer, and cannot make their folder. */
const withoutModules = <T extends { name: string }>(list: T[] = []): T[] =>
  list.filter(({ name }) => name !== "lib-modules");

export async function fitAddOns(api: Api): Promise<void> {
  await Promise.all([
    editPods(api, "daemonsets", "kube-proxy", ({ volumes, containers }) => ({
      volumes: withoutModules(volumes),
      containers: containers?.map((one) => ({ ...one, volumeMounts: withoutModules(one.volumeMounts) })),
    })),
    fitCoreDns(api),
  ]);
}

async function fitCoreDns(api: Api): Promise<void> {
  const path = at(paths.core(NAMESPACE, "configmaps"), "coredns");
  const { data } = await api.send<{ data: { Corefile: string } }>("GET", path);
  // An older CoreDNS rejects the options of `cache`.
  await api.patch(path, { data: { Corefile: data.Corefile.replace(/(cache \d+) \{[^}]*\}/, "$1") } });
  // This also replaces any pod that has read the first Corefile, and does not keep one until its successor is Ready.
  const strategy = { rollingUpdate: { maxUnavailable: "100%" } };
  await api.patch(workloadPath("deployments", "coredns"), { spec: { strategy } });
  await editPods(api, "deployments", "coredns", ({ containers }) => ({
    containers: containers?.map((one) => ({ ...one, readinessProbe: { ...one.readinessProbe, periodSeconds: 1 } })),
  }));
}

async function editPods(api: Api, resource: string, name: string, edit: (pod: PodSpec) => object): Promise<void> {
  const path = workloadPath(resource, name);
  const { spec } = await api.send<Workload>("GET", path);
  await api.patch(path, { spec: { template: { spec: edit(spec?.template?.spec ?? {}) } } });
}
