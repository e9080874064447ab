#!/usr/bin/env node
// A small operator on @kubernetes/client-node: it answers each Greeting in its status.
// As it stands, a restore of etcd leaves its cache stale. With --fixed it relists whenever its watch has ended.
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import {
  CustomObjectsApi,
  KubeConfig,
  ListWatch,
  PatchStrategy,
  setHeaderOptions,
  Watch,
} from "@kubernetes/client-node";

const RETRY_MS = 500;

const { values: flags } = parseArgs({
  options: { namespace: { type: "string" }, config: { type: "string" }, fixed: { type: "boolean" } },
});
const salutation = readFileSync(flags.config, "utf8").trim();
const config = new KubeConfig();
config.loadFromCluster();
const api = config.makeApiClient(CustomObjectsApi);
const greetings = { group: "example.com", version: "v1", namespace: flags.namespace, plural: "greetings" };

const watch = new Watch(config);
// The informer relists only after a 410, so every end of a watch is reported to it as one.
const relisting = {
  watch: (path, query, onEvent, onEnd) =>
    watch.watch(path, query, onEvent, () => setTimeout(onEnd, RETRY_MS, { code: 410 })),
};
const informer = new ListWatch(
  `/apis/example.com/v1/namespaces/${flags.namespace}/greetings`,
  flags.fixed ? relisting : watch,
  () => api.listNamespacedCustomObject(greetings),
  false,
);

async function answer(name) {
  const greeting = informer.get(name, flags.namespace);
  const message = greeting && `${salutation}, ${greeting.spec.name}${process.env.PUNCTUATION}`;
  if (greeting?.status?.message === message) return;
  try {
    await api.patchNamespacedCustomObjectStatus(
      { ...greetings, name, body: { status: { message } } },
      setHeaderOptions("Content-Type", PatchStrategy.MergePatch),
    );
    console.log(`answered ${name}`);
  } catch (error) {
    console.log(`could not answer ${name}: ${error.code}`);
    setTimeout(answer, RETRY_MS, name);
  }
}

informer.on("add", ({ metadata }) => answer(metadata.name));
informer.on("update", ({ metadata }) => answer(metadata.name));
informer.on("delete", ({ metadata }) => console.log(`forgot ${metadata.name}`));
informer.on("error", (error) => {
  console.log(error.message);
  setTimeout(() => informer.start(), RETRY_MS);
});
// The first process of a container ignores SIGTERM unless it handles it, and its pod would take 30 s to go.
process.on("SIGTERM", () => process.exit(143));
await informer.start();
