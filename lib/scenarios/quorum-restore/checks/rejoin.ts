// What must hold where the lost masters came back with no new Machine.
import { outcomeOf, unknown, type Check } from "../../../checks/check.js";
import { createdMs, gapsIn, hasAll, wholeSecond } from "../../../checks/facts.js";
import { describeUnready } from "../../../checks/health.js";
import { CLIENT_SIGNER, NODE_USER_PREFIX } from "../../../objects/names.js";
import { isReady, nameOf } from "../../../objects/read.js";
import { parseCertificateRequest } from "../../../snapshot/pkcs10.js";
import type { Snapshot } from "../../../snapshot/snapshot.js";
import { parseTime } from "../../../snapshot/times.js";
import { stateOf } from "../../../subjects/approver/node-csrs.js";
import { beatsSince } from "./restore-checks.js";

export const mastersRejoined: Check<Snapshot> = {
  id: "masters-rejoined",
  promise: "each lost master is back, as a Ready Node that has been heard from since the restore",
  judge(after) {
    const { rejoined = [], victims = [], restore } = after.drill ?? {};
    const restoredMs = parseTime(restore?.at);
    if (rejoined.length === 0 || rejoined.length < victims.length || restoredMs === undefined) {
      return unknown("drill.json does not name the restore and a Node for each victim");
    }
    const faults = rejoined.flatMap(({ node: name }) => {
      const node = after.nodes?.find((one) => nameOf(one) === name);
      if (!node) return hasAll(after, "nodes") ? `Node ${name} is gone` : [];
      if (!isReady(node)) return describeUnready(node);
      return beatsSince(node, restoredMs, after) ? [] : `Node ${name} has sent no heartbeat since the restore`;
    });
    return outcomeOf(faults, gapsIn(after, "nodes"));
  },
};

export const rejoinedCsrsIssued: Check<Snapshot> = {
  id: "rejoined-csrs-issued",
  promise: "each rejoined Node asked for a client certificate after the restore, and it was issued",
  judge(after) {
    const restoredMs = wholeSecond(parseTime(after.drill?.restore?.at) ?? Infinity);
    const recent = (after.csrs ?? []).filter(
      (csr) => csr.spec?.signerName === CLIENT_SIGNER && createdMs(csr) >= restoredMs,
    );
    const faults = (after.drill?.rejoined ?? []).flatMap(({ node, withCsr }) => {
      const own = recent.filter(
        ({ spec }) => parseCertificateRequest(spec?.request ?? "")?.commonName === NODE_USER_PREFIX + node,
      );
      const last = own.at(-1);
      if (!withCsr || own.some((csr) => stateOf(csr) === "issued")) return [];
      if (last) return `the client CSR ${nameOf(last)} of ${node} is ${stateOf(last)}, and not issued`;
      return hasAll(after, "csrs") ? `${node} has made no client CSR since the restore` : [];
    });
    return outcomeOf(faults, gapsIn(after, "csrs"));
  },
};
