import { existsSync, readdirSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { usualDeadlines } from "../config/deadlines.js";
import type { LabOptions } from "../config/run-record.js";
import { seconds } from "../support/duration.js";
import { codeOf } from "../support/errors.js";
import { isAlive, type ProcessIdentity } from "../support/process-identity.js";
import { notYet, waitFor } from "../support/wait.js";
import { cacheFolder } from "./install/cache.js";
import { readIfAllowed } from "./install/kernel.js";
import { run } from "./shared/ip.js";
import { clusterNameOf, type Door } from "./shared/spec.js";
import { FLAVORS } from "./supervisor/flavors.js";

/** `lab.json` in a lab's folder. */
export interface LabRecord {
  name: string;
  options: LabOptions;
  ports: Record<Door, number>;
  /** The process outside the lab's namespaces that the lab lives and dies with. */
  keeper: ProcessIdentity;
  ready: boolean;
  startedAt: string;
}

export const labsFolder = (): string => join(cacheFolder(), "labs");
export const labFolder = (name: string): string => join(labsFolder(), name);
export const recordFile = (name: string): string => join(labFolder(name), "lab.json");

export function findLab(name: string): LabRecord | undefined {
  return existsSync(recordFile(name)) ? (JSON.parse(readFileSync(recordFile(name), "utf8")) as LabRecord) : undefined;
}

export function listLabs(): LabRecord[] {
  return (existsSync(labsFolder()) ? readdirSync(labsFolder()) : []).flatMap((name) => findLab(name) ?? []);
}

export function stateOf(lab: LabRecord): "starting" | "running" | "dead" {
  if (!isAlive(lab.keeper)) return "dead";
  return lab.ready ? "running" : "starting";
}

/** All that the harness, kubectl and ssh need to treat the lab as a cluster. */
export function labEnvironment({ name, ports, options }: LabRecord): Record<string, string> {
  return {
    KUBECONFIG: join(labFolder(name), "kubeconfig"),
    KUBE_SSH_USER: FLAVORS[options.flavor].user,
    KUBE_SSH_BASTION: `127.0.0.1:${ports.bastion}`,
    KUBE_SSH_KEY_PATH: join(labFolder(name), "id_ed25519"),
    // Each by name too, since such a variable of the caller's would beat the general one.
    ...Object.fromEntries(
      ["", "_EC2", "_ELASTIC_LOAD_BALANCING", "_ELASTIC_LOAD_BALANCING_V2"].map((service) => [
        `AWS_ENDPOINT_URL${service}`,
        `http://127.0.0.1:${ports.cloud}`,
      ]),
    ),
    AWS_ACCESS_KEY_ID: "lab",
    AWS_SECRET_ACCESS_KEY: "lab",
    AWS_REGION: "us-east-1",
    AWS_EC2_METADATA_DISABLED: "true",
    QUORUM_DRILL_DEADLINES: usualDeadlines({ target: "lab", lab: options }),
    QUORUM_DRILL_CONFIRM: clusterNameOf(name),
  };
}

/** Empty for a process that has ended. */
const readProc = (file: string): string => readIfAllowed(`/proc/${file}`)?.toString() ?? "";

const childrenOf = (pid: number): number[] =>
  readProc(`${pid}/task/${pid}/children`).split(" ").filter(Boolean).map(Number);

/** Process 1 of the lab's namespaces, among the descendants of its keeper. */
function supervisorUnder(pid: number): number | undefined {
  const isFirst = (child: number): boolean => /^NSpid:.*\s1$/m.test(readProc(`${child}/status`));
  const children = childrenOf(pid);
  return children.find(isFirst) ?? children.map(supervisorUnder).find(Boolean);
}

export async function deleteLabFolder(name: string): Promise<void> {
  const remove = (): Promise<void> => rm(labFolder(name), { recursive: true, force: true, maxRetries: 10 });
  await remove().catch(async (error: unknown) => {
    if (codeOf(error) !== "EACCES") throw error;
    // containerd leaves folders that their owner cannot enter.
    await run(["chmod", "-R", "u+rwX", labFolder(name)]);
    await remove();
  });
}

/** Ends every process of a lab and deletes its folder. */
export async function destroyLab({ name, keeper }: Pick<LabRecord, "name" | "keeper">): Promise<void> {
  if (isAlive(keeper)) {
    // The keeper outlives its child until the kernel has emptied the child's namespace, so its end is the lab's end.
    try {
      process.kill(supervisorUnder(keeper.pid) ?? keeper.pid, "SIGKILL");
    } catch {
      // It ended by itself just now.
    }
    await waitFor({ what: `lab ${name} to stop`, timeoutMs: seconds(30), intervalMs: 20 }, () =>
      isAlive(keeper) ? notYet(`process ${keeper.pid} runs`) : undefined,
    );
  }
  await deleteLabFolder(name);
}
