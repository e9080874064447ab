// Why a Node is of no use, where the Nodes alone show it.

import { addressesOf, isDeleting, nameOf } from "../objects/read.js";
import type { Node } from "../objects/types.js";
import { SYSTEM_PODS } from "../snapshot/kinds.js";
import type { Snapshot, Stored } from "../snapshot/snapshot.js";
import { formatDuration } from "../support/duration.js";
import { ageMs, createdMs, evidenceOf, joinMs, oncePerSnapshot, rfc3339, SECOND_MS, subjectOf } from "./facts.js";
import { citeSilence, isSilent, lastHeardMs, silentNodes } from "./heartbeat.js";
import { crashOf, operatorWords, podsNamed } from "./own-words.js";
import type { Recogniser, Sighting } from "./recogniser.js";
import type { Citation } from "./types.js";

const UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized";

export const isUninitialized = (node: Node): boolean =>
  node.spec?.taints?.some(({ key }) => key === UNINITIALIZED) ?? false;

export function citeUninitialized(node: Stored<Node>, snapshot: Snapshot): Citation[] {
  const lacks = node.spec?.providerID ? "" : ", and no providerID";
  return [
    evidenceOf(node, `Node ${nameOf(node)} has the taint ${UNINITIALIZED}${lacks}`),
    ...podsNamed(SYSTEM_PODS.cloudController, snapshot).flatMap((pod) => crashOf(pod)),
    ...operatorWords("cloud-controller-manager", snapshot),
  ];
}

const uninitialized: Recogniser = {
  cause: "node-uninitialized",
  id: "nodes-initialized",
  promise: "the cloud controller initializes every Node",
  sightings: (snapshot) =>
    (snapshot.nodes ?? [])
      .filter((node) => isUninitialized(node) && !isDeleting(node))
      .map((node): Sighting => {
        const saw = `Node ${nameOf(node)} is not initialized after ${formatDuration(Math.max(0, ageMs(node, snapshot)))}`;
        if (ageMs(node, snapshot) <= joinMs(snapshot)) return { is: "unknown", saw };
        return {
          is: "ongoing",
          saw,
          subjects: [subjectOf("nodes", node)],
          evidence: citeUninitialized(node, snapshot),
        };
      }),
};

/** A cloud gives a dead host's address to the next, so an address decides only where nothing better is known. */
function isSameHost(one: Node, other: Node): boolean {
  for (const idOf of [(node: Node) => node.spec?.providerID, (node: Node) => node.status?.nodeInfo?.systemUUID]) {
    if (idOf(one) && idOf(other)) return idOf(one) === idOf(other);
  }
  return addressesOf(one, "InternalIP").some(
    (ip) => !ip.includes("*") && !ip.includes("xxx") && addressesOf(other, "InternalIP").includes(ip),
  );
}

/** By a Node's name, the silent Node that the same host had before. */
export const formerNodes = oncePerSnapshot((snapshot) => {
  const pairs = silentNodes(snapshot).flatMap((old) => {
    const heardMs = lastHeardMs(old, snapshot) ?? Infinity;
    const renamed = snapshot.nodes?.find(
      (node) => node !== old && createdMs(node) + SECOND_MS > heardMs && isSameHost(old, node),
    );
    return renamed ? [[nameOf(renamed), old] as const] : [];
  });
  return new Map(pairs);
});

const renamed: Recogniser = {
  cause: "wrong-hostname",
  id: "host-names-kept",
  promise: "no host has registered under a second name",
  sightings: (snapshot) =>
    [...formerNodes(snapshot)].map(([name, old]) => {
      const saw = `the host of Node ${nameOf(old)} has registered again as ${name}`;
      const evidence = [evidenceOf(old, saw), citeSilence(old, snapshot)];
      return { is: "ongoing", saw, subjects: [subjectOf("nodes", old), `node/${name}`], evidence };
    }),
};

const expiredOnDisk: Recogniser = {
  cause: "certificates-expired",
  id: "kubelet-certificates-valid",
  promise: "no kubelet is silent because its client certificate has expired",
  sightings: (snapshot) =>
    (snapshot.kubeletCertificates ?? []).map(({ node: name, notAfterMs, file }): Sighting => {
      const node = snapshot.nodes?.find((one) => nameOf(one) === name);
      if (notAfterMs > snapshot.capturedAtMs || (node && !isSilent(node, snapshot))) return { is: "harmless" };
      const saw = `the client certificate of the kubelet on ${name} expired at ${rfc3339(notAfterMs)}`;
      const evidence = [{ file, line: 1, text: saw }, ...(node ? [citeSilence(node, snapshot)] : [])];
      return { is: "ongoing", saw, subjects: [`node/${name}`], evidence };
    }),
};

export const NODE_RECOGNISERS = [expiredOnDisk, renamed, uninitialized];
