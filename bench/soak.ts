// Runs n passing and n failing drills, two labs at a time as on a shared CI runner, and counts what went wrong.
//   npx tsx bench/soak.ts [n]

import { rmSync } from "node:fs";
import pMap from "p-map";
import { timeCommand } from "./support/command.js";
import { describeMachine, inGigabytes, median } from "./support/figures.js";
import { describeDrill, runDrill, type Drill, type DrillKind } from "./support/lab-drill.js";
import { endProcesses, leftoverFiles, survivorsOf } from "./support/leaks.js";
import { availableBytes, watchDescendants, type SeenProcess } from "./support/process-watch.js";
import { runScript } from "./support/script.js";

/** Both figures wander without any leak: the peak is sampled, and the machine has other tenants. */
const ALLOWED_PEAK_GROWTH = 0.15;
const ALLOWED_LOSS_BYTES = 0.3e9;
const LABS_AT_ONCE = 2;

interface Soaked extends Drill {
  leakedProcesses: SeenProcess[];
  leakedFiles: string[];
}

const isBad = ({ outcome, leakedProcesses, leakedFiles }: Soaked): boolean =>
  outcome !== "right" || leakedProcesses.length > 0 || leakedFiles.length > 0;

async function soakDrill(kind: DrillKind, label: string, interrupt: AbortSignal): Promise<Soaked> {
  let census: ReturnType<typeof watchDescendants> | undefined;
  let seen: SeenProcess[] = [];
  const drill = await runDrill(kind, { interrupt, onSpawn: (pid) => (census = watchDescendants(pid)) }).finally(
    () => (seen = census?.stop() ?? []),
  );
  const leakedProcesses = await survivorsOf(seen);
  const soaked = { ...drill, leakedProcesses, leakedFiles: leftoverFiles(seen, drill.privateTmp) };
  endProcesses(leakedProcesses); // or they would slow every later drill

  console.log(`${label}  ${describeDrill(drill)}`);
  for (const { pid, command } of leakedProcesses) console.log(`    leaked process ${pid}: ${command.join(" ")}`);
  for (const file of soaked.leakedFiles) console.log(`    leaked ${file}`);
  if (isBad(soaked)) console.log(`    kept ${drill.folder}`);
  else rmSync(drill.folder, { recursive: true });
  return soaked;
}

function reportCounts(drills: Soaked[]): void {
  console.log(`\ndrills            ${drills.length}`);
  console.log(`wrong verdicts    ${drills.filter(({ outcome }) => outcome === "wrong").length}`);
  console.log(`unknown verdicts  ${drills.filter(({ outcome }) => outcome === "unknown").length}`);
  console.log(`leaked processes  ${drills.flatMap(({ leakedProcesses }) => leakedProcesses).length}`);
  console.log(`leaked files      ${drills.flatMap(({ leakedFiles }) => leakedFiles).length}`);
}

/** Returns whether memory held steady. */
function reportMemory(drills: Soaked[], availableBefore: number): boolean {
  const third = Math.ceil(drills.length / 3);
  const peakOf = (some: Soaked[]): number => median(some.map(({ peakBytes }) => peakBytes));
  const [first, last] = [peakOf(drills.slice(0, third)), peakOf(drills.slice(-third))];
  const availableAfter = availableBytes();
  const grew = last > first * (1 + ALLOWED_PEAK_GROWTH);
  const lost = availableBefore - availableAfter > ALLOWED_LOSS_BYTES;
  const peaks = `${inGigabytes(first)} in the first third, ${inGigabytes(last)} in the last`;
  const available = `${inGigabytes(availableBefore)} before, ${inGigabytes(availableAfter)} after`;
  console.log(`median peak       ${peaks}: ${grew ? "GREW" : "steady"}`);
  console.log(`available memory  ${available}: ${lost ? "FELL" : "steady"}`);
  return !grew && !lost;
}

await runScript({ counts: "drills of each kind", byDefault: 20 }, async (count, interrupt) => {
  console.log(describeMachine());
  await timeCommand(["--help"], interrupt); // builds dist/ if need be, which is no part of a drill
  const availableBefore = availableBytes();
  const kinds = Array.from({ length: count }, (): DrillKind[] => ["passing", "stale-cache"]).flat();
  const drills = await pMap(kinds, (kind, index) => soakDrill(kind, String(index + 1).padStart(3), interrupt), {
    concurrency: LABS_AT_ONCE,
    stopOnError: false, // an interrupt waits for both labs to end
  });
  reportCounts(drills);
  const isSteady = reportMemory(drills, availableBefore);
  const bad = drills.filter(isBad);
  for (const { folder } of bad) console.log(`kept              ${folder}`);
  return isSteady && bad.length === 0;
});
