import type { Api } from "../shared/api.js";
import type { LabSpec } from "../shared/spec.js";
import type { Cloud } from "./cloud.js";
import type { Flavor } from "./flavors.js";
import type { Pki } from "./pki.js";

/** What the supervisor's controllers share. */
export interface World {
  spec: LabSpec;
  clusterName: string;
  flavor: Flavor;
  pki: Pki;
  cloud: Cloud;
  /** As the administrator, through the load balancer. */
  api: Api;
}
