import { packagePath } from "../../lib/support/package-root.js";
import { manifestFile } from "./manifests.js";

const example = (file: string) => packagePath("examples", "greeter", "deploy", file);

interface Wanted {
  args: string[];
  kind?: string;
  replicas?: number;
}

/** The flags that install and pin these workloads of controller.mjs. All share one service account. */
export function controllers(workloads: Record<string, Wanted>, more: object[] = []) {
  const objects = Object.entries(workloads).map(([name, { args, kind = "Deployment", replicas }]) => ({
    apiVersion: "apps/v1",
    kind,
    metadata: { namespace: "greeter", name },
    spec: {
      replicas,
      selector: { matchLabels: { name } },
      template: { metadata: { labels: { name } }, spec: { containers: [{ name, image: name, args }] } },
    },
  }));
  const rights = {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "RoleBinding",
    metadata: { namespace: "greeter", name: "all" },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", namespace: "greeter", name: "default" }],
  };
  const names = Object.keys(workloads);
  return [
    ...[example("crd.yaml"), example("sample.yaml"), manifestFile([rights, ...objects, ...more])].map(
      (path) => `--lab-apply ${path}`,
    ),
    ...names.map((name) => `--lab-bin ${name}=${packagePath("test", "support", "controller.mjs")}`),
    `--pin ${names.map((name) => `greeter/${name}`)} --approver on-survivor --strict-watches`,
  ].join(" ");
}

export const outcomesOf = ({ workloads }) =>
  Object.fromEntries(workloads.map(({ name, outcome }) => [name.split("/").at(-1), outcome]));
