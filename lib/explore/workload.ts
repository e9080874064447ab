// The steps that the user's controller is put through.
import { existsSync, statSync } from "node:fs";
import { relative } from "node:path";
import { filesOf, namespaceOf, readManifests, type OwnManifest } from "../config/manifests.js";
import { ApiError, tolerate } from "../lab/shared/api.js";
import { collectionOf, resourceOfKind, versionPath, type Resource, type ResourceList } from "../objects/discovery.js";
import { at, paths } from "../objects/paths.js";
import { seconds } from "../support/duration.js";
import { RefusedError } from "../support/errors.js";
import { notYet, waitFor } from "../support/wait.js";
import { titleOf } from "./compare/naming.js";
import type { ExploredLab } from "./lab.js";
import { subjectOf } from "./store.js";

export interface WorkloadStep {
  /** Its file, relative to the folder. */
  name: string;
  deletes: boolean;
  objects: OwnManifest["object"][];
}

const FLAG = "--workload";

/** In the order of their names, in which 2 comes before 10. */
export function readWorkload(folder: string): WorkloadStep[] {
  const isFolder = existsSync(folder) && statSync(folder).isDirectory();
  const files = filesOf(folder, FLAG).sort(new Intl.Collator("en", { numeric: true }).compare);
  if (files.length === 0) {
    throw new RefusedError(`${FLAG} ${folder} holds no manifests`, "Put a YAML or JSON file for each step into it.");
  }
  return files.map((file) => {
    const objects = readManifests([file], FLAG).map(({ object }) => object);
    if (objects.some(({ kind }) => kind === "CustomResourceDefinition")) {
      throw new RefusedError(`${FLAG} ${file} holds a CustomResourceDefinition`, "Install it with --lab-apply.");
    }
    return { name: relative(isFolder ? folder : `${file}/..`, file), deletes: /\.delete\.\w+$/i.test(file), objects };
  });
}

/** As `kubectl apply --server-side`, or `kubectl delete` with no wait. What the API server rejects is a refusal. */
export async function applyStep(lab: ExploredLab, step: WorkloadStep): Promise<void> {
  for (const object of step.objects) {
    const resource = await resourceOf(lab, step, object);
    const namespace = resource.namespaced ? namespaceOf(object) : undefined;
    const { name, labels, annotations, finalizers } = object.metadata;
    const path = at(collectionOf(resource, namespace), name);
    const firstChange = lab.store.changes.length;
    try {
      if (step.deletes) await lab.api.send("DELETE", path, { propagationPolicy: "Background" });
      else {
        if (namespace) await createNamespace(lab, namespace);
        // What `kubectl get -o yaml` adds belongs to the cluster that it came from.
        await lab.api.apply(path, {
          ...object,
          metadata: { name, namespace, labels, annotations, finalizers },
          status: undefined,
        });
      }
    } catch (error) {
      if (!(error instanceof ApiError) || (error.status >= 500 && !error.message.includes("typed patch"))) throw error;
      const why =
        object.kind === "Secret" && !step.deletes ? "its reason may quote the data, and is not shown" : error.message;
      const problem = `the API server does not ${step.deletes ? "delete" : "accept"} ${titleOf(object)}: ${why}`;
      throw new RefusedError(`${FLAG} ${step.name}: ${problem}`, "Correct the file.");
    }
    await lab.store.catchUp();
    const change = lab.store.changes.slice(firstChange).find((one) => {
      const { kind, metadata } = subjectOf(one);
      return kind === object.kind && metadata.name === name && metadata.namespace === namespace;
    });
    if (change) change.by ??= "workload";
  }
}

const served = new WeakMap<object, Resource>();

async function resourceOf(
  { api }: ExploredLab,
  { name }: WorkloadStep,
  object: OwnManifest["object"],
): Promise<Resource> {
  const { apiVersion, kind } = object;
  const resource = served.get(object) ?? resourceOfKind(await api.get<ResourceList>(versionPath(apiVersion)), kind);
  if (resource) return served.set(object, resource).get(object) as Resource;
  throw new RefusedError(
    `${FLAG} ${name} holds a ${kind} of ${apiVersion}, which the lab does not serve`,
    "Correct its kind or apiVersion, or install its CustomResourceDefinition with --lab-apply.",
  );
}

/** A pod is not admitted until its namespace has a service account. */
async function createNamespace({ api, store, signal }: ExploredLab, name: string): Promise<void> {
  const isReady = (): boolean => store.objects.has(`/registry/serviceaccounts/${name}/default`);
  if (isReady()) return;
  await api.create(paths.namespaces, { metadata: { name } }).catch(tolerate(409));
  await waitFor({ what: `the namespace ${name}`, timeoutMs: seconds(30), intervalMs: 5, signal }, () =>
    isReady() ? undefined : notYet("it has no service account"),
  );
}
