import { Readable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Kube, KubeError } from "../../../lib/access/kube.js";
import { SshError } from "../../../lib/access/ssh.js";
import type { Cluster } from "../../../lib/engine/cluster.js";
import { Journal } from "../../../lib/engine/journal.js";
import { DEADLINES } from "../../../lib/config/deadlines.js";
import { DeadlineError } from "../../../lib/support/errors.js";
import { serve } from "./api.js";
import { execute } from "./hosts.js";
import type { World } from "./world.js";

/** Given a call's words: `refused` fails it with no effect, and `cut` loses its answer after the effect. */
export type Trouble = (call: string) => "refused" | "cut" | undefined;

export interface ModelOptions {
  trouble?: Trouble;
  /** For every wait. Nothing in the model takes time, so only a wait that can never end meets it. */
  patienceMs?: number;
  signal?: AbortSignal;
}

/** The product's own `Cluster`, with the model at the far end of its API and SSH. */
export function connect(world: World, data, { trouble, patienceMs = 20_000, signal }: ModelOptions = {}): Cluster {
  signal ??= new AbortController().signal;
  async function call<T>(
    stop: AbortSignal | undefined,
    words: string,
    act: () => T,
    failures: { refused(): T; cut(): Error },
  ) {
    await nextTurn();
    stop?.throwIfAborted();
    const fate = trouble?.(words);
    if (fate === "refused") return failures.refused();
    const answer = structuredClone(act());
    world.reconcile();
    if (fate === "cut") throw failures.cut();
    return answer;
  }
  const raise = (error: Error): never => {
    throw error;
  };

  const transport = {
    async attempt(request, options) {
      const words = `${request.method} ${request.path}`;
      const answer = await call(options.signal, words, () => serve(world, request), {
        refused: () => raise(new KubeError(`${words} failed with 500`, { status: 500 })),
        cut: () => new KubeError(`${words} got no answer`, { reason: "Timeout" }),
      });
      return request.read(Readable.from([JSON.stringify(answer)]));
    },
  };
  const sshUnder = (options: { signal?: AbortSignal }) => ({
    options,
    with: (overrides) => sshUnder({ ...options, ...overrides }),
    run({ name }, command: string, { stdin }) {
      const act = () =>
        world.host(name).power
          ? execute(world, world.host(name), command, stdin)
          : raise(new SshError("host", "unreachable", `${name} does not answer`));
      return call(options.signal, `${name}: ${command}`, act, {
        refused: () => ({ code: 1, stdout: "", stderr: "sudo: unable to allocate memory" }),
        cut: () => new DeadlineError(`timed out waiting for a command on ${name}`),
      });
    },
    answers({ name }) {
      const failure = () => new SshError("bastion", "unreachable", "the bastion does not answer");
      return call(options.signal, `${name}: login`, () => world.host(name).power, {
        refused: () => raise(failure()),
        cut: failure,
      });
    },
  });

  const target = { server: data.facts.server, clusterName: data.facts.kubeconfigCluster };
  const patient = Object.keys(DEADLINES.lab).map((name) => [name, patienceMs]);
  return {
    kube: new Kube(target, { signal, requestTimeoutMs: patienceMs, retryForMs: 0 }, transport),
    ssh: sshUnder({ signal }),
    env: process.env,
    deadlines: {
      ...Object.fromEntries(patient),
      poll: 0,
      silence: 1,
      stable: 0,
      rateSample: 0,
      leastRewind: 20,
      leastShortRewind: 20,
      gapHorizon: 0,
    },
    signal,
    report: () => undefined,
    journal: new Journal(structuredClone(data)),
  };
}
