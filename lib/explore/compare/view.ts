// The state after a step, in a form that two runs can share.
import type { KubeObject, Workload } from "../../objects/types.js";
import { groupBy } from "../../support/group-by.js";
import { changesThrough, objectsAfter, type Recording } from "../recording.js";
import { subjectOf } from "../store.js";
import type { Fields } from "./fields.js";
import type { Naming } from "./naming.js";
import type { Scope } from "./scope.js";

/** The objects that share an alias. With several, a field lists the values of all. */
export interface Group {
  count: number;
  fields: Fields;
}

export type View = ReadonlyMap<string, Group>;

export interface Lens {
  scope: Scope;
  naming: Naming;
}

const UID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;
const NAME = /[a-z\d][a-z\d-]*/g;

/** Of the objects under these keys. Step -1 is the lab as it was installed. */
export function viewOf(recording: Recording, step: number, keys: Iterable<string>, { scope, naming }: Lens): View {
  const objects = step < 0 ? recording.installed : objectsAfter(recording, step);
  const earlier = step < 0 ? [] : changesThrough(recording, step).map(subjectOf);
  const steady = steadying([...objects.values()], earlier, naming);
  const compared = [...keys]
    .flatMap((key) => objects.get(key) ?? [])
    .filter((one) => scope.compares(one) && !isOldRollout(one));
  const groups = [...groupBy(compared, (object) => naming.aliasOf(object))].map(([alias, members]): [string, Group] => {
    const entries = members.flatMap((object) => [...scope.fields(object)].map((entry) => entry.map(steady)));
    const byPath = [...groupBy(entries, ([path]) => path ?? "")];
    const fields = new Map(
      byPath.map(([path, all]) => [
        path,
        all
          .map(([, value]) => value)
          .sort()
          .join(", "),
      ]),
    );
    return [alias, { count: members.length, fields }];
  });
  return new Map(groups);
}

/** Replaces each UID and each varying name in a text with words that say which object it means. */
function steadying(present: KubeObject[], earlier: KubeObject[], naming: Naming): (text: string) => string {
  const byUid = new Map([...earlier, ...present].map((object) => [object.metadata.uid, object]));
  const byName = new Map([...earlier, ...present].map((object) => [object.metadata.name, object]));
  const alive = new Set(present);
  const ofUid = (uid: string): string => {
    const object = byUid.get(uid);
    return object ? `(UID of ${alive.has(object) ? "" : "a deleted "}${naming.aliasOf(object)})` : uid;
  };
  const ofName = (name: string): string => {
    const object = byName.get(name);
    return object ? naming.aliasOf(object).replace(/.*[ /]/, "") : name;
  };
  return (text) => text.replace(UID, ofUid).replace(NAME, ofName);
}

/** A Deployment keeps an empty ReplicaSet for each template that it has seen. */
function isOldRollout(object: KubeObject): boolean {
  const { kind, metadata, spec, status } = object as Workload;
  const isOfDeployment = kind === "ReplicaSet" && metadata.ownerReferences?.[0]?.kind === "Deployment";
  return isOfDeployment && spec?.replicas === 0 && !status?.replicas;
}
