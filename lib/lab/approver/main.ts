// The lab's reference machine approver.
import { readFileSync } from "node:fs";
import { at, paths } from "../../objects/paths.js";
import { isPending } from "../../objects/read.js";
import type { Csr, Machine, Node } from "../../objects/types.js";
import { messageOf } from "../../support/errors.js";
import { Api } from "../shared/api.js";
import { Informer } from "./informer.js";
import { klog } from "./klog.js";
import { Reconciler, type Sources } from "./reconciler.js";

const ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
const FIRST_RETRY_MS = 5;
const MAX_RETRY_MS = 1_000_000;

const log = klog("main.ts");
const api = new Api({
  host: process.env.KUBERNETES_SERVICE_HOST ?? "",
  port: Number(process.env.KUBERNETES_SERVICE_PORT),
  ca: readFileSync(`${ACCOUNT}/ca.crt`, "utf8"),
  token: readFileSync(`${ACCOUNT}/token`, "utf8"),
});

const csrs = new Informer<Csr>(api, paths.csrs, (csr) => {
  if (isPending(csr)) enqueue(csr.metadata.name);
});

/** The approver before its fix: everything is read through caches. */
function cachedSources(): Sources {
  const machines = new Informer<Machine>(api, "/apis/machine.openshift.io/v1beta1/machines");
  const nodes = new Informer<Node>(api, paths.nodes);
  return {
    csrs: () => csrs.list(),
    machines: () => machines.list(),
    node: async (name) => (await nodes.list()).find(({ metadata }) => metadata.name === name),
  };
}

/** The approver since its fix: only CSRs are cached. */
const liveSources: Sources = {
  csrs: () => csrs.list(),
  machines: () => api.list("/apis/machine.openshift.io/v1beta1/machines"),
  node: (name) => api.get(at(paths.nodes, name)),
};

const reconciler = new Reconciler(api, process.argv.includes("--cache-everything") ? cachedSources() : liveSources);
const queued = new Set<string>();
let worker = Promise.resolve();

function enqueue(name: string, retryMs = FIRST_RETRY_MS): void {
  if (queued.has(name)) return;
  queued.add(name);
  worker = worker.then(async () => {
    queued.delete(name);
    const again = await reconciler.reconcile(name).catch((error: unknown) => {
      log.error(`${name}: Reconciler error: ${messageOf(error)}`);
      return true;
    });
    if (again) setTimeout(() => enqueue(name, Math.min(retryMs * 2, MAX_RETRY_MS)), retryMs);
  });
}

log.info("starting the cmd");
void csrs.list();
