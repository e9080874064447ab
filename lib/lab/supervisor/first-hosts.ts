// The hosts that a cluster of any flavor begins with, and the waits of an installation on them.
import { DeadlineError, messageOf, RefusedError } from "../../support/errors.js";
import { notYet, waitFor, type NotYet } from "../../support/wait.js";
import { log } from "../shared/control-loop.js";
import { API_READY_FLAG } from "../shared/spec.js";
import { countOf } from "./add-ons.js";
import type { Instance } from "./cloud.js";
import { ZONES } from "./flavors.js";
import type { Host } from "./host.js";
import { findBrokenPart, findBrokenRealPart, logTail, nodeLogTail } from "./post-mortem.js";
import type { World } from "./world.js";

export type Tell = (type: "progress" | "warning", text: string) => void;

/**
 * Polls until the probe gives no `NotYet`. Of its errors, only a refusal ends the wait. On simulated nodes a timeout
 * quotes the log of `container`, by default the API server.
 */
export type Stage = (what: string, probe: Probe, container?: string) => Promise<void>;
type Probe = () => Promise<unknown> | NotYet | undefined;

export function createFirstHosts({ cloud, spec }: World): Promise<Instance[]> {
  const zones = ZONES[spec.options.platform];
  const some = (role: string, length: number): Promise<Instance>[] =>
    Array.from({ length }, (_, index) =>
      cloud.create({ machineName: `${role}-${index}`, role, zone: zones[index % zones.length] ?? "" }),
    );
  return Promise.all([
    ...some("master", zones.length),
    ...some("worker", countOf(spec, "workers")),
    ...some("windows", countOf(spec, "windowsHosts")),
  ]);
}

/** Powers them on with any bastion, and returns the way to wait on them. */
export async function bootFirstHosts(
  { cloud, spec }: World,
  bastion: Host | undefined,
  tell: Tell,
  pace: { timeoutMs: number; intervalMs: number },
): Promise<Stage> {
  const hosts = [...(bastion ? [bastion] : []), ...cloud.instances.map(({ host }) => host)];
  const masters = cloud.instances.filter(({ role }) => role === "master").map(({ host }) => host);
  await Promise.all([
    ...cloud.instances.map((instance) => cloud.boot(instance)),
    bastion?.install().then(() => bastion.powerOn()),
  ]);

  return async (what, probe, container = "kube-apiserver") => {
    tell("progress", `waiting for ${what}`);
    log(`waiting for ${what}`);
    await waitFor({ what, ...pace }, () => {
      const broken = (spec.nodePrograms ? findBrokenRealPart : findBrokenPart)(hosts);
      if (broken) throw new Error(broken);
      return Promise.resolve(probe()).catch((error: unknown) => {
        if (error instanceof RefusedError) throw error;
        return notYet(messageOf(error));
      });
    }).catch((error: unknown) => {
      const suspect = masters.find((host) => !host.has(API_READY_FLAG)) ?? masters[0];
      if (!(error instanceof DeadlineError) || !suspect) throw error;
      throw new Error(`${error.message}. ${spec.nodePrograms ? nodeLogTail(suspect) : logTail(suspect, container)}`);
    });
  };
}
