import { sep } from "node:path";
import { absolutePath } from "../support/absolute-path.js";
import { RefusedError } from "../support/errors.js";
import { didYouMean } from "../support/suggest.js";
import { LAB_FLAVORS, LAB_NODES, LAB_PLATFORMS, MAX_LAB_WORKERS, OLDEST_KUBERNETES_MINOR } from "./lab-choices.js";
import {
  canHaveBug,
  componentsOf,
  goesBy,
  isOpenShiftLab,
  labBugs,
  namesOf,
  usualFlavor,
  usualPlatform,
  type LabComponent,
} from "./lab-options.js";
import { containersIn, readManifests } from "./manifests.js";
import type { Plan } from "./plan.js";
import type { LabOptions } from "./run-record.js";
import { SCENARIOS } from "./scenario.js";
import type { Settings } from "./settings.js";

/** A lab, and the names that set its binaries apart from those that they are compared with. */
export interface LabBuild {
  lab: LabOptions;
  builds?: Plan["builds"];
}

/** The one lab of these suites, for a command that cannot compare builds. */
export function readLab(settings: Settings, suites: string[]): LabOptions {
  const [first, second] = readLabBuilds(settings, [suites]).flat();
  if (first && !second) return first.lab;
  return settings.refuse(
    "lab-bin",
    "names one container twice, and a lab runs one binary in each",
    "Give one binary for each container. To compare builds, use quorum-drill run.",
  );
}

/**
 * For each group of suites, one lab for each combination of binaries. Each gets the bugs and binaries that fit it,
 * and every one must fit some lab.
 */
export function readLabBuilds(settings: Settings, groups: string[][]): LabBuild[][] {
  const byContainer = (flag: "lab-bin" | "lab-arg"): (readonly [string, string])[] =>
    settings
      .pairs(flag, flag === "lab-bin" ? "path" : "arg")
      .map(([name, value]) => [name.toLowerCase().replace(/\s/g, ""), value]);
  const binaries = byContainer("lab-bin").map(([container, path]) => [container, absolutePath(path)] as const);
  const args = new Map<string, string[]>();
  for (const [container, arg] of byContainer("lab-arg")) args.set(container, [...(args.get(container) ?? []), arg]);
  const bugs = readBugs(settings);
  const programs = settings.text("programs");
  const manifests = [...new Set(settings.all("lab-apply").map(absolutePath))];
  const own = manifests.length > 0 ? { manifests, containers: containersIn(readManifests(manifests)) } : {};

  const labs = groups.map((suites): LabOptions => {
    const shape = { suites, flavor: settings.choice("lab-flavor", LAB_FLAVORS) ?? usualFlavor(suites), ...own };
    const fits = ([name]: readonly [string, unknown]): boolean => componentsOf(shape).some((one) => goesBy(one, name));
    return {
      ...shape,
      platform: settings.choice("lab-platform", LAB_PLATFORMS) ?? usualPlatform(shape.flavor),
      ...readNodes(settings, shape.flavor),
      ...(settings.has("lab-kubernetes") && { kubernetes: readKubernetes(settings) }),
      bugs: bugs.filter((bug) => canHaveBug(shape, bug)),
      binaries: {},
      args: Object.fromEntries([...args].filter(fits)),
      programs: programs && absolutePath(programs),
    };
  });

  for (const bug of bugs.filter((one) => !labs.some((lab) => lab.bugs.includes(one)))) {
    const { name: suite, lab } = SCENARIOS.find((one) => one.lab?.bug === bug) ?? {};
    const flavor = lab?.flavor ? ` on --lab-flavor ${lab.flavor}` : "";
    throw new RefusedError(
      `--lab-bug ${bug} matches nothing in this lab`,
      `It is for the suite ${suite}${flavor}: use run ${suite}, or lab up --for ${suite}.`,
    );
  }
  for (const [name] of binaries) requireOneContainer("--lab-bin", name, labs);
  for (const [name] of args) requireOneContainer("--lab-arg", name, labs);
  return labs.map((lab) => buildsOf(lab, binaries));
}

