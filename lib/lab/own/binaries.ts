// Finds the file to run for each `--lab-bin`, and refuses one that cannot run in the lab.
import { accessSync, constants, existsSync, lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join } from "node:path";
import { componentsOf, goesBy, type LabComponent } from "../../config/lab-options.js";
import { isWorkload, namespaceOf, readManifests } from "../../config/manifests.js";
import { isNodeScript } from "../../config/node-bundle.js";
import { NOT_PROGRAM } from "../../config/own-binary.js";
import type { LabOptions } from "../../config/run-record.js";
import type { Container } from "../../objects/types.js";
import { RefusedError } from "../../support/errors.js";
import { headOf } from "../../support/file-head.js";
import { contentsOf, isWithin } from "../../support/folder-contents.js";
import { entryPointOf } from "./entry-point.js";

export interface OwnBinary {
  /** A file or a folder. */
  path: string;
  /** For a folder: the file in it that runs. */
  entry?: string;
  /** It is JavaScript that cannot be started by itself. */
  needsNode: boolean;
}

const ELF_MACHINES: Record<number, string> = {
  0x03: "ia32",
  0x15: "ppc64",
  0x16: "s390x",
  0x28: "arm",
  0x3e: "x64",
  0xb7: "arm64",
};

export function ownBinaryOf(component: LabComponent, options: LabOptions): OwnBinary | undefined {
  const [name, path] = Object.entries(options.binaries).find(([given]) => goesBy(component, given)) ?? [];
  if (path === undefined) return undefined;
  const subject = `--lab-bin ${name}=${path}`;
  const stats = existsSync(path) ? statSync(path) : undefined;
  if (stats?.isFile()) return { path, needsNode: needsNode(subject, path) };
  if (!stats?.isDirectory()) {
    throw new RefusedError(`${subject}: no such file or folder`, "Name the built binary, or the folder that holds it.");
  }
  requireSelfContained(subject, realpathSync(path));
  const entry = entryPointOf(subject, path, containerOf(component, options));
  return { path, entry, needsNode: needsNode(`${subject}: its ${entry}`, join(path, entry)) };
}

export function requireRunnableBinaries(options: LabOptions): void {
  for (const component of componentsOf(options)) ownBinaryOf(component, options);
}

function containerOf({ namespace, workload, container }: LabComponent, options: LabOptions): Container | undefined {
  return readManifests(options.manifests ?? [])
    .map(({ object }) => object)
    .findLast((object) => isWorkload(object) && namespaceOf(object) === namespace && object.metadata.name === workload)
    ?.spec?.template?.spec?.containers?.find(({ name }) => name === container);
}

function requireSelfContained(subject: string, folder: string): void {
  if (isWithin(existsSync(homedir()) ? realpathSync(homedir()) : homedir(), folder)) {
    throw new RefusedError(
      `${subject} would show the lab's hosts your home folder`,
      "Put the program into a folder of its own.",
    );
  }
  for (const name of contentsOf(folder, NOT_PROGRAM).filter((one) => lstatSync(join(folder, one)).isSymbolicLink())) {
    const target = readlinkSync(join(folder, name));
    // A host has the folder at another path, and the machine's /usr at its own.
    if (isAbsolute(target) ? isWithin(target, "/usr") : !/^\.\.(\/|$)/.test(join(dirname(name), target))) continue;
    throw new RefusedError(
      `${subject}: its ${name} is a link to ${target}, and the lab sees only the folder`,
      "Replace the link with a copy. Or give a Node program as one file, which the lab bundles with its imports.",
    );
  }
}

/** Refuses a file that neither the kernel nor node can run. */
function needsNode(subject: string, path: string): boolean {
  const system = systemOf(path);
  const isExecutable = mayExecute(path);
  if (isNodeScript(path) && system !== `linux/${process.arch}`) return system !== undefined || !isExecutable;
  if (system !== undefined && system !== `linux/${process.arch}`) {
    throw new RefusedError(
      `${subject} is ${system === "none" ? "not a program" : `built for ${system}`}, and the lab runs linux/${process.arch}`,
      `Build it for the lab: CGO_ENABLED=0 GOOS=linux GOARCH=${process.arch === "x64" ? "amd64" : process.arch} go build`,
    );
  }
  if (!isExecutable) throw new RefusedError(`${subject} is not executable`, "Run chmod +x on it.");
  return false;
}

function mayExecute(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Undefined for a script, which runs anywhere. */
function systemOf(path: string): string | undefined {
  const head = headOf(path);
  const magic = head.toString("hex", 0, 4);
  if (magic.startsWith("2321")) return undefined;
  if (magic.startsWith("4d5a")) return "Windows";
  if (["cffaedfe", "cefaedfe", "cafebabe"].includes(magic)) return "macOS";
  if (magic !== "7f454c46") return "none";
  return `linux/${ELF_MACHINES[head[5] === 2 ? head.readUInt16BE(18) : head.readUInt16LE(18)] ?? "another processor"}`;
}
