import "../scenarios/index.js";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { NoSsh } from "../access/no-ssh.js";
import { readDeadlines } from "../config/deadlines.js";
import type { Cluster } from "../engine/cluster.js";
import { openKube, openSsh } from "../engine/connect.js";
import { Journal, type JournalData } from "../engine/journal.js";
import { claimJournal, requireOwnerGone } from "../engine/journal-claim.js";
import { findJournals, mirrorFile, withEveryCopy } from "../engine/journal-files.js";
import { witnessOf } from "../engine/lifecycle.js";
import { requireNoTraceOfDrill } from "../engine/lost-journal.js";
import { requireConsent } from "../engine/preflight.js";
import type { Recorder } from "../engine/recorder.js";
import { recoverJournal } from "../engine/recovery.js";
import { RESULT_FILE } from "../report/file-names.js";
import { printable } from "../report/printable.js";
import { absolutePath } from "../support/absolute-path.js";
import { RefusedError } from "../support/errors.js";
import type { Command, Invocation } from "./command.js";

export const recover: Command = async (invocation) => {
  const { args, output, settings, signal } = invocation;
  const path = absolutePath(args[0] ?? "");
  if (!args[0]?.trim() || !existsSync(path)) {
    throw new RefusedError(
      `the run folder "${args[0]}" does not exist`,
      "Name the folder that the run printed, or $SHARED_DIR.",
    );
  }
  const done = (message: string, extra: object = {}): number => {
    output.text(`${printable(message)}\n`);
    output.document({ formatVersion: 1, verdict: "pass", exitCode: 0, message, ...extra });
    return 0;
  };

  const mirror = mirrorFile(process.env);
  const named = findJournals(path);
  // Each step of a Prow job has its own $ARTIFACT_DIR, so a post step's holds nothing of the run.
  const journals = named.length > 0 || !mirror ? named : findJournals(mirror);
  const chosen = journals.findLast(({ data }) => !data.finished) ?? journals.at(-1);
  if (!chosen) {
    const isRunFolder =
      [RESULT_FILE, "runs"].some((name) => existsSync(join(path, name))) ||
      (mirror && absolutePath(dirname(mirror)) === path);
    const deadlines = readDeadlines(settings);
    if (isRunFolder) return done(await requireNoTraceOfDrill(path, { env: process.env, deadlines, signal }));
    throw new RefusedError(
      `${path} holds no journal and is not a run folder`,
      "Name the folder that the run printed, or $SHARED_DIR.",
    );
  }
  requireConsent(settings.text("confirm"), chosen.data.facts.name, false);
  const spareFolder = settings.text("artifacts");
  // Read again after each wait, since the process that was waited for may have written to it.
  const read = (): JournalData => withEveryCopy(chosen, process.env, spareFolder && absolutePath(spareFolder));
  await claimJournal(read(), signal);
  await requireOwnerGone(read(), signal);

  const recorder = output.recorder();
  const cluster = await connect(invocation, read(), recorder);
  const { journal } = cluster;
  const { facts } = journal.data;
  const target = { kind: "cluster", name: facts.name, version: facts.version, approver: facts.approverImage } as const;
  output.progress.handle({ type: "target", target });

  const healing = { tried: [] };
  await recoverJournal(cluster, recorder, healing);
  const masters = witnessOf(journal) ? "three healthy masters, and " : "";
  return done(`${facts.name} has ${masters}nothing of the drill left.`, { target, steps: recorder.steps, healing });
};

async function connect({ settings, signal }: Invocation, data: JournalData, recorder: Recorder): Promise<Cluster> {
  const deadlines = readDeadlines(settings, data.deadlines);
  const journal = new Journal(data);
  const connection = { env: process.env, deadlines, signal };
  const [kube, ssh] = await Promise.all([
    openKube(connection),
    (witnessOf(journal) ?? Object.keys(data.hostKeys)[0])
      ? openSsh(connection, data.facts, data.hostKeys)
      : new NoSsh(),
  ]);
  return { ...connection, kube, ssh, report: recorder.report, journal };
}
