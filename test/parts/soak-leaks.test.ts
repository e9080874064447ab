import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { expect } from "chai";
import { endProcesses, leftoverFiles, survivorsOf } from "../../bench/support/leaks.js";
import { availableBytes, watchDescendants } from "../../bench/support/process-watch.js";
import { labFolder } from "../../lib/lab/registry.js";
import { suiteFolder, until } from "../support/loopback.js";

describe("the soak's search for leaks", () => {
  const inFolder = suiteFolder();

  it("finds a process that outlives its parent, until it has ended", async () => {
    const parent = spawn("sh", ["-c", "sleep 60 & read line"], { stdio: ["pipe", "ignore", "ignore"] });
    const census = watchDescendants(parent.pid!);
    await until("the child to be seen", () => census.seen().some(({ command }) => command[0] === "sleep"));
    parent.stdin.end("\n");
    await once(parent, "exit");
    const seen = census.stop();

    const leaked = await survivorsOf(seen);
    endProcesses(leaked);
    expect(leaked.map(({ command }) => command)).to.deep.equal([["sleep", "60"]]);
    expect(await survivorsOf(seen)).to.deep.equal([]);
  });

  it("counts the free pages in the cores' own lists as available", () => {
    const files = {
      "/proc/meminfo": "MemFree:   1 kB\nMemAvailable:   1000 kB\n",
      "/proc/zoneinfo": "  pagesets\n    cpu: 0\n      count:  10\n      high:  99\n    cpu: 1\n      count:  5\n",
      "/proc/self/smaps": "Size:   8 kB\nKernelPageSize:   16 kB\n",
    };
    expect(availableBytes((path) => files[path])).to.equal((1000 + 15 * 16) * 1024);
  });

  it("finds a temporary file and the drill's own lab, and no other lab", () => {
    const cache = process.env.XDG_CACHE_HOME;
    process.env.XDG_CACHE_HOME = inFolder("cache");
    try {
      for (const folder of [labFolder("ours"), labFolder("theirs"), inFolder("tmp")]) {
        mkdirSync(folder, { recursive: true });
      }
      writeFileSync(inFolder("tmp", "left"), "");
      const seen = ["ours", "gone"].map((name) => ({ pid: 0, start: "", command: ["supervisor", labFolder(name)] }));
      expect(leftoverFiles(seen, inFolder("tmp"))).to.deep.equal([labFolder("ours"), inFolder("tmp", "left")]);
    } finally {
      if (cache === undefined) delete process.env.XDG_CACHE_HOME;
      else process.env.XDG_CACHE_HOME = cache;
    }
  });
});
