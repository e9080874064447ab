#!/usr/bin/env node
// A controller of Greetings, with a flag for each way in which real ones meet a restore.
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import {
  CoordinationV1Api,
  CoreV1Api,
  CustomObjectsApi,
  KubeConfig,
  makeInformer,
  V1MicroTime,
} from "@kubernetes/client-node";

const { values: flags } = parseArgs({
  options: {
    "start-after": { type: "string", default: "0" },
    "retry-after": { type: "string", default: "500" },
    // Lists beside its cache, every 1.5 s.
    poll: { type: "boolean" },
    // `error`: after any error. `status`: as client-go, after an answer of the server. `rewind`: once it has noticed one.
    "relist-on": { type: "string" },
    // It watches only while it holds this Lease, and exits when it cannot renew it.
    lease: { type: "string" },
    // Watches ConfigMaps in place of Greetings.
    configmaps: { type: "boolean" },
    selector: { type: "string" },
  },
});
/** Less than the Lease's five seconds. */
const RENEW_DEADLINE_MS = 4000;

const config = new KubeConfig();
config.loadFromCluster();
const api = config.makeApiClient(CustomObjectsApi);
const [group, version, namespace, plural] = ["example.com", "v1", "greeter", "greetings"];
const labelSelector = flags.selector;
const [path, list] = flags.configmaps
  ? [
      `/api/v1/namespaces/${namespace}/configmaps`,
      () => config.makeApiClient(CoreV1Api).listNamespacedConfigMap({ namespace, labelSelector }),
    ]
  : [
      `/apis/${group}/${version}/namespaces/${namespace}/${plural}`,
      () => api.listNamespacedCustomObject({ group, version, namespace, plural, labelSelector }),
    ];

function inform() {
  const informer = makeInformer(config, path, list, labelSelector);
  for (const event of ["add", "delete"]) informer.on(event, ({ metadata }) => console.log(event, metadata.name));
  informer.on("error", async (error) => {
    if (informer !== current) return;
    await sleep(Number(flags["retry-after"]));
    if (flags["relist-on"] === "error" || (flags["relist-on"] === "status" && error.statusCode)) current = inform();
    else await informer.start();
  });
  void informer.start();
  return informer;
}

async function lead() {
  const leases = config.makeApiClient(CoordinationV1Api);
  const [name, holderIdentity] = [flags.lease, `${hostname()}_${Date.now()}`];
  const take = async () => {
    const old = await leases.readNamespacedLease({ namespace, name }).catch((error) => {
      if (error.code !== 404) throw error;
    });
    if (old && old.spec.holderIdentity !== holderIdentity && Date.now() - Date.parse(old.spec.renewTime) < 5000)
      return false;
    const spec = { holderIdentity, leaseDurationSeconds: 5, renewTime: new V1MicroTime() };
    const request = { namespace, name, body: { metadata: old?.metadata ?? { name }, spec } };
    return old ? leases.replaceNamespacedLease(request) : leases.createNamespacedLease(request);
  };
  const tryTo = () => Promise.race([take().catch(console.log), sleep(RENEW_DEADLINE_MS)]);
  while (!(await tryTo())) await sleep(500);
  const resign = setTimeout(() => process.exit(1), RENEW_DEADLINE_MS);
  setInterval(async () => (await tryTo()) && resign.refresh(), 500);
}

// On real nodes it is the first process of its container, which would ignore the signal.
process.on("SIGTERM", () => process.exit(143));
await sleep(Number(flags["start-after"]));
if (flags.lease) await lead();
let current = inform();

if (flags.poll) setInterval(() => list().catch(() => undefined), 1500);
for (let highest = 0; flags["relist-on"] === "rewind"; await sleep(300)) {
  const revision = Number((await list().catch(() => undefined))?.metadata.resourceVersion ?? highest);
  if (revision < highest) {
    // Late enough for its watch to have been stale for a while.
    await sleep(3000);
    const stale = current;
    current = undefined;
    await stale.stop();
    current = inform();
  }
  highest = revision;
}
