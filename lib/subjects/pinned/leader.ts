// Leader election among a workload's pods, which shows in Leases that are held in a pod's name.
import type { Kube } from "../../access/kube.js";
import { SECOND_MS } from "../../checks/facts.js";
import { paths } from "../../objects/paths.js";
import { nameOf } from "../../objects/read.js";
import type { Lease, Pod } from "../../objects/types.js";
import { startedAtOf } from "./pods.js";

const keyOf = ({ metadata }: Lease): string => `${metadata.namespace}/${metadata.name}`;

/** Such as `web-1_<uuid>`, and not `web-10`. */
const mentions = (text: string | undefined, pod: string): boolean =>
  new RegExp(`(^|[^a-z0-9-])${pod.replaceAll(".", "\\.")}($|[^a-z0-9])`).test(text ?? "");

export class Election {
  /** The longest that a new leader has to wait for the old one's Lease. */
  takeoverMs = 0;
  private readonly leases = new Set<string>();
  private readonly candidates = new Set<string>();

  constructor(private readonly kube: Kube) {}

  /** Those of `pods` that have renewed a Lease since they started and since `sinceMs`, and the Leases that none has. */
  async look(pods: Pod[], sinceMs = 0): Promise<{ leaders: Pod[]; vacant: string[] }> {
    for (const pod of pods) this.candidates.add(nameOf(pod));
    const { items } = await this.kube.list<Lease>(paths.allLeases, {
      fieldSelector: "metadata.namespace!=kube-node-lease",
    });
    for (const lease of items) {
      // One that is named after its holder is a heartbeat, and no other pod will ever take it.
      const isElected = (pod: string): boolean =>
        mentions(lease.spec?.holderIdentity, pod) && !nameOf(lease).includes(pod);
      if (![...this.candidates].some(isElected)) continue;
      this.leases.add(keyOf(lease));
      this.takeoverMs = Math.max(this.takeoverMs, (lease.spec?.leaseDurationSeconds ?? 0) * SECOND_MS);
    }
    // A restarted process, or a StatefulSet's new pod, has the old one's name.
    const holds = (pod: Pod, { spec }: Lease): boolean =>
      mentions(spec?.holderIdentity, nameOf(pod)) &&
      Date.parse(spec?.renewTime ?? "") > Math.max(sinceMs, Date.parse(startedAtOf(pod) ?? "") + SECOND_MS);
    const own = items.filter((lease) => this.leases.has(keyOf(lease)));
    const held = own.filter((lease) => pods.some((pod) => holds(pod, lease))).map(keyOf);
    return {
      leaders: pods.filter((pod) => own.some((lease) => holds(pod, lease))),
      vacant: [...this.leases].filter((key) => !held.includes(key)),
    };
  }
}
