import type { Facts } from "../facts.js";
import type { Distribution } from "./distribution.js";
import { kubeadm } from "./kubeadm/index.js";
import { openshift } from "./openshift/index.js";
import type { DistributionName } from "./profile.js";

/** The distributions that have a quorum restore. */
const DISTRIBUTIONS: Partial<Record<DistributionName, Distribution>> = { openshift, kubeadm };

export const findDistribution = ({ distribution }: Facts): Distribution | undefined =>
  distribution && DISTRIBUTIONS[distribution];

/** For a cluster that passed preflight. The first journals name no distribution, and were all of OpenShift. */
export const distributionOf = ({ facts }: { facts: Facts }): Distribution => findDistribution(facts) ?? openshift;
