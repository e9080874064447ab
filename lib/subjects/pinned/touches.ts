// Whether what `--touch` names reaches the watches of the pinned pods.
import { resourceOf } from "../../checks/pod-fates.js";
import { covers, scopeOf } from "../../checks/selectors.js";
import { outageOf, touchedIn } from "../../cluster/outage.js";
import { isTouchKind } from "../../cluster/outage-plan.js";
import { inTime, waitOn, type Cluster } from "../../engine/cluster.js";
import type { ObjectRef } from "../../engine/resources.js";
import { fullNameOf } from "../../objects/discovery.js";
import type { Stream } from "../../snapshot/snapshot.js";
import { NoVerdictError } from "../../support/errors.js";
import { notYet } from "../../support/wait.js";
import type { OpenWatches } from "./watches.js";

export interface Watcher {
  title: string;
  watches: OpenWatches;
}

/** Of the kinds that the drill itself writes after the restore. */
export const FULL_NAMES = {
  machines: "machines.machine.openshift.io",
  nodes: "nodes",
  csrs: "certificatesigningrequests.certificates.k8s.io",
};

export const touchedKindsOf = ({ journal }: Cluster): string[] =>
  touchedIn(outageOf(journal))
    .filter(isTouchKind)
    .map((kind) => FULL_NAMES[kind]);

const touchesOf = ({ journal }: Cluster): ObjectRef[] => outageOf(journal).touches ?? [];

/** The full names of everything that is touched. */
export const touchedResourcesOf = (cluster: Cluster): string[] => [
  ...new Set([...touchedKindsOf(cluster), ...touchesOf(cluster).map(({ resource }) => fullNameOf(resource))]),
];

/** The words of `--touch` without those that reached no pinned pod, and the resources that `auto` chose. */
export function touchedWords(cluster: Cluster, unwatched: ObjectRef[]): string[] {
  const words = touchedIn(outageOf(cluster.journal)).filter((word) => !unwatched.some((touch) => touch.word === word));
  const chosen = touchesOf(cluster).flatMap(({ word, resource }) => (word ? [] : fullNameOf(resource)));
  return [...words, ...new Set(chosen)];
}

export function sees(stream: Stream, { resource, word, fieldSelector: foundBy, ...metadata }: ObjectRef): boolean {
  // Only the object's metadata is known here. Of its other fields, the user who named it is believed.
  const ofMetadata = stream.fieldSelector?.match(/\bmetadata\.[^,]*/g)?.join();
  const fieldSelector = word || foundBy === stream.fieldSelector ? ofMetadata : stream.fieldSelector;
  return fullNameOf(resource) === resourceOf(stream) && covers({ ...stream, fieldSelector }, { metadata });
}

export function seesATouch(stream: Stream, cluster: Cluster): boolean {
  // `auto` takes no chance on a selector: it finds an object that the selector takes.
  const isInDoubt =
    outageOf(cluster.journal).plan.touch.includes("auto") && (stream.labelSelector ?? stream.fieldSelector);
  if (!isInDoubt && touchedKindsOf(cluster).includes(resourceOf(stream))) return true;
  return touchesOf(cluster).some((touch) => sees(stream, touch));
}

/** Waits until some pod watches each object that `--touch` names. Returns those that none came to watch. */
export async function awaitWatchersOfTouches(cluster: Cluster, watchers: Watcher[]): Promise<ObjectRef[]> {
  const { plan } = outageOf(cluster.journal);
  const unseen = (): ObjectRef[] =>
    touchesOf(cluster).filter(
      (touch) => !watchers.some(({ watches }) => watches.streams.some((one) => sees(one, touch))),
    );
  const waiting = waitOn(cluster, "a watch of all that --touch names", cluster.deadlines.place, async () => {
    const [idle] = watchers.filter((watcher) => !plan.touch.includes("auto") && !isReached(cluster, watcher));
    const missing = unseen().map(({ resource }) => fullNameOf(resource));
    if (!idle && missing.length === 0) return undefined;
    await Promise.all(watchers.map(({ watches }) => watches.read()));
    return notYet(
      idle ? `${idle.title} watches nothing that is touched yet` : `nothing watches ${missing.join(", ")} yet`,
    );
  });
  return (await inTime(cluster, waiting)) ? [] : unseen();
}

const isReached = (cluster: Cluster, { watches }: Watcher): boolean =>
  outageOf(cluster.journal).plan.touch.length === 0 || watches.streams.some((stream) => seesATouch(stream, cluster));

/** `obstacles` are what kept `--touch auto` from touching more. */
export function requireReached(cluster: Cluster, watcher: Watcher, obstacles: string[]): void {
  if (cluster.dryRun || isReached(cluster, watcher)) return;
  const { title, watches } = watcher;
  const touched = touchedResourcesOf(cluster);
  if (obstacles.length > 0) {
    throw new NoVerdictError(
      `the drill would test nothing in ${title}: ${obstacles.join("; ")}`,
      "Nothing was killed. Create an object that it watches. On a fresh lab, add one to --lab-apply.",
    );
  }
  const narrow = watches.streams.find((stream) => touched.includes(resourceOf(stream)));
  if (narrow) {
    throw new NoVerdictError(
      `${title} watches only some ${resourceOf(narrow)} (${scopeOf(narrow)}), and not the one that would be touched`,
      `Nothing was killed. Use --touch auto, or name one of those: --touch ${resourceOf(narrow)}/<namespace>/<name>.`,
    );
  }
  throw new NoVerdictError(
    `${title} does not watch ${touched.join(" or ")}, so the drill would test nothing`,
    `Nothing was killed. Use --touch auto, or give --touch one that it watches: ${[...new Set(watches.streams.map(resourceOf))].join(", ")}.`,
  );
}
