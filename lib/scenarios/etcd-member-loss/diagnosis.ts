import { DIAGNOSES } from "../../checks/recogniser.js";
import { judgeMemberLoss } from "./checks.js";
import { staleMember } from "./stale-member.js";

DIAGNOSES.set("etcd-member-loss", {
  judge: (after) => after.drill?.memberLoss && judgeMemberLoss(after),
  recogniser: staleMember,
});
