import { join } from "node:path";
import type { Container as ContainerObject, Pod } from "../../objects/types.js";
import { POD_LOGS } from "../shared/spec.js";
import { Container, type ContainerSpec } from "./container.js";
import type { PodAddresses } from "./pod-sources.js";

type Launch = Omit<ContainerSpec, "name" | "image" | "podUid" | "logFolder">;

/** The containers of one pod on this host. */
export class RunningPod {
  readonly containers: Container[];
  private stopped: Promise<unknown> | undefined;

  constructor(
    readonly pod: Pod,
    private readonly addresses: PodAddresses,
    launch: (container: ContainerObject) => Launch,
  ) {
    const { namespace, name, uid } = pod.metadata;
    this.containers = (pod.spec?.containers ?? []).map((container) => {
      return new Container({
        ...launch(container),
        name: container.name,
        image: container.image ?? "",
        podUid: uid ?? "",
        logFolder: join(POD_LOGS, `${namespace}_${name}_${uid}`, container.name),
      });
    });
  }

  get stopping(): boolean {
    return this.stopped !== undefined;
  }

  status(): object {
    const status = this.containers.every((container) => container.running) ? "True" : "False";
    return {
      phase: "Running",
      reason: null,
      message: null,
      ...this.addresses,
      podIPs: [{ ip: this.addresses.podIP }],
      conditions: [
        { type: "Initialized", status: "True" },
        { type: "Ready", status },
        { type: "ContainersReady", status },
        { type: "PodScheduled", status: "True" },
      ],
      containerStatuses: this.containers.map((container) => container.status),
    };
  }

  async stop(): Promise<void> {
    const graceSeconds = this.pod.spec?.terminationGracePeriodSeconds ?? 30;
    await (this.stopped ??= Promise.all(this.containers.map((container) => container.stop(graceSeconds))));
  }
}