function readNodes(
  settings: Settings,
  flavor: LabOptions["flavor"],
): Pick<LabOptions, "nodes" | "workers" | "scripts" | "images"> {
  const chosen = settings.choice("lab-nodes", LAB_NODES);
  const workers = settings.count("lab-workers", MAX_LAB_WORKERS);
  const scripts = settings.text("lab-scripts");
  if (scripts !== undefined && !isOpenShiftLab({ flavor })) {
    settings.refuse(
      "lab-scripts",
      `holds OpenShift's scripts, and the lab is ${flavor}`,
      "Use an OpenShift --lab-flavor.",
    );
  }
  const images = [...new Set(settings.all("lab-image").map(absolutePath))];
  const impliedBy =
    (flavor === "kubeadm" && "--lab-flavor kubeadm") || (scripts && "--lab-scripts") || (images[0] && "--lab-image");
  if (impliedBy && chosen === "simulated") {
    settings.refuse("lab-nodes", `cannot work with ${impliedBy}, which needs real nodes`, "Leave it out.");
  }
  if (flavor === "kops" && (impliedBy || chosen === "real")) {
    settings.refuse(
      impliedBy ? "lab-image" : "lab-nodes",
      "is not offered for the kops lab",
      "Use --lab-flavor kubeadm or an OpenShift one.",
    );
  }
  return {
    ...((impliedBy || chosen === "real") && { nodes: "real" }),
    ...(workers && { workers }),
    ...(scripts && { scripts: absolutePath(scripts) }),
    ...(images.length > 0 && { images }),
  };
}

function readKubernetes(settings: Settings): string {
  const [, version = "", minor] = /^v?(1\.(\d+)(?:\.\d+)?)$/i.exec(settings.text("lab-kubernetes") ?? "") ?? [];
  if (Number(minor) >= OLDEST_KUBERNETES_MINOR) return version;
  return settings.refuse(
    "lab-kubernetes",
    `is no version from 1.${OLDEST_KUBERNETES_MINOR} on`,
    'Write it as 1.21 or 1.34.3. In YAML, put it in quotes, or "1.30" becomes 1.3.',
  );
}

function readBugs(settings: Settings): LabOptions["bugs"] {
  const words = settings.choices("lab-bug", [...labBugs(), "none"]) ?? [];
  if (words.includes("none") && words.length > 1) settings.refuse("lab-bug", "mixes none with causes", "Give either.");
  return words.filter((word) => word !== "none");
}

function buildsOf(bare: LabOptions, binaries: (readonly [name: string, path: string])[]): LabBuild[] {
  let variants: LabBuild[] = [{ lab: bare }];
  for (const component of componentsOf(bare)) {
    const given = binaries.filter(([name]) => goesBy(component, name));
    const name = given[0]?.[0];
    if (name === undefined) continue;
    const paths = [...new Set(given.map(([, path]) => path))];
    variants = variants.flatMap(({ lab, builds }) =>
      paths.map((path) => ({
        lab: { ...lab, binaries: { ...lab.binaries, [name]: path } },
        builds: paths.length > 1 ? { ...builds, [name]: shortNameOf(path, paths) } : builds,
      })),
    );
  }
  return variants;
}

/** The shortest ending that no other path has. Unlike a digest or a whole path, it is the same in the next CI job. */
function shortNameOf(path: string, paths: string[]): string {
  const ending = (of: string, parts: number): string => of.split(sep).slice(-parts).join("/");
  let parts = 1;
  while (paths.some((other) => other !== path && ending(other, parts) === ending(path, parts))) parts++;
  return ending(path, parts);
}

function requireOneContainer(flag: string, name: string, labs: LabOptions[]): void {
  const components = [...new Map(labs.flatMap(componentsOf).map((one) => [namesOf(one).at(-1), one])).values()];
  const goingBy = (word: string): LabComponent[] => components.filter((component) => goesBy(component, word));
  const matches = goingBy(name);
  if (matches.length === 1) return;
  const names = (matches.length > 0 ? matches : components).flatMap(
    (component) => namesOf(component).find((word) => goingBy(word).length === 1) ?? [],
  );
  const own = labs.some(({ manifests }) => manifests) ? "" : " For a controller of your own, add --lab-apply.";
  throw new RefusedError(
    `${flag} names the container "${name}", which the lab ${matches.length > 0 ? "has twice" : "does not have"}`,
    matches.length > 0 ? `Use ${names.join(" or ")}.` : `${didYouMean(name, names)}Use ${names.join(" or ")}.${own}`,
  );
}
