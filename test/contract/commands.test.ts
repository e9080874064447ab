import { expect } from "chai";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { BIN, newFolder, quorumDrill, startDrill } from "../support/cli.js";
import { listen } from "../support/loopback.js";
import { ask } from "./ask.js";
import { lossesOf } from "./losses.js";
import { QUESTIONS, titleOf, type Question } from "./questions.js";
import { releasedPath } from "./released.js";

const ANSWERS = JSON.parse(gunzipSync(readFileSync(releasedPath("answers.json.gz"))).toString());

const asked = new Map<Question, Promise<object>>();

function answerTo(question: Question): Promise<object> {
  if (!asked.has(question)) asked.set(question, ask(BIN, question));
  return asked.get(question)!;
}

describe("the released commands", () => {
  for (const [topic, questions] of Object.entries(QUESTIONS)) {
    describe(topic, () => {
      for (const [index, question] of questions.entries()) {
        it(titleOf(question), async () => {
          const released = ANSWERS[titleOf(question)];
          expect(released, "the recorded answer").to.be.an("object");
          // The next command runs meanwhile, on another core. Its own test reports its failure.
          const next = questions[index + 1];
          if (next) answerTo(next).catch(() => undefined);
          expect(lossesOf(released, await answerTo(question))).to.deep.equal([]);
        });
      }
    });
  }

  it("know the variable of every flag", async () => {
    const flags = Object.values<{ flags?: string[] }>(ANSWERS).flatMap(({ flags = [] }) => flags);
    const variables = flags
      .filter((flag) => flag !== "--help")
      .map((flag) => `QUORUM_DRILL_${flag.slice(2).replace(/ .*/, "").toUpperCase().replaceAll("-", "_")}`);
    const env = Object.fromEntries(variables.map((name) => [name, "true"]));
    const { code, stdout, stderr } = await quorumDrill(["lab", "list"], env);
    expect(code, stderr).to.equal(0);
    expect(stderr).not.to.include("QUORUM_DRILL_");
    expect(JSON.parse(stdout)).to.have.property("labs");
  });

  for (const [signal, exitCode] of [
    ["SIGINT", 130],
    ["SIGTERM", 143],
  ] as const) {
    it(`exit ${exitCode} on ${signal}`, async () => {
      const silentApi = createServer((socket) => socket.on("error", () => undefined).resume());
      const KUBECONFIG = join(newFolder(), "config");
      const kubeconfig = {
        clusters: [{ name: "silent", cluster: { server: `https://127.0.0.1:${await listen(silentApi)}` } }],
        users: [{ name: "silent", user: {} }],
        contexts: [{ name: "silent", context: { cluster: "silent", user: "silent" } }],
        "current-context": "silent",
      };
      writeFileSync(KUBECONFIG, JSON.stringify(kubeconfig));
      try {
        const running = startDrill("--target cluster", { KUBECONFIG });
        await Promise.race([once(silentApi, "connection"), running.ended]);
        running.child.kill(signal);
        const { result } = await running.finishes(exitCode);
        expect([result.exitCode, result.verdict, result.error?.kind]).to.deep.equal([
          exitCode,
          "unknown",
          "interrupted",
        ]);
      } finally {
        silentApi.close();
      }
    });
  }
});
