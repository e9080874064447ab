import { readConfigs, type Config } from "../config/config.js";
import { readHuntOptions, type HuntOptions } from "../config/hunt-options.js";
import type { Settings } from "../config/settings.js";
import { resolveSuites } from "../suite/load.js";
import type { Digests } from "./fingerprint.js";
import { prepareReplay, readReplay } from "./replay.js";

/** Everything that `run` was asked to do. */
export interface Work {
  configs: Config[];
  optional: string[];
  options: HuntOptions;
  /** In a replay, by path, the digests that the binaries had. */
  savedDigests?: Digests;
}

export async function readWork(settings: Settings, args: string[]): Promise<Work> {
  const optionsFor = ([first]: Config[]): HuntOptions => readHuntOptions(settings, first as Config);
  if (settings.has("replay")) {
    await prepareReplay(settings, args);
    const { configs, digests } = readReplay(settings, args);
    return { configs, optional: [], options: optionsFor(configs), savedDigests: digests };
  }
  const { suites, optional } = await resolveSuites(settings, args);
  const configs = readConfigs(settings, suites);
  return { configs, optional, options: optionsFor(configs) };
}
