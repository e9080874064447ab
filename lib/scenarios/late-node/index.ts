import "./diagnosis.js";

export { awaitBalancers, Balancer } from "./balancers.js";
export { judgeLateNode } from "./checks.js";
export { requireSameLeader, requireUnexpiredCache, restartCloudController } from "./cloud-controller.js";
export { lateNode } from "./needs.js";
export { addWorker } from "./workers.js";
