import type { GeneralPlan } from "./run-record.js";

/** Everything that one run chooses, as plain data. Each scenario adds a field for each of its options. */
export interface Plan extends GeneralPlan {}

/** What a restore does to etcd's revision and data, whichever script did it. */
export const RESTORE_EFFECTS = ["unbumped", "bumped", "quorum"] as const;
export type RestoreEffect = (typeof RESTORE_EFFECTS)[number];
