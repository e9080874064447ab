// Measures drills beside their floor, the same programs with nothing of the harness, as ratios of medians.
// Each round has one of everything, so that a machine whose load drifts slows both sides of a ratio.
//   npx tsx bench/drill.ts [rounds]

import { randomBytes } from "node:crypto";
import { measureFloor } from "./floor/measure.js";
import { timeFloor, type Floor } from "./floor/phases.js";
import { timeCommand } from "./support/command.js";
import {
  describeMachine,
  inGigabytes,
  inSeconds,
  median,
  printMedians,
  printRatio,
  printTarget,
} from "./support/figures.js";
import { timeDrill, type Drill } from "./support/lab-drill.js";
import { runScript } from "./support/script.js";

const HELP_RUNS = 20;
const TARGETS = { passingRatio: 1.4, failingRatio: 2, labUpRatio: 1.5, peakBytes: 2.5e9, helpMs: 150 };

interface Round {
  floor: Floor;
  passing: Drill;
  failing: Drill;
  labUpMs: number;
}

async function timeHelp(interrupt: AbortSignal): Promise<number> {
  await timeCommand(["--help"], interrupt); // the first command may have to build dist/
  const times: number[] = [];
  while (times.length < HELP_RUNS) times.push(await timeCommand(["--help"], interrupt));
  return median(times);
}

async function timeLabUp(interrupt: AbortSignal): Promise<number> {
  const name = ["--name", `bench-${randomBytes(4).toString("hex")}`];
  try {
    const upMs = await timeCommand(["lab", "up", ...name], interrupt);
    console.log(`  lab up       ${inSeconds(upMs)}`);
    return upMs;
  } finally {
    console.log(`  lab down     ${inSeconds(await timeCommand(["lab", "down", ...name]))}`);
  }
}

function report(rounds: Round[], helpMs: number): void {
  // A drill that went wrong did other work, so its time says nothing.
  const isRight = ({ outcome }: Drill): boolean => outcome === "right";
  const passing = rounds.map((round) => round.passing).filter(isRight);
  const failing = rounds.map((round) => round.failing).filter(isRight);
  const floors = rounds.map((round) => round.floor);
  const medianOf = <Key extends string>(items: Record<NoInfer<Key>, number>[], key: Key): number =>
    median(items.map((item) => item[key]));

  printMedians(
    "Phases of the floor",
    floors.map(({ phases }) => phases),
  );
  printMedians(
    "Steps of the passing drill",
    passing.map(({ steps }) => steps),
  );
  console.log("\nWhole commands, healing and teardown included");
  console.log(`${inSeconds(medianOf(passing, "wallMs")).padStart(10)}  passing`);
  console.log(`${inSeconds(medianOf(failing, "wallMs")).padStart(10)}  stale-cache`);

  console.log("\nTargets");
  const floorMs = medianOf(floors, "totalMs");
  const peakBytes = passing.length > 0 ? Math.max(...passing.map((drill) => drill.peakBytes)) : NaN;
  printRatio("passing verdict / floor", medianOf(passing, "toVerdictMs"), floorMs, TARGETS.passingRatio);
  printTarget("passing drill's peak memory", peakBytes, TARGETS.peakBytes, inGigabytes);
  printRatio("stale-cache verdict / floor", medianOf(failing, "toVerdictMs"), floorMs, TARGETS.failingRatio);
  printRatio("lab up / floor's start", medianOf(rounds, "labUpMs"), medianOf(floors, "startMs"), TARGETS.labUpRatio);
  printTarget(`--help, median of ${HELP_RUNS}`, helpMs, TARGETS.helpMs, (ms) => `${ms.toFixed(0)} ms`);
}

await runScript({ counts: "rounds", byDefault: 7 }, async (count, interrupt) => {
  console.log(describeMachine());
  const helpMs = await timeHelp(interrupt);
  const rounds: Round[] = [];
  while (rounds.length < count) {
    console.log(`\nRound ${rounds.length + 1} of ${count}`);
    rounds.push({
      floor: await timeFloor(() => measureFloor(interrupt)),
      passing: await timeDrill("passing", interrupt),
      failing: await timeDrill("stale-cache", interrupt),
      labUpMs: await timeLabUp(interrupt),
    });
  }
  report(rounds, helpMs);
  const bad = rounds.flatMap(({ passing, failing }) => [passing, failing]).filter(({ outcome }) => outcome !== "right");
  if (bad.length > 0) console.log(`\n${bad.length} of ${2 * count} drills had a wrong verdict or none.`);
  return bad.length === 0;
});
