import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { at, paths } from "../../objects/paths.js";
import type { Lease } from "../../objects/types.js";
import { sleep } from "../../support/wait.js";
import type { Api } from "../shared/api.js";

/** Each restart waits this out. */
const LEASE_MS = 5000;
const RETRY_MS = 300;
const RENEW_MS = 1000;

/** Resolves once this process holds the Lease. It exits if another takes it and, like a real one, never releases it. */
export async function becomeLeader(api: Api, namespace: string, name: string): Promise<void> {
  const identity = `${hostname()}_${randomUUID()}`;
  const path = at(paths.leases(namespace), name);

  /** Whether it holds the Lease now. The write fails if another has written since the read. */
  const claim = async (): Promise<boolean> => {
    const lease = await api.get<Lease>(path);
    const { holderIdentity: holder, renewTime = "", leaseTransitions = 0 } = lease?.spec ?? {};
    if (holder && holder !== identity && Date.now() - Date.parse(renewTime) < LEASE_MS) return false;
    const spec = {
      holderIdentity: identity,
      leaseDurationSeconds: LEASE_MS / 1000,
      renewTime: new Date().toISOString().replace("Z", "000Z"),
      leaseTransitions: leaseTransitions + (holder === identity ? 0 : 1),
    };
    await (lease
      ? api.send("PUT", path, { ...lease, spec })
      : api.create(paths.leases(namespace), { metadata: { name }, spec }));
    return true;
  };

  while (!(await claim().catch(() => false))) await sleep(RETRY_MS);
  const renew = async (): Promise<void> => {
    while (await claim().catch(() => true)) await sleep(RENEW_MS);
    process.exit(1);
  };
  void renew();
  process.on("SIGTERM", () => process.exit(0));
}
