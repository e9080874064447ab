import { rmSync } from "node:fs";
import { at, paths } from "../../objects/paths.js";
import { containerStatusOf, isDeleting, isReady } from "../../objects/read.js";
import type { Node, Pod } from "../../objects/types.js";
import { tolerate, type Api } from "../shared/api.js";
import type { HostConfig } from "../shared/spec.js";
import { hostnameOf } from "./environment.js";
import { CAPACITY, ownerReferenceTo } from "./heartbeat.js";

import { Latch } from "./latch.js";
import { needsNetwork, processesOf, volumesOf } from "./launch.js";
import { POD_SLOTS, PodNetwork } from "./pod-network.js";
import { MissingInput, PodSources } from "./pod-sources.js";
import { RunningPod } from "./running-pod.js";

const MIRROR = "kubernetes.io/config.mirror";

const pathOf = ({ metadata }: Pod, subresource?: string): string =>
  at(paths.pods(metadata.namespace ?? ""), metadata.name, subresource);

/** Runs the pods that the API binds to this Node, and mirrors the static ones into it. */
export class ApiPods {
  private readonly byUid = new Map<string | undefined, RunningPod>();
  private readonly networks = new Map<string | undefined, PodNetwork>();
  /** Open once this start of the kubelet has heard which pods it should run. */
  private readonly informed = new Latch();
  /** The last write for each pod. A cache that lags, or is stale, would have it sent again and again. */
  private readonly written = new Map<string | undefined, string>();
  private readonly starting = new Set<string | undefined>();
  private nextSlot = 0;

  constructor(
    private readonly api: Api,
    private readonly host: HostConfig,
    private readonly onChange: () => void,
    private readonly onStart: (container: string) => void,
  ) {}

  get path(): string {
    return `${paths.allPods}?fieldSelector=spec.nodeName%3D${this.host.nodeName}`;
  }

  get pods(): RunningPod[] {
    return [...this.byUid.values()];
  }

  pause(): void {
    this.informed.close();
    this.written.clear();
  }

  /** `bound` is what the kubelet believes to be bound to its Node. */
  async sync(bound: Pod[], node: Node, staticPods: RunningPod[]): Promise<void> {
    for (const [uid, running] of this.byUid) {
      const pod = bound.find(({ metadata }) => metadata.uid === uid);
      if (!running.stopping && (pod === undefined || isDeleting(pod))) void this.retire(running);
    }
    this.informed.open();
    const mirrorOf = ({ pod }: RunningPod): Pod | undefined =>
      bound.find(({ metadata }) => metadata.name === pod.metadata.name && metadata.annotations?.[MIRROR]);
    const outcomes = await Promise.allSettled([
      ...bound.map((pod) => (pod.metadata.annotations?.[MIRROR] ? this.syncMirror(pod, staticPods) : this.run(pod))),
      ...staticPods.filter((running) => !mirrorOf(running)).map(({ pod }) => this.createMirror(pod, node)),
    ]);
    const failure = outcomes.find((outcome) => outcome.status === "rejected");
    if (failure) throw failure.reason;
  }

  private async run(pod: Pod): Promise<void> {
    const { uid } = pod.metadata;
    if (this.starting.has(uid)) return;
    const running = this.byUid.get(uid);
    if (isDeleting(pod)) return running ? undefined : this.remove(pod);
    if (running) return this.report(pod, running);

    this.starting.add(uid);
    try {
      await this.start(pod);
    } catch (error) {
      this.release(pod);
      if (!(error instanceof MissingInput)) throw error;
      if (pod.status?.message === error.message) return;
      await this.writeStatus(pod, { reason: "CreateContainerConfigError", message: error.message });
    } finally {
      this.starting.delete(uid);
    }
  }

  private async start(pod: Pod): Promise<void> {
    const network = needsNetwork(this.host, pod) ? await this.connect(pod) : undefined;
    const addresses = { hostIP: this.host.address, podIP: network?.address ?? this.host.address };
    const processOf = await processesOf(this.host, new PodSources(this.api, pod, addresses, CAPACITY), network);
    const running = new RunningPod(pod, addresses, (container) => ({
      ...processOf(container),
      precondition: () => this.informed.whenOpen(),
      onStart: () => this.onStart(container.name),
      onChange: this.onChange,
    }));
    this.byUid.set(pod.metadata.uid, running);
  }

  private async connect(pod: Pod): Promise<PodNetwork> {
    const network = await PodNetwork.create(this.host.address, this.freeSlot(), hostnameOf(pod));
    this.networks.set(pod.metadata.uid, network);
    return network;
  }

  private freeSlot(): number {
    const taken = [...this.networks.values()].map(({ slot }) => slot);
    if (taken.length >= POD_SLOTS) throw new MissingInput(`a lab host has room for ${POD_SLOTS} pods with a process`);
    while (taken.includes(this.nextSlot % POD_SLOTS)) this.nextSlot++;
    return this.nextSlot++ % POD_SLOTS;
  }

  private async retire(running: RunningPod): Promise<void> {
    await running.stop();
    this.release(running.pod);
    this.byUid.delete(running.pod.metadata.uid);
    this.onChange();
  }

  private release(pod: Pod): void {
    rmSync(volumesOf(pod), { recursive: true, force: true });
    this.networks.get(pod.metadata.uid)?.close();
    this.networks.delete(pod.metadata.uid);
  }

  private syncMirror(mirror: Pod, staticPods: RunningPod[]): Promise<void> {
    const running = staticPods.find(({ pod }) => pod.metadata.uid === mirror.metadata.annotations?.[MIRROR]);
    return running && !isDeleting(mirror) ? this.report(mirror, running) : this.remove(mirror);
  }

  private async createMirror({ metadata, spec }: Pod, node: Node): Promise<void> {
    const { name, namespace = "", labels, uid } = metadata;
    const ownerReferences = [{ ...ownerReferenceTo(node), controller: true }];
    await this.api
      .create(paths.pods(namespace), {
        metadata: { name, labels, annotations: { [MIRROR]: uid }, ownerReferences },
        spec: { ...spec, nodeName: this.host.nodeName, tolerations: [{ operator: "Exists" }] },
      })
      .catch(tolerate(409));
  }

  /** Compares with what the API is known to hold, since a restore rolls back what was sent. */
  private async report(pod: Pod, running: RunningPod): Promise<void> {
    const current = running.containers.every(({ status }) => {
      const held = containerStatusOf(pod, status.name);
      return held?.containerID === status.containerID && held?.ready === status.ready;
    });
    if (current && isReady(pod) === running.containers.every((container) => container.running)) return;
    await this.writeStatus(pod, running.status());
  }

  private writeStatus(pod: Pod, status: object): Promise<void> {
    const change = { metadata: { uid: pod.metadata.uid }, status };
    // 409 and 422: the name is another pod's by now.
    return this.once(pod, change, () => this.api.patch(pathOf(pod, "status"), change).catch(tolerate(404, 409, 422)));
  }

  private remove(pod: Pod): Promise<void> {
    const options = { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } };
    return this.once(pod, options, () => this.api.delete(pathOf(pod), options).catch(tolerate(409)));
  }

  private async once({ metadata }: Pod, body: object, write: () => Promise<unknown>): Promise<void> {
    const mark = JSON.stringify([metadata.resourceVersion, body]);
    if (this.written.get(metadata.uid) === mark) return;
    await write();
    this.written.set(metadata.uid, mark);
  }
}
