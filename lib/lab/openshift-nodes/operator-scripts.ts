// Reads the folder of `--lab-scripts`, and fills in its placeholders as cluster-etcd-operator does.
import { load } from "js-yaml";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { LabOptions } from "../../config/run-record.js";
import { messageOf, RefusedError } from "../../support/errors.js";
import type { OperatorScripts } from "../shared/spec.js";
import { ETCD_IMAGE, OPERATOR_IMAGE } from "./images.js";

interface Master {
  name: string;
  address: string;
}

const FILES = ["cluster-backup.sh", "cluster-restore.sh", "etcd-common-tools", "restore-pod.yaml"];
const FILES_FROM_4_18 = ["quorum-restore.sh", "disable-etcd.sh", "quorum-restore-pod.yaml"];
const SHELL_VARIABLES = ["HOME", "HOSTNAME", "PATH", "PWD", "RANDOM"];
const POD_CERTS = "/etc/kubernetes/static-pod-certs";
const SAMPLE: Master = { name: "master-0", address: "192.0.2.1" };

/** Refuses a folder that the lab could not run. */
export function readOperatorScripts(given: string, flavor: LabOptions["flavor"]): OperatorScripts {
  const refuse = (problem: string, remedy: string): never => {
    throw new RefusedError(`--lab-scripts ${given} ${problem}`, remedy);
  };
  const WHERE = "Name a checkout of cluster-etcd-operator, or its folder bindata/etcd.";
  if (!statSync(given, { throwIfNoEntry: false })?.isDirectory()) refuse("is not a folder", WHERE);
  const folder = existsSync(join(given, "bindata/etcd")) ? join(given, "bindata/etcd") : given;
  const has = (file: string): boolean => statSync(join(folder, file), { throwIfNoEntry: false })?.isFile() ?? false;
  const requireAll = (files: string[], remedy: string): void => {
    const missing = files.filter((file) => !has(file));
    if (missing.length > 0) refuse(`has no ${missing.join(", ")}`, remedy);
  };

  const isNew = flavor === "openshift-4.20";
  if (has("restore-pod.gotpl.yaml") && !has("restore-pod.yaml")) {
    refuse("has its restore pod as a Go template, which the lab cannot fill in", "Use a branch with restore-pod.yaml.");
  }
  requireAll(FILES, WHERE);
  if (isNew)
    requireAll(FILES_FROM_4_18, "For scripts older than 4.18, use --lab-flavor openshift-4.14 or openshift-4.8.");
  if (!isNew && has("quorum-restore.sh")) {
    refuse(`is of OpenShift 4.18 or later, and the lab is ${flavor}`, "Add --lab-flavor openshift-4.20.");
  }

  const files = isNew ? [...FILES, ...FILES_FROM_4_18] : FILES;
  const scripts = Object.fromEntries(files.map((file) => [file, readFileSync(join(folder, file), "utf8")]));
  for (const [file, pod] of Object.entries(fillIn(scripts, SAMPLE)).filter(([name]) => name.endsWith(".yaml"))) {
    const unknown = unknownPlaceholders(pod);
    if (unknown.length > 0) {
      refuse(
        `has ${unknown.join(", ")} in ${file}, which the lab cannot fill in`,
        `Write a value in its place. The lab knows ${Object.keys(podValues(SAMPLE)).join(", ")}.`,
      );
    }
    try {
      load(pod);
    } catch (error) {
      refuse(`has a ${file} that is not YAML once filled in: ${messageOf(error).split("\n")[0]}`, "Correct the file.");
    }
  }
  return scripts;
}

const variableNameOf = ({ name }: Master): string => name.replace(/[-.]/g, "_");

/** What `etcd.env` exports, and what a restore pod's containers get. */
export function etcdVariables(master: Master): Record<string, string> {
  const node = `NODE_${variableNameOf(master)}`;
  return {
    ETCDCTL_API: "3",
    ETCDCTL_CACERT: `${POD_CERTS}/configmaps/etcd-serving-ca/ca-bundle.crt`,
    ETCDCTL_CERT: `${POD_CERTS}/secrets/etcd-all-certs/etcd-peer-${master.name}.crt`,
    ETCDCTL_KEY: `${POD_CERTS}/secrets/etcd-all-certs/etcd-peer-${master.name}.key`,
    ETCD_CIPHER_SUITES: "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    ETCD_DATA_DIR: "/var/lib/etcd",
    ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL: "5s",
    ETCD_IMAGE,
    [`${node}_ETCD_NAME`]: master.name,
    [`${node}_ETCD_URL_HOST`]: master.address,
    [`${node}_IP`]: master.address,
  };
}

function podValues(master: Master): Record<string, string> {
  const entries = Object.entries(etcdVariables(master)).map(
    ([name, value]) => `      - name: ${JSON.stringify(name)}\n        value: ${JSON.stringify(value)}`,
  );
  return {
    "${IMAGE}": ETCD_IMAGE,
    "${OPERATOR_IMAGE}": OPERATOR_IMAGE,
    "${VERBOSITY}": "info",
    "${LISTEN_ON_ALL_IPS}": "0.0.0.0",
    "${LOCALHOST_IP}": "127.0.0.1",
    "${COMPUTED_ENV_VARS}": entries.join("\n"),
  };
}

/** The files as one master has them. */
export function fillIn(scripts: OperatorScripts, master: Master): OperatorScripts {
  const inEveryFile = { REVISION: "1", NODE_NAME: master.name, NODE_ENVVAR_NAME: variableNameOf(master) };
  return Object.fromEntries(
    Object.entries(scripts).map(([file, template]) => {
      const values = Object.entries({ ...inEveryFile, ...(file.endsWith(".yaml") && podValues(master)) });
      return [file, values.reduce((text, [placeholder, value]) => text.replaceAll(placeholder, value), template)];
    }),
  );
}

/** A `${NAME}` is left for the shell if the pod sets that variable, in a script or in an `env`. */
function unknownPlaceholders(pod: string): string[] {
  const isSet = (name: string): boolean =>
    SHELL_VARIABLES.includes(name) ||
    new RegExp(`\\b${name}=|\\b(name: *["']?|for |read (-\\w+ )*)${name}\\b`).test(pod);
  const code = pod.replace(/^\s*#.*$/gm, "");
  const variables = [...code.matchAll(/\$\{([A-Z]\w*)\}/g)].filter(([, name = ""]) => !isSet(name));
  return [...new Set([...variables, ...code.matchAll(/\{\{.*?\}\}/g)].map(([placeholder]) => placeholder))];
}
