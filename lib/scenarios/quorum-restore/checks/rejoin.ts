// What must hold where the lost masters came back with no new Machine.
import { absence, outcomeOf, pass, unknown, worstOf, type Check } from "../../../checks/check.js";
import { createdMs, doubtsOfAbsence, gapsIn, wholeSecond } from "../../../checks/facts.js";
import { CLIENT_SIGNER, NODE_USER_PREFIX } from "../../../objects/names.js";
import { nameOf } from "../../../objects/read.js";
import { parseCertificateRequest } from "../../../snapshot/pkcs10.js";
import type { Snapshot } from "../../../snapshot/snapshot.js";
import { parseTime } from "../../../snapshot/times.js";
import { stateOf } from "../../../subjects/approver/node-csrs.js";
import { judgeHeardFrom } from "./restore-checks.js";

export const mastersRejoined: Check<Snapshot> = {
  id: "masters-rejoined",
  promise: "each lost master is back, as a Ready Node that has sent a heartbeat since the restore",
  judge(after) {
    const { rejoined = [], victims = [], restore } = after.drill ?? {};
    const restoredMs = parseTime(restore?.at);
    if (rejoined.length === 0 || rejoined.length < victims.length || restoredMs === undefined) {
      return unknown("drill.json does not name the restore and a Node for each victim");
    }
    const outcomes = rejoined.map(({ node: name }) => {
      const node = after.nodes?.find((one) => nameOf(one) === name);
      return node
        ? judgeHeardFrom(node, restoredMs, after)
        : absence(`Node ${name} is gone`, doubtsOfAbsence(after, "nodes"));
    });
    return worstOf([...outcomes, outcomeOf([], gapsIn(after, "nodes"))]);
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
    const outcomes = (after.drill?.rejoined ?? []).map(({ node, withCsr }) => {
      const own = recent.filter(
        ({ spec }) => parseCertificateRequest(spec?.request ?? "")?.commonName === NODE_USER_PREFIX + node,
      );
      const last = own.at(-1);
      if (!withCsr || own.some((csr) => stateOf(csr) === "issued")) return pass();
      if (last) return outcomeOf([`the client CSR ${nameOf(last)} of ${node} is ${stateOf(last)}, and not issued`]);
      return absence(`${node} has made no client CSR since the restore`, doubtsOfAbsence(after, "csrs"));
    });
    return worstOf([...outcomes, outcomeOf([], gapsIn(after, "csrs"))]);
  },
};
