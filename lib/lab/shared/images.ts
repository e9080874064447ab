import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { componentsOf, goesBy, type LabComponent } from "../../config/lab-options.js";
import type { LabOptions } from "../../config/run-record.js";
import { imageKey, type HostConfig } from "./spec.js";

const keyOf = ({ namespace, container, workload }: LabComponent): string => imageKey(namespace, container, workload);

const givenFor = <T>(component: LabComponent, byName: Record<string, T>): T[] =>
  Object.entries(byName).flatMap(([name, value]) => (goesBy(component, name) ? [value] : []));

/** The user's binary for a component, and where a host sees it. */
export function ownBinaryOf(
  component: LabComponent,
  options: LabOptions,
): { path: string; inside: string } | undefined {
  const [path] = givenFor(component, options.binaries);
  if (path === undefined) return undefined;
  // A script's extension tells its interpreter how to read it.
  return { path, inside: join("/opt/images", keyOf(component), basename(path).replace(/[^\w.-]/g, "_")) };
}

/** Names the build under test, as an image's digest does on a cluster. A bug does not change it. */
export function digestOf(component: LabComponent, options: LabOptions, bundles: string): string {
  const own = ownBinaryOf(component, options);
  const digest = createHash("sha256")
    .update(readFileSync(own?.path ?? join(bundles, `${component.program}.cjs`)))
    .digest("hex");
  return `${own ? "binary" : "reference"}@sha256:${digest}`;
}

/** What runs for each container that the lab has a program for: the user's binary, or else the reference one. */
export function imagesFor(options: LabOptions, bundles: string): HostConfig["images"] {
  return Object.fromEntries(
    componentsOf(options).flatMap((component) => {
      const own = ownBinaryOf(component, options);
      if (!own && !component.program) return [];
      const faults = options.bugs.flatMap((bug) => component.bugs[bug] ?? []);
      const image = {
        command: own ? [own.inside] : ["node", `/opt/lab/${component.program}.cjs`, ...faults],
        args: givenFor(component, options.args).flat(),
        digest: digestOf(component, options, bundles),
      };
      return [[keyOf(component), image]];
    }),
  );
}
