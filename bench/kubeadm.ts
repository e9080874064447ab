// Measures whole kubeadm drills on real nodes, boot and teardown included.
//   npx tsx bench/kubeadm.ts [rounds]

import { minutes } from "../lib/support/duration.js";
import { installNodePrograms } from "../test/support/install.js";
import { timeCommand } from "./support/command.js";
import { describeMachine, inGigabytes, inSeconds, printMedians, printTarget } from "./support/figures.js";
import { timeDrill, type Drill } from "./support/lab-drill.js";
import { runScript } from "./support/script.js";

const TARGETS = { wallMs: minutes(3), peakBytes: 3e9 };

await runScript({ counts: "rounds", byDefault: 3 }, async (count, interrupt) => {
  console.log(describeMachine());
  // Neither an install nor a build of dist/ is to be timed.
  await installNodePrograms();
  await timeCommand(["--help"], interrupt);
  const drills: Drill[] = [];
  while (drills.length < count) drills.push(await timeDrill("kubeadm", interrupt));

  printMedians(
    "Steps",
    drills.map(({ steps }) => steps),
  );
  console.log("\nTargets");
  printTarget("slowest drill", Math.max(...drills.map(({ wallMs }) => wallMs)), TARGETS.wallMs, inSeconds);
  printTarget("peak memory", Math.max(...drills.map(({ peakBytes }) => peakBytes)), TARGETS.peakBytes, inGigabytes);
  return drills.every(({ outcome }) => outcome === "right");
});
