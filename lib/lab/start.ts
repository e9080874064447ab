import { spawn, type ChildProcess } from "node:child_process";
import { on, once } from "node:events";
import { closeSync, mkdirSync, openSync, renameSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { join } from "node:path";
import type { LabOptions } from "../config/run-record.js";
import { minutes, seconds } from "../support/duration.js";
import { codeOf, NoVerdictError, RefusedError } from "../support/errors.js";
import { packagePath } from "../support/package-root.js";
import { identify } from "../support/process-identity.js";
import { withDeadline } from "../support/wait.js";
import { cacheFolder } from "./install/cache.js";
import { requireInotify, requireNetfilter } from "./install/kernel.js";
import type { InstallOptions } from "./install/publish.js";
import { isMachineRoot, ORDINARY_UID, prepareKeeper } from "./keeper.js";
import { ensureNodePrograms } from "./node-programs.js";
import { readOperatorScripts } from "./openshift-nodes/operator-scripts.js";
import { imagesIn } from "./own/image-archives.js";
import { placeStandIns, standInsFor } from "./own/stand-ins.js";
import { ensurePrograms } from "./programs.js";
import {
  deleteLabFolder,
  destroyLab,
  findLab,
  labFolder,
  labsFolder,
  recordFile,
  stateOf,
  type LabRecord,
} from "./registry.js";
import { requireLabMachine, requireUsableNodes, requireUsableOptions } from "./requirements.js";
import { DOORS, type FromSupervisor, type LabSpec, type ToSupervisor } from "./shared/spec.js";
import { tailOf } from "./supervisor/post-mortem.js";

/** A lab that dies with this process, however that ends, unless it is told to outlive it. */
export interface StartedLab {
  record: LabRecord;
  outlive(): Promise<void>;
  stop(): Promise<void>;
}

interface Progress extends InstallOptions {
  /** For what the lab had to leave out of the user's manifests. */
  onWarning?: (text: string) => void;
}

export async function startLab(name: string, options: LabOptions, progress: Progress = {}): Promise<StartedLab> {
  requireUsableOptions(options);
  const scripts = options.scripts === undefined ? undefined : readOperatorScripts(options.scripts, options.flavor);
  const [bundles, fixtures] = [packagePath("dist", "lab-programs"), packagePath("fixtures", "lab")];
  const standIns = standInsFor(options, bundles);
  const ownImages = await imagesIn(options.images ?? [], progress.signal);
  const unshare = await requireLabMachine();
  if (options.nodes) {
    requireNetfilter();
    requireInotify();
  }
  const programs = await ensurePrograms(options.programs, { ...progress, kubernetes: options.kubernetes });
  const nodePrograms = options.nodes && (await ensureNodePrograms(programs, options.programs, progress));
  if (nodePrograms) requireUsableNodes(nodePrograms);
  const folder = await claimFolder(name);
  // Root's own seeds are not for another uid to change.
  const seeds = join(cacheFolder(), nodePrograms && isMachineRoot() ? `seeds-${ORDINARY_UID}` : "seeds");

  // Read through its descriptor, since a keeper may have deleted the folder by then.
  const output = openSync(join(folder, "lab.log"), "a");
  const log = `/proc/self/fd/${output}`;
  let stop = (): Promise<void> => deleteLabFolder(name);
  try {
    const placed = { ...placeStandIns(standIns, folder), ownImages };
    const plan = { name, folder, options, programs, nodePrograms, scripts, bundles, fixtures, seeds, ...placed };
    const [program = "", ...args] = prepareKeeper(plan, unshare);
    const keeper = spawn(program, args, {
      cwd: "/",
      detached: true,
      env: { PATH: `/usr/sbin:/usr/bin:/sbin:/bin${programs.unpacked ? `:${programs.unpacked}/bin` : ""}` },
      stdio: ["ignore", output, output, "ipc"],
    });
    const identity = { name, keeper: identify(keeper.pid ?? 0) };
    stop = () => destroyLab(identity);
    const ports = await openDoors(keeper);
    const record: LabRecord = { ...identity, options, ports, ready: false, startedAt: new Date().toISOString() };
    save(record);
    await ask(keeper, log, { type: "boot", spec: { ...plan, ports } }, minutes(10), progress);
    save(Object.assign(record, { ready: true }));
    const outlive = async (): Promise<void> => {
      await ask(keeper, join(folder, "lab.log"), { type: "outlive" }, seconds(30));
      keeper.disconnect();
      keeper.unref();
    };
    return { record, outlive, stop };
  } catch (error) {
    await stop();
    throw error;
  } finally {
    closeSync(output);
  }
}

function save(record: LabRecord): void {
  writeFileSync(`${recordFile(record.name)}.draft`, JSON.stringify(record, null, 2));
  renameSync(`${recordFile(record.name)}.draft`, recordFile(record.name));
}

async function claimFolder(name: string): Promise<string> {
  const earlier = findLab(name);
  if (earlier && stateOf(earlier) === "dead") await destroyLab(earlier);
  mkdirSync(labsFolder(), { recursive: true });
  try {
    mkdirSync(labFolder(name), { mode: 0o700 });
    return labFolder(name);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
    throw new RefusedError(
      `there is already a lab named ${name}`,
      `Choose another --name, or run: quorum-drill lab down --name ${name}`,
    );
  }
}

/** Listens on free loopback ports and hands the sockets to the supervisor, so that no relay runs outside the lab. */
async function openDoors(keeper: ChildProcess): Promise<LabSpec["ports"]> {
  const ports: Partial<LabSpec["ports"]> = {};
  for (const door of DOORS) {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    ports[door] = (server.address() as AddressInfo).port;
    keeper.send({ type: "door", door } satisfies ToSupervisor, server, () => server.close());
    server.unref();
  }
  return ports as LabSpec["ports"];
}

function ask(
  keeper: ChildProcess,
  log: string,
  message: ToSupervisor,
  timeoutMs: number,
  progress: Progress = {},
): Promise<void> {
  return withDeadline({ what: "the lab", timeoutMs, signal: progress.signal }, async (signal) => {
    const replies = on(keeper, "message", { signal, close: ["exit"] }) as AsyncIterable<[FromSupervisor]>;
    keeper.send(message, () => undefined); // a supervisor that is gone is reported below
    if (keeper.exitCode === null) {
      for await (const [reply] of replies) {
        if (reply.type === "failed" && reply.remedy) throw new RefusedError(reply.message, reply.remedy);
        if (reply.type === "failed") throw new NoVerdictError(`the lab did not start: ${reply.message}`);
        if (!("text" in reply)) return;
        (reply.type === "warning" ? progress.onWarning : progress.onProgress)?.(reply.text);
      }
    }
    throw new NoVerdictError(`the lab's supervisor exited. Its log ends:\n${tailOf(log)}`);
  });
}
