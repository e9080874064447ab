import { chmodSync, copyFileSync } from "node:fs";
import { join } from "node:path";
import { quote } from "../../support/shell.js";
import { ETCD_CERTS, type LabSpec, type OperatorScripts } from "../shared/spec.js";
import type { Host } from "../supervisor/host.js";
import { etcdVariables, fillIn } from "./operator-scripts.js";

const CONFIG_MAPS = `${ETCD_CERTS}/configmaps`;
const PLACES: Record<string, string> = {
  "etcd-common-tools": `${CONFIG_MAPS}/etcd-scripts/etcd-common-tools`,
  "restore-pod.yaml": `${CONFIG_MAPS}/restore-etcd-pod/pod.yaml`,
  "quorum-restore-pod.yaml": `${CONFIG_MAPS}/restore-etcd-pod/quorum-restore-pod.yaml`,
};
/** One release or another looks for the authority under each of these. */
const BUNDLES = [
  "etcd-serving-ca/ca-bundle.crt",
  "etcd-peer-client-ca/ca-bundle.crt",
  "etcd-all-bundles/server-ca-bundle.crt",
];

/** Puts OpenShift's own scripts in place of the lab's, with all that they look for on a master. */
export function installOperatorScripts({ fixtures }: LabSpec, scripts: OperatorScripts, host: Host): void {
  for (const [file, text] of Object.entries(fillIn(scripts, host))) {
    const path = PLACES[file] ?? `/usr/local/bin/${file}`;
    host.write(path, text);
    if (file.endsWith(".sh")) chmodSync(host.path(path), 0o755);
  }
  // The tar of OpenShift's hosts takes a pattern without being told to.
  const variables = Object.entries({ ...etcdVariables(host), TAR_OPTIONS: "--wildcards" });
  const exports = variables.map(([name, value]) => `export ${name}=${quote(value)}\n`);
  host.write(`${CONFIG_MAPS}/etcd-scripts/etcd.env`, exports.join(""));

  const copy = (from: string, to: string): void => host.write(to, host.read(`${ETCD_CERTS}/${from}`) ?? "");
  for (const bundle of BUNDLES) copy("ca.crt", `${CONFIG_MAPS}/${bundle}`);
  for (const use of ["serving", "peer"]) {
    const stem = `${ETCD_CERTS}/secrets/etcd-all-certs/etcd-${use}-${host.name}`;
    for (const part of ["crt", "key"]) copy(`etcd.${part}`, `${stem}.${part}`);
  }
  copyFileSync(join(fixtures, "operator-scripts/podman"), host.path("usr/local/bin/podman"));
}
