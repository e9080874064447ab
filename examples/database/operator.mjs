#!/usr/bin/env node
// A small operator for `quorum-drill explore`. For each Database it keeps two keys, a StatefulSet, a Service and,
// if asked, a replica for reports. It is sound as it stands. Each --bug=<cause> puts in one bug that real operators had.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { call, namespace, watch } from "./client.mjs";

const BUGS = ["crash-unsafe", "retry-unsafe", "acts-on-stale-view", "missed-event", "revision-rewound"];
const RETRY_MS = 100;
const LABEL = "example.com/database";
const DATABASES = `/apis/example.com/v1/namespaces/${namespace}/databases`;
const SECRETS = `/api/v1/namespaces/${namespace}/secrets`;
const CLAIMS = `/api/v1/namespaces/${namespace}/persistentvolumeclaims`;
const SETS = `/apis/apps/v1/namespaces/${namespace}/statefulsets`;
const SERVICES = `/api/v1/namespaces/${namespace}/services`;

const bugs = parseArgs({ options: { bug: { type: "string", multiple: true } } }).values.bug ?? [];
if (!bugs.every((bug) => BUGS.includes(bug))) throw new Error(`--bug takes ${BUGS.join(", ")}`);
const has = (bug) => bugs.includes(bug);

async function reconcile(cached) {
  // The cache may be older than what this operator has already done.
  const database = has("acts-on-stale-view") ? cached : await call("GET", `${DATABASES}/${cached.metadata.name}`);
  if (!database) return;
  const { apiVersion, kind, metadata, spec, status } = database;
  const { name, uid, generation } = metadata;
  const owned = { labels: { [LABEL]: name }, ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] };

  // One key says nothing of the other: the last process may have died between the two.
  const skipsKeys = has("crash-unsafe") && (await call("GET", `${SECRETS}/${name}-ssl`));
  for (const key of skipsKeys ? [] : [`${name}-ssl`, `${name}-ssl-internal`]) {
    if (await call("GET", `${SECRETS}/${key}`)) continue;
    await create(SECRETS, { metadata: { ...owned, name: key }, stringData: { key: randomBytes(16).toString("hex") } });
  }

  const data = {
    metadata: { name: "data" },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  };
  await keepSet({ ...owned, name }, spec.size, [data]);
  await keepSet({ ...owned, name: `${name}-reports` }, spec.reports ? 1 : undefined);

  if ((await call("GET", `${SERVICES}?labelSelector=${LABEL}=${name}`)).items.length === 0) {
    // With a fixed name, a second try cannot make a second Service.
    const naming = has("retry-unsafe") ? { generateName: `${name}-` } : { name };
    await create(SERVICES, {
      metadata: { ...owned, ...naming },
      spec: { selector: { app: name }, ports: [{ port: 5432 }] },
    });
  }
  if (status?.observedGeneration !== generation)
    await call("PATCH", `${DATABASES}/${name}/status`, { status: { observedGeneration: generation } });
}

/** With no `replicas`, there is to be no such StatefulSet. */
async function keepSet(metadata, replicas, volumeClaimTemplates) {
  const path = `${SETS}/${metadata.name}`;
  const set = await call("GET", path);
  if (replicas === undefined) {
    if (set) await remove(path, set);
  } else if (set) {
    if (set.spec.replicas !== replicas) await call("PATCH", path, { spec: { replicas } });
  } else {
    const labels = { ...metadata.labels, app: metadata.name };
    const template = { metadata: { labels }, spec: { containers: [{ name: "db", image: "example.com/db" }] } };
    await create(SETS, {
      metadata,
      spec: { replicas, selector: { matchLabels: labels }, template, volumeClaimTemplates },
    });
  }
}

/** A StatefulSet leaves its claims behind. */
async function sweepClaims() {
  for (const claim of (await call("GET", `${CLAIMS}?labelSelector=${LABEL}`)).items) {
    const { name, labels, deletionTimestamp } = claim.metadata;
    if (!deletionTimestamp && !(await call("GET", `${DATABASES}/${labels[LABEL]}`)))
      await remove(`${CLAIMS}/${name}`, claim);
  }
}

async function create(collection, object) {
  const what = `${collection.split("/").at(-1)}/${object.metadata.name ?? object.metadata.generateName}`;
  console.log(`creating ${what}`);
  await retrying(() =>
    call("POST", collection, object).catch((error) => error.status === 409 || Promise.reject(error)),
  );
}

async function remove(path, { metadata: { uid } }) {
  console.log(`deleting ${path.split("/").slice(-2).join("/")}`);
  await call("DELETE", path, { preconditions: { uid } });
}

async function retrying(work) {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      console.log(`trying again: ${error.message}`);
      await sleep(RETRY_MS);
    }
  }
}

let queue = Promise.resolve();
const enqueue = (work) => (queue = queue.then(() => retrying(work)));

// As in client-go, the first list accepts any revision, and a later one is a consistent read.
for (let revision, isFirst = true; ; await sleep(RETRY_MS)) {
  try {
    if (revision === undefined) {
      const { items, metadata } = await call("GET", isFirst ? `${DATABASES}?resourceVersion=0` : DATABASES);
      console.log(`listed ${items.length} Databases at revision ${(revision = metadata.resourceVersion)}`);
      for (const item of items) enqueue(() => reconcile(item));
      // A Database may have gone while nothing was watching.
      if (isFirst || !has("missed-event")) enqueue(sweepClaims);
      isFirst = false;
    }
    for await (const { type, object } of watch(DATABASES, revision)) {
      revision = type === "ERROR" ? undefined : object.metadata.resourceVersion;
      if (type === "ERROR") break;
      enqueue(type === "DELETED" ? sweepClaims : () => reconcile(object));
    }
  } catch (error) {
    console.log(`the watch ended: ${error.message}`);
  }
  // The API server may come back with a restored etcd, in which that revision lies in the future.
  if (!has("revision-rewound")) revision = undefined;
}
