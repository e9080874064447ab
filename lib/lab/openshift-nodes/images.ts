import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ThinImage } from "../real/image-archive.js";
import { PROGRAMS } from "../real/paths.js";
import { API_PORT, GATEWAY, type LabSpec } from "../shared/spec.js";

export const ETCD_IMAGE = "lab/etcd:latest";
export const OPERATOR_IMAGE = "lab/cluster-etcd-operator:latest";

const script = (...lines: string[]): string => `#!/bin/bash\n${lines.join("\n")}\n`;

/** It would spend its first seconds in back-off if it started before the API. */
const apiClient = (name: string): ThinImage => ({
  name: `lab/${name}:latest`,
  shell: true,
  scripts: {
    [`/usr/local/bin/${name}`]: script(
      `until (: </dev/tcp/${GATEWAY}/${API_PORT}) 2>/dev/null; do sleep 0.3; done`,
      `exec ${join(PROGRAMS, name)} "$@"`,
    ),
  },
});

/** The images of the static pods. OpenShift's have a shell, and its restore pods rely on that. */
export function controlPlaneImages({ fixtures }: LabSpec): ThinImage[] {
  return [
    { name: "lab/kube-apiserver:latest", programs: ["kube-apiserver"] },
    apiClient("kube-controller-manager"),
    apiClient("kube-scheduler"),
    {
      name: ETCD_IMAGE,
      shell: true,
      programs: ["etcdctl", "etcdutl", "jq"],
      links: { "/usr/bin/etcdctl": join(PROGRAMS, "etcdctl") },
      scripts: {
        "/usr/local/bin/etcd": readFileSync(join(fixtures, "operator-scripts/etcd"), "utf8"),
        "/usr/local/bin/uuidgen": script("cat /proc/sys/kernel/random/uuid"),
      },
    },
    {
      name: OPERATOR_IMAGE,
      shell: true,
      scripts: { "/usr/local/bin/cluster-etcd-operator": script("trap exit TERM", "sleep infinity & wait") },
    },
  ];
}
