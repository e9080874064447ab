import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { at, paths } from "../../objects/paths.js";
import type { Pod } from "../../objects/types.js";
import type { Api } from "../shared/api.js";
import { SERVICE_ADDRESS, WORKLOAD_ANNOTATION, type HostConfig } from "../shared/spec.js";
import type { Container } from "./container.js";
import { hostnameOf } from "./environment.js";
import { CAPACITY } from "./heartbeat.js";
import { Latch } from "./latch.js";
import { needsNetwork, processesOf, volumesOf } from "./launch.js";
import { PodNetwork } from "./pod-network.js";
import { PodSources } from "./pod-sources.js";
import { RunningPod } from "./running-pod.js";

interface Place {
  pod: Pod;
  network: PodNetwork | undefined;
  isPinned: boolean;
}

/** Where a container can write outside its volumes. On a real node that is lost when the container ends. */
const SCRATCH_FOLDERS = ["/tmp", "/var/tmp"];

/** The pods of `--lab-apply`. Their objects stay as they are, so that no restart shows as a change to the cluster. */
export class ExploredPods {
  exits: number[] = [];
  private places: Place[] = [];
  private running = new Map<Place, RunningPod>();
  private readonly mayRun = new Latch();

  constructor(
    private readonly api: Api,
    private readonly host: HostConfig,
  ) {}

  isPinnedAddress(address: string | undefined): boolean {
    // A pod on the host's network comes from the address that it calls.
    return this.places.some(({ isPinned, network }) => isPinned && address === (network?.address ?? SERVICE_ADDRESS));
  }

  async start(): Promise<void> {
    for (const place of this.places) if (!this.running.has(place)) this.running.set(place, await this.run(place));
    this.mayRun.open();
  }

  async kill(): Promise<void> {
    this.mayRun.close();
    await Promise.all(this.pinnedContainers.map((container) => container.kill()));
    emptyScratch();
  }

  async remove(): Promise<void> {
    await this.kill();
    for (const { pod, containers } of this.running.values()) {
      await Promise.all(containers.map((container) => container.stop(0)));
      const logs = containers.map(({ spec }) => dirname(spec.logFolder));
      for (const folder of [volumesOf(pod), ...logs]) rmSync(folder, { recursive: true, force: true });
    }
    emptyScratch();
    this.running.clear();
    this.exits = [];
  }

  /** Each line begins with its time. */
  log(): string[] {
    const files = this.pinnedContainers.flatMap(({ spec: { logFolder } }) =>
      readdirSync(logFolder).map((file) => join(logFolder, file)),
    );
    const timeOf = (line: string): string => line.slice(0, line.indexOf(" "));
    return files
      .flatMap((file) => readFileSync(file, "utf8").split("\n").filter(Boolean))
      .sort((a, b) => timeOf(a).localeCompare(timeOf(b)));
  }

  private get pinnedContainers(): Container[] {
    return [...this.running].flatMap(([{ isPinned }, { containers }]) => (isPinned ? containers : []));
  }

  /** Gives each pod its address, which it keeps for as long as the lab lives. */
  async place(): Promise<void> {
    const pins = this.host.explored?.pins ?? [];
    for (const pod of await this.api.list<Pod>(paths.allPods)) {
      const { name, namespace = "", annotations } = pod.metadata;
      const workload = annotations?.[WORKLOAD_ANNOTATION];
      if (!workload) continue;
      const network = needsNetwork(this.host, pod)
        ? await PodNetwork.create(this.host.address, this.places.length, hostnameOf(pod))
        : undefined;
      const status = network && { podIP: network.address, podIPs: [{ ip: network.address }] };
      if (status) await this.api.patch(at(paths.pods(namespace), name, "status"), { status });
      this.places.push({ pod, network, isPinned: pins.includes(`${namespace}/${workload}`) });
    }
  }

  private async run({ pod, network, isPinned }: Place): Promise<RunningPod> {
    const addresses = { hostIP: this.host.address, podIP: network?.address ?? this.host.address };
    const processOf = await processesOf(this.host, new PodSources(this.api, pod, addresses, CAPACITY), network);
    return new RunningPod(pod, addresses, (container) => ({
      ...processOf(container),
      precondition: () => this.mayRun.whenOpen(),
      onChange: () => undefined,
      onExit: (exitCode) => {
        if (!isPinned) return;
        this.exits.push(exitCode);
        emptyScratch();
      },
    }));
  }
}

function emptyScratch(): void {
  for (const folder of SCRATCH_FOLDERS) {
    mkdirSync(folder, { recursive: true });
    for (const name of readdirSync(folder)) rmSync(join(folder, name), { recursive: true, force: true });
  }
}
