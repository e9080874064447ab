import type { Master } from "../../cluster/masters.js";
import { outageOf } from "../../cluster/outage.js";
import { place, runningOn } from "../../cluster/placement.js";
import type { Drill } from "../../engine/drill.js";
import { APPROVER } from "../../objects/names.js";
import type { Subject } from "../subject.js";
import { processOf, requireUnmoved, wakeApprover, type ApproverProcess } from "./process.js";

/** OpenShift's machine approver, followed through an outage. */
export class Approver implements Subject {
  readonly user = APPROVER.user;
  /** Its log showed that it had handled a CSR before the backup, and so had started its caches. */
  woke = false;
  private process: ApproverProcess | undefined;

  constructor(private readonly drill: Drill) {}

  async place(hosts: Master[]): Promise<string> {
    const { pod, node, startedAt } = (this.process = processOf(await place(this.drill.cluster, APPROVER, hosts)));
    this.drill.monitor.enter("approver", pod, "Running", "Info", startedAt);
    return `on ${node}`;
  }

  async warm(): Promise<string | void> {
    this.woke = (await wakeApprover(this.drill.cluster, this.process?.pod ?? "", "wake")).seen;
    if (!this.woke) return "its log does not name the test CSR";
  }

  /** Gives its watch of CSRs an event, and returns that one's revision. */
  async touchCsrs(): Promise<number> {
    return (await wakeApprover(this.drill.cluster, this.process?.pod ?? "", "touch")).revision;
  }

  async requireUnmoved(): Promise<void> {
    if (this.process) await requireUnmoved(this.drill.cluster, this.process);
  }

  async survived(): Promise<boolean> {
    if (!this.process) return false;
    const { cluster, monitor } = this.drill;
    const { pod, node, containerId } = this.process;
    const { survivor } = outageOf(cluster.journal);
    const runs = node === survivor.name && (await runningOn(cluster, survivor, [containerId])).length > 0;
    if (!runs) monitor.leave("approver", pod);
    return runs;
  }
}
