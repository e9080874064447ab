import type { Master } from "../../cluster/masters.js";
import type { Drill } from "../../engine/drill.js";
import { APPROVER } from "../../objects/names.js";
import type { Subject } from "../subject.js";
import { installApproverBuild } from "./build.js";
import { placeApprover, requireUnmoved, stillRuns, wakeApprover, type ApproverProcess } from "./process.js";

/** OpenShift's machine approver, followed through an outage. */
export class Approver implements Subject {
  readonly user = APPROVER.user;
  /** Its log showed that it had handled a CSR before the backup, and so had started its caches. */
  woke = false;
  private process: ApproverProcess | undefined;

  constructor(private readonly drill: Drill) {}

  async installBuild(): Promise<void> {
    const { cluster, config } = this.drill;
    if (config.approverImage === undefined && config.approverVerbosity === undefined) return;
    await installApproverBuild(cluster, config.approverImage, config.approverVerbosity);
  }

  async place(hosts: Master[]): Promise<string> {
    const { pod, node, startedAt } = (this.process = await placeApprover(this.drill.cluster, hosts));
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
    const runs = await stillRuns(this.drill.cluster, this.process);
    if (!runs) this.drill.monitor.leave("approver", this.process.pod);
    return runs;
  }
}
