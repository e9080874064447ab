import type { Kube } from "../access/kube.js";
import { KubeError } from "../access/kube-errors.js";
import { at, paths } from "../objects/paths.js";
import type { KubeObject, Node } from "../objects/types.js";
import { seconds } from "../support/duration.js";
import { readClockOffset } from "./clock.js";
import type { Facts } from "./facts.js";
import { PROFILES } from "./profile.js";

const FIRST_CONTACT_MS = seconds(3);
/** While etcd elects a leader no API server is ready, and a balancer that has none takes a connection and cuts it. */
const ELECTION_MS = seconds(20);
const CUT = ["ECONNRESET", "EPIPE"];

export async function readClusterUid(kube: Kube): Promise<string> {
  return (await kube.get<KubeObject>(at(paths.namespaces, "kube-system")))?.metadata.uid ?? "";
}

/** A server that is not there is reported within seconds. One that says it is unwell gets the usual patience. */
async function makeFirstContact(kube: Kube): Promise<string> {
  const requestTimeoutMs = Math.min(kube.options.requestTimeoutMs, seconds(10));
  const ask = (retryForMs: number): Promise<string> => readClusterUid(kube.with({ retryForMs, requestTimeoutMs }));
  return ask(0)
    .catch((error: unknown) => {
      // Counted from the failure: a balancer holds a call to an API server that waits for etcd, and only then cuts it.
      if (error instanceof KubeError && (error.status !== undefined || error.reason !== "Timeout"))
        return ask(CUT.includes(error.reason ?? "") ? ELECTION_MS : FIRST_CONTACT_MS);
      throw error;
    })
    .catch((error: unknown) => {
      if (error instanceof KubeError && (error.status ?? 0) >= 429) return readClusterUid(kube);
      throw error;
    });
}

export async function readFacts(kube: Kube): Promise<Facts> {
  const uid = await makeFirstContact(kube);
  const [own, server, clockOffsetMs] = await Promise.all([
    detectDistribution(kube),
    kube.get<{ gitVersion?: string }>("/version"),
    readClockOffset(kube),
  ]);
  return {
    name: kube.target.clusterName,
    uid,
    server: kube.target.server,
    kubeconfigCluster: kube.target.clusterName,
    version: server?.gitVersion,
    kubernetesVersion: server?.gitVersion,
    clockOffsetMs,
    ...own,
    platform: own.platform ?? (await readPlatform(kube)),
  };
}

async function detectDistribution(kube: Kube): Promise<Partial<Facts>> {
  for (const profile of PROFILES) {
    const facts = await profile.detect(kube);
    if (facts) return { ...facts, distribution: profile.name };
  }
  return {};
}

async function readPlatform(kube: Kube): Promise<string> {
  const nodes = await kube.get<{ items: Node[] }>(paths.nodes, { limit: "1" });
  const provider = /^\w+(?=:)/.exec(nodes?.items[0]?.spec?.providerID ?? "")?.[0] ?? "";
  return provider === "gce" ? "gcp" : provider;
}
