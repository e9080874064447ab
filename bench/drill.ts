// Measures whole drills on fresh labs: wall time from the command to its exit, and the peak memory of all its processes.
//   npx tsx bench/drill.ts [runs] [flags of run...]

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { packagePath } from "../lib/support/package-root.js";
import { descendantsOf, readProc } from "../test/support/processes.js";

const [runs = "3", ...flags] = process.argv.slice(2);
const SAMPLE_MS = 2000;

/** Proportional set size, which counts a page that three API servers share once. */
const memoryMb = (pids: number[]): number =>
  pids.reduce((sum, pid) => sum + Number(/^Pss:\s+(\d+)/m.exec(readProc(pid, "smaps_rollup"))?.[1] ?? 0), 0) / 1024;

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
const times: number[] = [];
for (let run = 1; run <= Number(runs); run++) {
  const folder = mkdtempSync(join(tmpdir(), "quorum-drill-bench-"));
  const args = ["run", "--target", "lab", "--approver", "on-survivor", "--artifacts", folder, ...flags];
  const startedMs = performance.now();
  const child = spawn(process.execPath, [packagePath("bin/quorum-drill.js"), ...args], { stdio: "ignore" });
  let peakMb = 0;
  const sampler = setInterval(
    () => (peakMb = Math.max(peakMb, memoryMb([child.pid!, ...descendantsOf(child.pid!)]))),
    SAMPLE_MS,
  );
  const [code] = await once(child, "close");
  clearInterval(sampler);
  const seconds = (performance.now() - startedMs) / 1000;
  times.push(seconds);

  const [result] = JSON.parse(readFileSync(join(folder, "result.json"), "utf8")).runs;
  const outcome = [result?.verdict, ...(result?.findings ?? []).map(({ cause }) => cause), result?.error?.message].join(
    " ",
  );
  console.log(`${String(run).padStart(3)}  ${seconds.toFixed(1)} s  ${peakMb.toFixed(0)} MB  exit ${code}  ${outcome}`);
  if (result?.verdict === "unknown") console.log(`     kept ${folder}`);
  else rmSync(folder, { recursive: true });
}
times.sort((a, b) => a - b);
const median = (times[(times.length - 1) >> 1]! + times[times.length >> 1]!) / 2;
console.log(`median ${median.toFixed(1)} s, from ${times[0]!.toFixed(1)} to ${times.at(-1)!.toFixed(1)}`);
