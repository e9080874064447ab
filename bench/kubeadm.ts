// Measures kubeadm drills on real nodes beside their floor, bare kubeadm on the same hosts, as a ratio of medians.
//   npx tsx bench/kubeadm.ts [rounds]

import { minutes } from "../lib/support/duration.js";
import { installNodePrograms } from "../test/support/install.js";
import { measureKubeadmFloor } from "./floor/kubeadm.js";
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

const TARGETS = { ratio: 1.3, wallMs: minutes(3), peakBytes: 3e9 };

await runScript({ counts: "rounds", byDefault: 5 }, async (count, interrupt) => {
  console.log(describeMachine());
  // Neither an install nor a build of dist/ is to be timed.
  await installNodePrograms();
  await timeCommand(["--help"], interrupt);
  const floors: Floor[] = [];
  const drills: Drill[] = [];
  while (drills.length < count) {
    console.log(`\nRound ${drills.length + 1} of ${count}`);
    floors.push(await timeFloor(() => measureKubeadmFloor(interrupt)));
    drills.push(await timeDrill("kubeadm", interrupt));
  }

  // A drill that went wrong did other work, so its time says nothing.
  const right = drills.filter(({ outcome }) => outcome === "right");
  printMedians(
    "Phases of the floor",
    floors.map(({ phases }) => phases),
  );
  printMedians(
    "Steps of the drill",
    right.map(({ steps }) => steps),
  );
  console.log("\nTargets");
  const floorMs = median(floors.map(({ totalMs }) => totalMs));
  printRatio("verdict / floor", median(right.map(({ toVerdictMs }) => toVerdictMs)), floorMs, TARGETS.ratio);
  printTarget("slowest drill", Math.max(...drills.map(({ wallMs }) => wallMs)), TARGETS.wallMs, inSeconds);
  printTarget("peak memory", Math.max(...drills.map(({ peakBytes }) => peakBytes)), TARGETS.peakBytes, inGigabytes);
  return right.length === count;
});
