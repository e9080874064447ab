// The objects of leader election: a Lease or, in older controllers, an annotated ConfigMap or Endpoints.
import type { KubeObject, Lease } from "../objects/types.js";
import type { Request } from "./proxy/request.js";
import { subjectOf } from "./store.js";

const LEADER = "control-plane.alpha.kubernetes.io/leader";

export const isLock = ({ kind, metadata }: KubeObject): boolean =>
  kind === "Lease" || metadata.annotations?.[LEADER] !== undefined;

/** A write that only renews a lock or records an Event. */
export const isRoutine = ({ change, resource }: Request): boolean =>
  /^(leases|events)\b/.test(resource) || (change !== undefined && isLock(subjectOf(change)));

/** As a leader leaves it that steps down. Undefined for any other object. */
export function releasedLock(object: KubeObject | undefined): KubeObject | undefined {
  if (!object || !isLock(object)) return undefined;
  const { spec, metadata } = structuredClone(object as Lease);
  const record = metadata.annotations?.[LEADER];
  if (record && metadata.annotations)
    metadata.annotations[LEADER] = record.replace(/("holderIdentity":)"[^"]*"/, '$1""');
  return { ...object, metadata, ...(spec?.holderIdentity && { spec: { ...spec, holderIdentity: "" } }) };
}
