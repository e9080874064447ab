// Released members that have a more general successor.
import { Evidence } from "./engine/evidence.js";
import { APPROVER } from "./objects/names.js";
import type { Snapshot } from "./snapshot/snapshot.js";

declare module "./engine/evidence.js" {
  interface Evidence {
    /** @deprecated Use `gatherTemporary`. */
    glance(): Promise<Snapshot>;
    /** @deprecated Use `keepLogs`. */
    keepApproverLogs(): Promise<void>;
  }
}

Evidence.prototype.glance = function () {
  return this.gatherTemporary(APPROVER.user);
};
Evidence.prototype.keepApproverLogs = function () {
  return this.keepLogs(APPROVER.namespace);
};
