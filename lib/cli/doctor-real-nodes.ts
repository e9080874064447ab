import { existsSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import type { LabOptions } from "../config/run-record.js";
import type { Observe } from "../engine/preflight.js";
import { requireInotify, requireNetfilter } from "../lab/install/kernel.js";
import { findPart, sourcesFor, type Search } from "../lab/install/locate.js";
import { nodeParts, thisMachine } from "../lab/install/node-parts.js";
import { installAdvice } from "../lab/install/package-names.js";
import { routesFor } from "../lab/install/routes.js";
import { ensureNodePrograms } from "../lab/node-programs.js";
import { requireUsableNodes } from "../lab/requirements.js";
import { RefusedError } from "../support/errors.js";

/** Checks what real nodes need beyond simulated ones, and returns notes. It installs nothing. */
export async function examineRealNodes(
  { programs: folder, kubernetes }: LabOptions,
  observe: Observe,
  signal: AbortSignal,
): Promise<string[]> {
  if (process.platform !== "linux") return [];
  const machine = thisMachine();
  const notes = [
    await observe("real nodes: the kernel's nf_tables", () => requireNetfilter(), true),
    await observe("real nodes: the inotify limits", () => requireInotify(), true),
  ];
  const requireSetpriv = (): void => {
    if (machine.findSystemTool("setpriv") !== undefined) return;
    throw new RefusedError(
      "real nodes need setpriv, which this machine lacks",
      installAdvice(["setpriv"], machine.distribution.family),
    );
  };
  await observe("real nodes: setpriv", requireSetpriv, true);

  const [route] = routesFor(kubernetes);
  const named = folder ?? route.prefix;
  const search: Search = { prefix: existsSync(named) ? realpathSync(named) : undefined, folder, machine, signal };
  const parts = nodeParts(machine);
  let foundCount = 0;
  for (const part of parts) {
    const describe = async (): Promise<string> => {
      const found = await findPart(part, search);
      if (found) {
        foundCount++;
        return `Found ${part.name} in ${dirname(Object.values(found.paths)[0] ?? "")}.`;
      }
      const comesWithBase = folder === undefined && search.prefix === undefined && route.hasNodePrograms;
      const names =
        comesWithBase && part.programs.includes("kubeadm")
          ? [route.source]
          : sourcesFor(part, search).map(({ name }) => name);
      return `The first run installs ${part.name} from ${names.join(", or else from ")}.`;
    };
    notes.push(await observe(`real nodes: ${part.name}`, describe, true));
  }
  const { prefix } = search;
  if (foundCount === parts.length && prefix !== undefined) {
    const check = async (): Promise<void> =>
      requireUsableNodes(await ensureNodePrograms({ prefix }, folder, { signal }, machine));
    await observe("real nodes: the lab can use these programs", check, true);
  }
  return notes.filter((note) => note !== undefined);
}
