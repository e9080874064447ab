// Measures diagnose in fresh processes, start-up included. Needs `tar`, and 1.5 GB of temporary space.
//   npx tsx bench/diagnose.ts [a real must-gather] [--against <another checkout>]
// With --against, the two take turns on each snapshot, and each row ends with the ratio of their times.

import { buildSync } from "esbuild";
import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { Cluster, LOGS, nodeName } from "../test/unit/checks/cluster.js";
import { write } from "../test/unit/snapshot/files.js";

const REPOSITORY = fileURLToPath(new URL("..", import.meta.url));
const STUCK = 50;

const work = mkdtempSync(join(tmpdir(), "quorum-drill-bench-"));
const { values, positionals } = parseArgs({ options: { against: { type: "string" } }, allowPositionals: true });

function buildProgram(checkout: string, name: string): string {
  // As the command does, it loads what each scenario declares and none of its steps.
  const scenarios = readFileSync(join(checkout, "lib/scenarios/index.ts"), "utf8").match(/(?<="\.\/)[\w-]+/g) ?? [];
  const contents = `
    import { SCENARIOS } from "./lib/config/scenario.js";
    import { diagnose } from "./lib/diagnosis/diagnose.js";
    import { readSnapshot } from "./lib/snapshot/read.js";
    ${scenarios.map((folder) => `import "./lib/scenarios/${folder}/scenario.js";`).join("")}
    await Promise.all(SCENARIOS.map(({ diagnosis }) => diagnosis?.()));
    const path = process.argv[2];
    const { verdict, findings = [] } = path ? diagnose(await readSnapshot(path)) : {};
    const result = [verdict, ...findings.map(({ cause }) => cause)].join(" ");
    console.log(JSON.stringify({ result, peakKb: process.resourceUsage().maxRSS }));`;
  const stdin = { contents, resolveDir: resolve(checkout) };
  const output = { outdir: join(work, name), entryNames: "diagnose", outExtension: { ".js": ".mjs" } };
  buildSync({ stdin, ...output, bundle: true, splitting: true, packages: "external", format: "esm", platform: "node" });
  return join(work, name, "diagnose.mjs");
}

const programs: string[] = [];

/** For each command, the median of some runs. They take turns, so that a busy machine slows all alike. */
function timed(runs: number, ...commands: string[][]): { seconds: number; output: string }[] {
  const rounds = Array.from({ length: runs }, () =>
    commands.map(([command = "", ...args]) => {
      const startedMs = performance.now();
      const output = execFileSync(command, args, { encoding: "utf8", maxBuffer: 2 ** 26 });
      return { seconds: (performance.now() - startedMs) / 1000, output };
    }),
  );
  return commands.map(
    (_, index) => rounds.map((round) => round[index]!).sort((a, b) => a.seconds - b.seconds)[runs >> 1]!,
  );
}

function report(label: string, seconds: number, note = ""): void {
  console.log(`${label.padEnd(48)} ${seconds.toFixed(2).padStart(6)} s  ${note}`);
}

function measure(label: string, runs: number, ...path: string[]): void {
  const [own, other] = timed(runs, ...programs.map((program) => [process.execPath, program, ...path]));
  const { result, peakKb } = JSON.parse(own!.output) as { result: string; peakKb: number };
  const ratio = other ? `  ${(own!.seconds / other.seconds).toFixed(2)} × ${other.seconds.toFixed(2)} s` : "";
  report(label, own!.seconds, `${String(Math.round(peakKb / 1024)).padStart(4)} MB  ${result}${ratio}`);
}

function compareWithTar(label: string, runs: number, folder: string): void {
  const archive = join(work, "snapshot.tar.gz");
  execFileSync("tar", ["-czf", archive, "-C", folder, "."]);
  measure(`${label}, .tar.gz of ${(statSync(archive).size / 1e6).toFixed(1)} MB`, runs, archive);
  report("  tar -tzf on the same", timed(runs, ["tar", "-tzf", archive])[0]!.seconds);
}

/** The last Machines are refused over and over, so that in the approver's log every line has to be understood. */
async function generate(machines: number, logBytes: number, log: string): Promise<string> {
  const cluster = await Cluster.healthy();
  for (let host = 3; host < machines - STUCK; host++) {
    const machine = cluster.addMachine(host, { time: 20 });
    cluster.addNode(host, { time: 20 }, machine);
    await cluster.addCsr(`csr-${host}`, "client", host, { time: 20, approvedBy: "NodeCSRApprove" });
  }
  for (let host = machines - STUCK; host < machines; host++) {
    cluster.addMachine(host, { time: 20 });
    await cluster.addCsr(`csr-${host}`, "client", host, { time: 30 });
  }
  for (let round = 0; round < 2000; round++) {
    const host = machines - 1 - (round % STUCK);
    cluster.refuse(
      40 + round * 1.237,
      `csr-${host}`,
      `failed to find machine for node ${nodeName(host)}, cannot approve`,
    );
  }
  const folder = join(work, "generated");
  rmSync(folder, { recursive: true, force: true });
  write(cluster.files(), folder);
  mkdirSync(join(folder, log), { recursive: true });
  const block = `${cluster.logLines.slice(1).join("\n")}\n`;
  for (let bytes = 0; bytes < logBytes; bytes += block.length) appendFileSync(join(folder, log, "current.log"), block);
  // Or the kernel writes it out while the first program is timed.
  execFileSync("sync");
  return folder;
}

try {
  symlinkSync(join(REPOSITORY, "node_modules"), join(work, "node_modules"));
  programs.push(buildProgram(REPOSITORY, "own"), ...(values.against ? [buildProgram(values.against, "other")] : []));
  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
  measure("start-up alone", 11);
  const real = positionals[0] ?? join(REPOSITORY, "../shared/must-gather/aws-4.8");
  if (existsSync(real)) {
    measure("a real must-gather", 11, real);
    compareWithTar("a real must-gather", 11, real);
  } else console.log(`skipped: ${real} is not there`);

  for (const share of [0.25, 0.5, 1]) {
    const folder = await generate(2000 * share, 1e9 * share, LOGS);
    measure(`${2000 * share} Machines, ${share} GB approver log`, 3, folder);
    if (share === 1) compareWithTar("the same", 3, folder);
  }
  compareWithTar("60 Machines, 1 GB other log", 3, await generate(60, 1e9, "namespaces/a/pods/b/c/c/logs"));
} finally {
  rmSync(work, { recursive: true, force: true });
}
