import type { Config } from "../config/config.js";
import { componentsOf } from "../config/lab-options.js";
import type { LabOptions } from "../config/run-record.js";
import type { Recorder } from "../engine/recorder.js";
import { standInFor } from "../lab/own/stand-ins.js";
import { ensurePrograms, pendingInstall } from "../lab/programs.js";
import { labEnvironment, type LabRecord } from "../lab/registry.js";
import { requireLabMachine, requireUsableOptions } from "../lab/requirements.js";
import { clusterNameOf } from "../lab/shared/spec.js";
import { startLab, type StartedLab } from "../lab/start.js";
import { FLAVORS } from "../lab/supervisor/flavors.js";
import type { Target } from "../report/result.js";
import { packagePath } from "../support/package-root.js";

const OTHER_CLUSTERS = /^(KUBECONFIG$|KUBE_SSH_|AWS_|SSH_AUTH_SOCK$)/;

export const labNameOf = (runId: string): string => `run-${runId}`;

export function describeLab(name: string, options: LabOptions): Target {
  requireUsableOptions(options);
  const component = componentsOf(options).find(({ program }) => program === "approver");
  const approver = component && standInFor(component, options, packagePath("dist", "lab-programs")).image.digest;
  return { kind: "lab", name: clusterNameOf(name), version: FLAVORS[options.flavor].version, approver };
}

/** Boots a lab as a step, after a step that installs its programs if this is the first one. */
export async function bootLab(
  name: string,
  options: LabOptions,
  { step, report, note, warn }: Recorder,
  signal: AbortSignal,
): Promise<StartedLab> {
  const { kubernetes } = options;
  const progress = { signal, onProgress: report, onWarning: warn };
  const pending = pendingInstall(options);
  if (pending) {
    await step(`install the lab's programs from ${pending.source}`, async () => {
      await requireLabMachine();
      note((await ensurePrograms(undefined, { ...progress, kubernetes })).prefix);
    });
  }
  return step("boot the lab", () => startLab(name, options, progress));
}

/** The environment and consent with which the harness meets a lab as it would a cluster, and can meet nothing else. */
export function enterLab(lab: LabRecord, config: Config): NodeJS.ProcessEnv {
  config.confirm = clusterNameOf(lab.name);
  const kept = Object.entries(process.env).filter(([name]) => !OTHER_CLUSTERS.test(name));
  return { ...Object.fromEntries(kept), ...labEnvironment(lab) };
}

export const reachCommand = (name: string): string => `eval "$(quorum-drill lab env --name ${name})"`;
