import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { NoSsh } from "../access/no-ssh.js";
import type { Cluster } from "../cluster/cluster.js";
import { openKube, openSsh } from "../cluster/connect.js";
import { awaitHealthy } from "../cluster/health.js";
import { Journal } from "../cluster/journal.js";
import { lock } from "../cluster/lock.js";
import { perform } from "../cluster/operation.js";
import { DEADLINE_PROFILES, DEADLINES } from "../config/deadlines.js";
import { findJournals, mirrorFile, readJournal, type StoredJournal } from "../drill/journal-files.js";
import { requireConsent } from "../drill/preflight.js";
import type { Recorder } from "../drill/recorder.js";
import { recoverCluster, wasFinishedElsewhere } from "../drill/recovery.js";
import { requireSameCluster, requireSameHosts } from "../drill/same-cluster.js";
import { RESULT_FILE } from "../report/file-names.js";
import { printable } from "../report/printable.js";
import { absolutePath } from "../support/absolute-path.js";
import { RefusedError } from "../support/errors.js";
import { identify, isAlive } from "../support/process-identity.js";
import { notYet, waitFor } from "../support/wait.js";
import type { Command, Invocation } from "./command.js";

/** A run's Mocha process follows its killed parent within moments. */
const OWNER_EXIT_MS = 2000;

export const recover: Command = async (invocation) => {
  const { args, output } = invocation;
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
  const choose = (): StoredJournal | undefined => {
    const named = findJournals(path);
    // Each step of a Prow job has its own $ARTIFACT_DIR, so a post step's holds nothing of the run.
    const journals = named.length > 0 || !mirror ? named : findJournals(mirror);
    return journals.findLast(({ data }) => !data.finished) ?? journals.at(-1);
  };
  const first = choose();
  if (!first) {
    // The journal is written before the first change, so a post step after a refused run has nothing to do.
    const isExpected =
      [RESULT_FILE, "runs"].some((name) => existsSync(join(path, name))) ||
      (mirror && absolutePath(dirname(mirror)) === path);
    if (isExpected) return done(`${path} holds no journal: no drill recorded there has changed a cluster.`);
    throw new RefusedError(
      `${path} holds no journal and is not a run folder`,
      "Name the folder that the run printed, or $SHARED_DIR.",
    );
  }
  await requireOwnerGone(first, invocation.signal);

  const recorder = output.recorder();
  const cluster = await connect(invocation, choose() ?? first, recorder);
  const { journal } = cluster;
  const { facts } = journal.data;
  const target = { kind: "cluster", name: facts.name, version: facts.version, approver: facts.approverImage } as const;
  output.progress.handle({ type: "target", target });
  await recorder.step("check that this is the same cluster", () => requireSameHosts(cluster));

  const healing = { tried: [] };
  if (await wasFinishedElsewhere(cluster)) journal.update({ finished: true });
  if (journal.data.finished) {
    await requireSameCluster(cluster);
    await recorder.step("check that the cluster is healthy", () => awaitHealthy(cluster));
  } else {
    journal.update({ owner: identify(process.pid) });
    const onApi = (): Promise<unknown> => perform(cluster, lock, { runId: journal.data.runId });
    await recoverCluster(cluster, recorder, { mayRestore: true, healing, onApi });
  }
  return done(`${facts.name} has ${journal.witness ? "three healthy masters, and " : ""}nothing of the drill left.`, {
    target,
    steps: recorder.steps,
    healing,
  });
};

async function requireOwnerGone(
  { data: { owner, finished, runId } }: StoredJournal,
  signal: AbortSignal,
): Promise<void> {
  const deadline = { what: "the run to end", timeoutMs: OWNER_EXIT_MS, intervalMs: 50, signal };
  await waitFor(deadline, () => (!finished && isAlive(owner) ? notYet("it runs") : undefined)).catch(() => {
    throw new RefusedError(
      `run ${runId} is still at work, as process ${owner.pid}`,
      "Wait for it, or stop it with SIGTERM first.",
    );
  });
}

async function connect(
  { settings, signal }: Invocation,
  { file, data }: StoredJournal,
  recorder: Recorder,
): Promise<Cluster> {
  requireConsent(settings.text("confirm"), data.facts.name, false);
  const deadlines = DEADLINES[settings.choice("deadlines", DEADLINE_PROFILES) ?? data.deadlines];
  const connection = { env: process.env, deadlines, signal };
  const [kube, ssh] = await Promise.all([
    openKube(connection),
    (data.survivor ?? data.hosts) ? openSsh(connection, data.facts, data.hostKeys) : new NoSsh(),
  ]);
  // Both copies move on together, or the next run would be refused by the one that was left behind.
  const copies = [...data.copies, mirrorFile(process.env)].filter(
    (copy): copy is string => copy !== undefined && existsSync(copy) && readJournal(copy).data.runId === data.runId,
  );
  const journal = new Journal({ ...data, copies: [...new Set([file, ...copies])] });
  return { ...connection, kube, ssh, report: recorder.report, journal };
}
