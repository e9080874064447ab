// The verdict on what a restored cluster did with the drill's probes. It needs no audit log.
import { outcomeOf, unknown, type Check } from "../../../checks/check.js";
import type { FindingPart } from "../../../checks/findings.js";
import { recorded } from "../../../checks/judgement.js";
import type { Snapshot } from "../../../snapshot/snapshot.js";
import type { Advice } from "../../../support/advice.js";
import { commandLine, quote } from "../../../support/shell.js";
import type { Probe } from "../record.js";

export const nameOfComponent = ({ component, node }: Probe): string =>
  `${component === "kubelet" ? "the kubelet" : component} on ${node}`;

const probesIn = ({ drill }: Snapshot): Probe[] | undefined => drill?.behaviour?.probes;

function describeFailure(probe: Probe): string {
  const { kind, round, name, revision } = probe;
  const who = nameOfComponent(probe);
  if (round === "removed") return `${who} still runs pod ${name}, which the restore removed`;
  const omitted = {
    pod: "did not start pod",
    service: "does not route to Service",
    deployment: "did not act on Deployment",
  };
  return `${who} ${omitted[kind]} ${name}, made at revision ${revision}`;
}

function probeCheck(id: string, promise: string, concerns: (probe: Probe) => boolean): Check<Snapshot> {
  return {
    id,
    promise,
    judge(snapshot) {
      const probes = probesIn(snapshot)?.filter(concerns) ?? [];
      if (probes.length === 0 || probes.some(({ actedOn }) => actedOn === undefined)) {
        return unknown("the drill did not get as far as trying this");
      }
      return outcomeOf(probes.filter(({ actedOn }) => !actedOn).map(describeFailure));
    },
  };
}

const CHECKS = [
  probeCheck(
    "pods-start",
    "a new pod starts on every node",
    ({ kind, round }) => kind === "pod" && round !== "removed",
  ),
  probeCheck("deployment-scheduled", "a new Deployment is scheduled", ({ kind }) => kind === "deployment"),
  probeCheck("service-answers", "a new Service answers from every node", ({ kind }) => kind === "service"),
];
const removedPodsStopped = probeCheck(
  "removed-pods-stopped",
  "a pod that the restore removed has stopped",
  ({ round }) => round === "removed",
);

/** None for a suite that sent no probes. A quorum restore keeps the data, and so removes no pod. */
export function behaviourChecks({ drill }: Snapshot): Check<Snapshot>[] {
  if (!drill?.behaviour) return [];
  return drill.restore?.effect === "quorum" ? CHECKS : [...CHECKS, removedPodsStopped];
}

/** A component that skipped a probe, yet acted on a later one, has an open watch that began above the first. */
export function staleComponentParts(snapshot: Snapshot): FindingPart[] {
  if (snapshot.drill?.restore?.effect !== "unbumped") return [];
  const probes = probesIn(snapshot) ?? [];
  const laterThan = ({ kind, node }: Probe): Probe | undefined =>
    probes.find((one) => one.round === "later" && one.kind === kind && (kind === "deployment" || one.node === node));
  const stale = probes.filter((probe) => probe.actedOn === false && laterThan(probe)?.actedOn);
  const advice: Advice = {
    inference:
      "A restore moved etcd's revision backwards. These components kept running and resumed their watches from the " +
      "old, higher revision, so they see later changes but missed the ones in between. Restart them now. " +
      "In future, restart them right after a restore, or bump the revision.",
    remedy: () => [...new Set(stale.map(restartCommand))].join(" && "),
  };
  return stale.map((probe) => {
    const later = laterThan(probe);
    return {
      cause: "revision-rewound",
      subjects: [`${probe.component.replace(/^the /, "").replaceAll(" ", "-")}/${probe.node}`],
      evidence: [
        recorded(describeFailure(probe)),
        recorded(`${nameOfComponent(probe)} did act on ${later?.name}, made at revision ${later?.revision}`),
      ],
      advice,
    };
  });
}

function restartCommand({ component, address }: Probe): string {
  const onHost =
    component === "kubelet"
      ? "sudo systemctl restart kubelet"
      : `sudo crictl stop $(sudo crictl ps -q --name ${quote(`^${component}$`)})`;
  return commandLine(["ssh", "--", address, onHost]);
}
