// What of an object may be written down. Credentials can stand in an environment, arguments, annotations, a provider
// spec or an operator's configuration, in any form, so a field is left out unless it is named here or in `KINDS`.

import type { KubeObject } from "../objects/types.js";
import { conditions, kindNameOf, KINDS, METADATA } from "./kinds.js";
import { combine, prune, type Shape } from "./shape.js";

const containers = [{ name: "string", image: "string" }] as const;
const replicas = { replicas: "number", readyReplicas: "number", availableReplicas: "number" } as const;

/** Beside what the checks read: what omc and camgi need to list an object and to find its logs. */
const FOR_OTHER_READERS: Record<string, Shape> = {
  pods: {
    spec: { containers, initContainers: containers },
    status: { reason: "string", podIP: "string" },
  },
  nodes: {
    status: {
      nodeInfo: {
        kubeletVersion: "string",
        osImage: "string",
        kernelVersion: "string",
        containerRuntimeVersion: "string",
      },
    },
  },
  namespaces: { status: { phase: "string" } },
  events: { count: "number", firstTimestamp: "string", source: { component: "string" } },
  machinesets: { spec: { replicas: "number" }, status: replicas },
  controlplanemachinesets: { spec: { replicas: "number", state: "string" }, status: { ...replicas, conditions } },
  etcds: {
    status: {
      conditions,
      latestAvailableRevision: "number",
      nodeStatuses: [{ nodeName: "string", currentRevision: "number", targetRevision: "number" }],
    },
  },
  clusteroperators: { status: { versions: [{ name: "string", version: "string" }] } },
  clusterversions: {
    spec: { clusterID: "string" },
    status: {
      conditions,
      history: [{ state: "string", version: "string", startedTime: "string", completionTime: "string" }],
    },
  },
  infrastructures: { status: { apiServerURL: "string" } },
  customresourcedefinitions: {
    spec: {
      group: "string",
      scope: "string",
      names: { kind: "string", listKind: "string", plural: "string", singular: "string", shortNames: ["string"] },
      versions: [
        {
          name: "string",
          served: "boolean",
          storage: "boolean",
          additionalPrinterColumns: [{ name: "string", type: "string", jsonPath: "string", priority: "number" }],
        },
      ],
    },
  },
};

export function keptFieldsOf({ group, plural }: { group: string; plural: string }, object: KubeObject): object {
  const kindName = kindNameOf(group, plural);
  const read = {
    apiVersion: "string",
    kind: "string",
    metadata: METADATA,
    ...(kindName && KINDS[kindName].fields),
  } as const;
  return prune(object, combine(read, FOR_OTHER_READERS[plural] ?? {})) as object;
}

/** For what has to be kept and may quote a URL, such as a condition's message. A user's name can hold an `@` too. */
export const withoutUrlPasswords = (text: string): string =>
  text.replace(/(\w:\/\/)[^\s/:"]*:[^\s/"]*@/g, "$1redacted@");
