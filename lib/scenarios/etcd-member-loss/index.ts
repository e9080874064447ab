import "./diagnosis.js";
import { LIFECYCLES } from "../../engine/lifecycle.js";
import { memberLifecycle } from "./recovery.js";

export { judgeMemberLoss } from "./checks.js";
export { etcdMemberLoss } from "./needs.js";
export { awaitOwnApiServer, awaitRejoin, bringMemberBack, holdsKey, loseVolume, writeEarlierData } from "./steps.js";

LIFECYCLES.push(memberLifecycle);
