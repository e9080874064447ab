// A run folder with no journal. A run writes one before its first change, but it may have been lost since.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { RESULT_FILE } from "../report/file-names.js";
import type { Result, RunResult, Target } from "../report/result.js";
import { messageOf, NoVerdictError } from "../support/errors.js";
import { RUN_FILE } from "./assignment.js";
import { openKube, type Connection } from "./connect.js";
import { LockedError, requireUnlocked } from "./lock.js";
import { EXIT } from "./outcome.js";

const REMEDY =
  "Name the journal's other copy, in the run folder or in $SHARED_DIR. Without one, repair the cluster by hand.";

interface Saved extends Partial<Result> {
  run?: RunResult;
  target?: Target;
}

function readResults(folder: string): Saved[] {
  const runs = existsSync(join(folder, "runs")) ? readdirSync(join(folder, "runs")) : [];
  const files = [RESULT_FILE, ...runs.map((run) => join("runs", run, RUN_FILE))].map((file) => join(folder, file));
  return files.filter(existsSync).map((file) => {
    try {
      return { ...(JSON.parse(readFileSync(file, "utf8")) as Saved) };
    } catch (error) {
      throw new NoVerdictError(`${folder} holds no journal, and ${file} cannot be read: ${messageOf(error)}`, REMEDY);
    }
  });
}

/** Throws unless neither the folder's results nor the cluster show a drill that was left unfinished. Says what it saw. */
export async function requireNoTraceOfDrill(folder: string, connection: Connection): Promise<string> {
  const results = readResults(folder);
  const runs = results.flatMap(({ run, runs = [] }) => run ?? runs);
  const stranded = runs.find(({ recover }) => recover !== undefined);
  if (stranded) {
    throw new NoVerdictError(
      `${folder} holds no journal, but its results say that a cluster needs recovery: ${stranded.clusterState ?? "its run died"}`,
      REMEDY,
    );
  }
  const seen = `${folder} holds no journal, and no result there shows a cluster that needs recovery`;
  const wasOnLabs = results.length > 0 && results.every(({ target }) => target?.kind === "lab");
  if (wasOnLabs || !connection.env.KUBECONFIG?.trim()) return `${seen}. No cluster was asked.`;

  try {
    await requireUnlocked((await openKube(connection)).with({ retryForMs: connection.deadlines.connect }));
    return `${seen}. The cluster in KUBECONFIG is not locked.`;
  } catch (error) {
    connection.signal.throwIfAborted();
    const isLocked = error instanceof LockedError;
    // A run that is refused has changed nothing, and a cluster that cannot be asked may be why it was.
    if (!isLocked && results[0]?.exitCode === EXIT.refused) return `${seen}. The run was refused.`;
    const problem = isLocked ? "but" : "and the cluster's lock cannot be read:";
    throw new NoVerdictError(
      `${folder} holds no journal, ${problem} ${messageOf(error)}`,
      isLocked ? error.remedy : REMEDY,
    );
  }
}
