// What a first run installs: the programs of one route, and the system programs that this machine lacks beside them.
import { existsSync } from "node:fs";
import { RefusedError } from "../../support/errors.js";
import type { InstallOptions } from "./publish.js";
import type { Route } from "./routes.js";
import { shortfallOf, thisSystem } from "./system-programs.js";

export interface Installed {
  prefix: string;
  /** The prefix of the system programs that had to be unpacked. */
  unpacked?: string;
}

export interface Pending {
  /** Completes "install the lab's programs from …". */
  source: string;
  /** Completes "the first run …", or refuses if it could not install them. It contacts nothing. */
  plan(): string;
}

/** Undefined where all is installed. */
export function pendingOf([route, fallback]: [Route, ...Route[]], system = thisSystem()): Pending | undefined {
  const parts = [route, shortfallOf(route.leavesToSystem, system) ?? []].flat();
  const absent = parts.filter(({ prefix }) => !existsSync(prefix));
  if (absent.length === 0) return undefined;
  return {
    source: absent.includes(route) ? route.source : "apt's packages",
    plan: () =>
      absent.map((part) => part.plan()).join(", and ") + (fallback ? `. If that fails, it ${fallback.plan()}` : ""),
  };
}

/** By the first route that works. If none does, the refusal gives each one's reason. */
export async function installByFirstOf(
  [route, fallback, ...others]: [Route, ...Route[]],
  options: InstallOptions & { onWarning?: (text: string) => void },
  system = thisSystem(),
): Promise<Installed> {
  // The refusals first, and then the short download before the long one.
  pendingOf([route], system)?.plan();
  const unpacked = await shortfallOf(route.leavesToSystem, system)?.install(options);
  try {
    return { prefix: await route.install(options), unpacked };
  } catch (error) {
    if (!fallback || !(error instanceof RefusedError) || options.signal?.aborted) throw error;
    options.onProgress?.(`that failed; trying ${fallback.source}`);
    const installed = await installByFirstOf([fallback, ...others], options, system).catch((second: unknown) => {
      if (!(second instanceof RefusedError)) throw second;
      throw new RefusedError(
        `${error.message}\nThe fallback to ${fallback.source} failed too: ${second.message}`,
        `${error.remedy} ${second.remedy}`,
      );
    });
    options.onWarning?.(`The lab's programs are from ${fallback.source}, because ${error.message.split(":\n")[0]}`);
    return installed;
  }
}
