// What runs in place of each container's image: the user's binary, or else the lab's reference program.
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { componentsOf, goesBy, isReplaced, type LabComponent } from "../../config/lab-options.js";
import type { Bundle } from "../../config/node-bundle.js";
import { digestOf, readBinary } from "../../config/own-binary.js";
import type { LabOptions } from "../../config/run-record.js";
import { imageKey, OWN_BINARIES, type Image, type LabSpec } from "../shared/spec.js";
import { ownBinaryOf } from "./binaries.js";

export interface StandIn {
  key: string;
  image: Image;
  /** The user's file or folder, and where a host sees it. */
  own?: { source: string; inside: string; bundle?: Bundle };
}

/** Its digest names the build under test, as an image's does on a cluster. A bug does not change it. */
export function standInFor(component: LabComponent, options: LabOptions, bundles: string): StandIn {
  const key = imageKey(component.namespace, component.container, component.workload);
  const args = Object.entries(options.args).flatMap(([name, values]) => (goesBy(component, name) ? values : []));
  const binary = ownBinaryOf(component, options);
  if (!binary) {
    const file = `${component.program}.cjs`;
    const faults = options.bugs.flatMap((bug) => component.bugs[bug] ?? []);
    const digest = `reference@${digestOf(readFileSync(join(bundles, file)))}`;
    return { key, image: { command: ["node", `/opt/lab/${file}`, ...faults], args, digest } };
  }
  const { path, entry, needsNode } = binary;
  const { digest, bundle } = readBinary(path);
  const home = join(OWN_BINARIES, key);
  // A script's extension tells its interpreter how to read it.
  const file = join(home, entry ?? basename(path).replace(/[^\w.-]/g, "_"));
  const folder = entry === undefined ? undefined : home;
  return {
    key,
    image: { command: needsNode ? ["node", file] : [file], args, digest: `binary@${digest}`, folder },
    own: { source: realpathSync(path), inside: folder ?? file, bundle },
  };
}

export const standInsFor = (options: LabOptions, bundles: string): StandIn[] =>
  componentsOf(options)
    .filter((component) => component.program ?? isReplaced(component, options))
    .map((component) => standInFor(component, options, bundles));

/** Writes the bundled scripts into the lab's folder. */
export function placeStandIns(standIns: StandIn[], labFolder: string): Pick<LabSpec, "images" | "ownFiles"> {
  const ownFiles = standIns.flatMap(({ key, own }) => {
    if (!own) return [];
    const { source, inside, bundle } = own;
    if (!bundle) return { source, inside };
    const folder = join(labFolder, "bundled", key);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, basename(inside)), bundle.code, { mode: 0o755 });
    writeFileSync(join(folder, "package.json"), JSON.stringify({ type: bundle.type }));
    return { source: folder, inside: join(OWN_BINARIES, key) };
  });
  return { images: Object.fromEntries(standIns.map(({ key, image }) => [key, image])), ownFiles };
}
