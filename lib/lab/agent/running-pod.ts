import { join } from "node:path";
import type { Container as ContainerObject, Pod } from "../../objects/types.js";
import { POD_LOGS } from "../shared/spec.js";
import { Container, type ContainerSpec } from "./container.js";

type Launch = Omit<ContainerSpec, "name" | "image" | "logFolder">;

/** The containers of one pod on this host. */
export class RunningPod {
  readonly containers: Container[];
  private stopped: Promise<unknown> | undefined;

  constructor(
    readonly pod: Pod,
    launch: (container: ContainerObject) => Launch,
  ) {
    const { namespace, name, uid } = pod.metadata;
    this.containers = (pod.spec?.containers ?? []).map((container) => {
      const { env, ...rest } = launch(container);
      return new Container({
        ...rest,
        name: container.name,
        image: container.image ?? "",
        env: { ...env, ...Object.fromEntries((container.env ?? []).map(({ name, value }) => [name, value ?? ""])) },
        logFolder: join(POD_LOGS, `${namespace}_${name}_${uid}`, container.name),
      });
    });
  }

  get stopping(): boolean {
    return this.stopped !== undefined;
  }

  status(address: string): object {
    const status = this.containers.every((container) => container.running) ? "True" : "False";
    return {
      phase: "Running",
      hostIP: address,
      podIP: address,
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
