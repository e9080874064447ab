import type { Facts } from "../engine/facts.js";
import { profileNamed, PROFILES } from "../engine/profile.js";
import type { Distribution } from "./distribution.js";
import { kops } from "./kops/index.js";
import { kubeadm } from "./kubeadm/index.js";
import { openshift } from "./openshift/index.js";
import type { RestoreProcedure, Situation } from "./restore-procedure.js";

const DISTRIBUTIONS: Distribution[] = [openshift, kops, kubeadm];
PROFILES.push(...DISTRIBUTIONS);

export const distributionNamed = (name: string | undefined): Distribution => profileNamed(name) as Distribution;

export const findProcedure = ({ distribution }: Facts): RestoreProcedure | undefined =>
  distribution === undefined ? undefined : distributionNamed(distribution).restore;

/** For a cluster that passed the preflight of a quorum restore. */
export const procedureOf = ({ facts }: { facts: Facts }): RestoreProcedure =>
  distributionNamed(facts.distribution).restore as RestoreProcedure;

export const hostFolderOf = (situation: Situation): string => procedureOf(situation).hostFolder(situation.runId);
