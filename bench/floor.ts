// Measures the floor alone: what a drill's programs take with nothing of the harness.
//   npx tsx bench/floor.ts [rounds]

import { measureFloor } from "./floor/measure.js";
import type { Floor } from "./floor/phases.js";
import { describeMachine, inSeconds, printMedians } from "./support/figures.js";
import { runScript } from "./support/script.js";

await runScript({ counts: "rounds", byDefault: 1 }, async (rounds, interrupt) => {
  console.log(describeMachine());
  const floors: Floor[] = [];
  for (let round = 1; round <= rounds; round++) {
    const floor = await measureFloor(interrupt);
    console.log(`round ${round}: started in ${inSeconds(floor.startMs)}, ${inSeconds(floor.totalMs)} in all`);
    floors.push(floor);
  }
  printMedians(
    "Phases of the floor",
    floors.map(({ phases }) => phases),
  );
  return true;
});
