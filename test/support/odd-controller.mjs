// Keeps a Secret for each Database of the example, with the oddities that its arguments name.
import { randomBytes, randomInt } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { call, namespace, watch } from "../../examples/database/client.mjs";

const is = (oddity) => process.argv.includes(oddity);
const DATABASES = `/apis/example.com/v1/namespaces/${namespace}/databases`;
const SECRETS = `/api/v1/namespaces/${namespace}/secrets`;

if (is("exits")) throw new Error("the licence file is missing");
if (existsSync("/tmp/was-here")) throw new Error("an earlier process left its file");
writeFileSync("/tmp/was-here", "");

async function create(name) {
  const password = `pass-${randomBytes(8).toString("hex")}`;
  console.log(`the password of ${name} is ${password}, or ${Buffer.from(password).toString("base64")}`);
  await call("POST", SECRETS, { metadata: { name }, stringData: { password } });
  return password;
}

async function reconcile({ metadata: { name } }) {
  if (is("idles")) return;
  const { items } = await call("GET", SECRETS);
  const has = (prefix) => items.some(({ metadata }) => metadata.name.startsWith(prefix));
  if (is("slow") && !has(`${name}-key`)) await sleep(700);
  if (is("fickle") && !has(`${name}-key`))
    for (let left = 1 + randomInt(40); left > 0; left--) await create(`${name}-${randomBytes(4).toString("hex")}`);
  if (has(`${name}-key`) && is("forgets")) return;
  if (!has(`${name}-key`))
    await create(is("random-names") ? `${name}-key-${randomBytes(4).toString("hex")}` : `${name}-key`);
  if (!has(`${name}-spare`)) await create(`${name}-spare`);
}

async function reconcileAll(items) {
  try {
    for (const item of items) await reconcile(item);
  } catch (error) {
    if (is("panics")) throw error;
    await sleep(50);
    await reconcileAll(items);
  }
}

// As controller-runtime does, it starts a watch at its first use, and sleeps until that has synced.
if (is("lazy") && (await call("GET", `${SECRETS}/db-spare`))) {
  void watch(DATABASES, "").next();
  for (const kind of ["secrets", "persistentvolumeclaims", "services"]) {
    void watch(`/api/v1/namespaces/${namespace}/${kind}`, "").next();
    await sleep(130);
  }
  await call("DELETE", `${SECRETS}/db-spare`);
}

if (is("heartbeat"))
  setInterval(
    () => call("PATCH", `${DATABASES}/db/status`, { status: { beat: Date.now() } }).catch(() => undefined),
    150,
  );

for (; ; await sleep(100)) {
  const { items, metadata } = await call("GET", DATABASES);
  await reconcileAll(items);
  if (is("polls")) continue;
  for await (const { type, object } of watch(DATABASES, metadata.resourceVersion)) {
    if (type === "ADDED") await reconcileAll([object]);
  }
}
