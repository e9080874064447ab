import type { Container } from "../../objects/types.js";
import { commandOf, workingDirOf } from "../agent/launch.js";
import type { HostConfig } from "../shared/spec.js";
import { componentImageOf, IDLE_IMAGE } from "./images.js";

/** A manifest's container, with the lab's image for its `imageKey`. One that the lab has no program for only idles. */
export function withLabImage(container: Container, key: string, images: HostConfig["images"]): Container {
  const image = images[key];
  if (!image) {
    const probes = { startupProbe: undefined, livenessProbe: undefined, readinessProbe: undefined };
    const commands = { command: undefined, args: undefined, lifecycle: undefined };
    return { ...container, ...probes, image: IDLE_IMAGE, imagePullPolicy: "Never", ...commands };
  }
  // The kubelet fills in the variables, so each `$$` must outlast `commandOf`.
  const escaped = (words?: string[]): string[] | undefined => words?.map((word) => word.replaceAll("$$", () => "$$$$"));
  const words = { command: escaped(container.command), args: escaped(container.args) };
  const command = commandOf({ ...container, ...words }, image, {});
  const workingDir = workingDirOf(container, image);
  return { ...container, image: componentImageOf(key), imagePullPolicy: "Never", command, args: undefined, workingDir };
}
