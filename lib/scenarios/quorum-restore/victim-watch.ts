import type { Master } from "../../cluster/masters.js";
import { markNodeLost } from "../../cluster/nodes.js";
import { outageOf } from "../../cluster/outage.js";
import { startKubelet } from "../../cluster/services.js";
import { withoutRetries, withSignal, type Cluster } from "../../engine/cluster.js";
import { namesOf } from "../../engine/hosts.js";
import { providerOf } from "../../providers/index.js";
import { NoVerdictError } from "../../support/errors.js";
import { sleep } from "../../support/wait.js";

const under = (cluster: Cluster, { signal }: AbortController): Cluster =>
  withSignal(cluster, AbortSignal.any([cluster.signal, signal]));

/** Stops a drill whose victims something else has started. Its calls might otherwise reach their old cluster. */
export class VictimWatch {
  /** Its calls and waits are cancelled once a victim is seen. */
  readonly guarded: Cluster;
  private readonly alarm = new AbortController();

  constructor(private readonly cluster: Cluster) {
    this.guarded = under(cluster, this.alarm);
  }

  /** `work` is given the first look, to await before a step that needs the victims down. */
  async during<T>(work: (firstLook: Promise<void>) => Promise<T>): Promise<T> {
    if (this.cluster.dryRun) return work(Promise.resolve());
    const over = new AbortController();
    const watcher = under(this.guarded, over);
    const firstLook = this.look(watcher);
    const keepLooking = async (): Promise<never> => {
      for (let look = firstLook; ; look = this.look(watcher)) {
        await look.catch(() => undefined);
        await sleep(watcher.deadlines.silence, watcher.signal);
      }
    };
    keepLooking().catch(() => undefined);
    try {
      return await work(firstLook);
    } catch (error) {
      // A split cluster fails in many ways that do not name it.
      await this.look(withoutRetries(watcher)).catch(() => undefined);
      throw this.alarm.signal.aborted ? this.alarm.signal.reason : error;
    } finally {
      over.abort();
    }
  }

  private isCalledBack({ name }: Master): boolean {
    const { journal } = this.cluster;
    return [markNodeLost, startKubelet].some((call) => journal.entriesOf(call).some(({ args }) => args.node === name));
  }

  private async look(watcher: Cluster): Promise<void> {
    const { victims, plan } = outageOf(this.cluster.journal);
    const away = victims.filter((victim) => !this.isCalledBack(victim));
    const down = await Promise.all(
      away.map((victim) => providerOf(plan).isDown(watcher, victim, watcher.deadlines.silence)),
    );
    const up = away.filter((victim, index) => !down[index] && !this.isCalledBack(victim));
    if (up.length === 0) return;
    this.alarm.abort(
      new NoVerdictError(
        `${namesOf(up)} came back after the restore had begun, and not by the drill's doing`,
        "Find out what started the victims, and keep it from doing so during a drill.",
      ),
    );
    throw this.alarm.signal.reason;
  }
}
