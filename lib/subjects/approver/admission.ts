// Of what `diagnose` fails, the part that would keep a drill's own CSRs from being approved.

import { gapsIn } from "../../checks/facts.js";
import { isPending, nameOf } from "../../objects/read.js";
import type { Snapshot } from "../../snapshot/snapshot.js";
import { describeCsr } from "./causes.js";
import { approverRunning, csrsIssued } from "./checks.js";
import { floodOf } from "./flood.js";
import { stallsOf } from "./stalls.js";

/** Why the machine approver would approve nothing. */
export function approverObstacles(snapshot: Snapshot): string[] {
  const running = approverRunning.judge(snapshot);
  return [
    ...gapsIn(snapshot, "csrs"),
    ...(floodOf(snapshot).csrs.length > 0 ? csrsIssued.judge(snapshot).saw : []),
    ...(running.status === "fail" ? running.saw : []),
  ];
}

/** Also a Machine that is already kept waiting. A CSR of no Machine, or a Machine that never asks, says nothing of the next. */
export function newHostObstacles(snapshot: Snapshot): string[] {
  const waiting = stallsOf(snapshot).flatMap(({ overdue, machine, csrs }) => {
    const request = csrs.findLast(({ csr, approver }) => isPending(csr) && approver === "machine-approver");
    return overdue && machine && request
      ? `Machine ${nameOf(machine)} is kept waiting: ${describeCsr(request).text}`
      : [];
  });
  return [...approverObstacles(snapshot), ...waiting];
}
