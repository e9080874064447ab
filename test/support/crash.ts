import { expect } from "chai";
import { expectNoSecrets, quorumDrill, startDrill, type Env } from "./cli.js";
import type { Lab } from "./lab.js";

/** Kills the runner as its journal reaches an operation, then recovers, twice. Returns what `recover` printed. */
export async function crashAndRecover(
  lab: Lab,
  flags: string | string[],
  op: string,
  state: "planned" | "done",
  env: Env = {},
) {
  const running = startDrill(flags, { ...lab.env, ...env });
  await running.reaches(op, ...(state === "planned" ? [] : ["done", "undone"]));
  running.child.kill("SIGKILL");
  await running.ended;

  const first = await quorumDrill(["recover", env.SHARED_DIR ?? running.folder], lab.env);
  expect(first.code, first.all).to.equal(0);
  await lab.expectWhole();
  expect(running.journal().finished).to.equal(true);
  expectNoSecrets(running.folder, first.all);

  const before = await lab.fingerprint();
  const second = await quorumDrill(["recover", running.folder], lab.env);
  expect(second.code, second.all).to.equal(0);
  expect((await lab.fingerprint()).filter((line) => /^(Node|Machine)\//.test(line))).to.deep.equal(
    before.filter((line) => /^(Node|Machine)\//.test(line)),
  );
  return { text: first.all, journal: running.journal() };
}
