// The lab's reference cloud controller manager.
import { CLOUD_CONTROLLER } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import { ControlLoop } from "../shared/control-loop.js";
import { inClusterApi } from "../shared/in-cluster.js";
import { callJson } from "../shared/json-http.js";
import { klog } from "../shared/klog.js";
import { CLOUD_PORT, GATEWAY } from "../shared/spec.js";
import { becomeLeader } from "./leadership.js";
import { ServiceController, type CloudCall } from "./services.js";
import { VmCache } from "./vm-cache.js";

const log = klog("main.ts");
const api = inClusterApi();
const cloud: CloudCall = (route, input = {}) => callJson({ host: GATEWAY, port: CLOUD_PORT }, route, input, 5000);
const vms = new VmCache(() => cloud("vms"), !process.argv.includes("--trust-vm-cache"), log.info);
const services = new ServiceController(api, cloud, vms);

log.info("attempting to acquire leader lease");
void becomeLeader(api, CLOUD_CONTROLLER.namespace, CLOUD_CONTROLLER.lease).then(() => {
  log.info("successfully acquired lease");
  new ControlLoop("services", 1000, () => services.reconcile()).wakeOn(api, paths.allServices, paths.nodes).start();
});
