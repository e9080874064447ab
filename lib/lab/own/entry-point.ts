// Which file of a `--lab-bin` folder a container runs.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, normalize } from "node:path";
import type { Container } from "../../objects/types.js";
import { messageOf, RefusedError } from "../../support/errors.js";
import { INTERPRETER, SHELLS } from "../shared/spec.js";

type Command = Pick<Container, "command" | "args">;

const modeOf = (path: string): number | undefined => {
  try {
    const stats = statSync(path);
    return stats.isFile() ? stats.mode : undefined;
  } catch {
    return undefined; // a word of a command need not be a path at all
  }
};
const isFile = (path: string): boolean => modeOf(path) !== undefined;
const isExecutable = (path: string): boolean => Boolean((modeOf(path) ?? 0) & 0o100);
const isScript = (path: string): boolean => /\.[cm]?js$/.test(path) && isFile(path);

/** Relative to the folder. `subject` is the flag, for a refusal. */
export function entryPointOf(subject: string, folder: string, container: Command = {}): string {
  const named = namedByCommand(folder, container) ?? namedByPackage(subject, folder);
  if (named !== undefined) return named;
  const executables = ["", "bin"]
    .filter((part) => statSync(join(folder, part), { throwIfNoEntry: false })?.isDirectory())
    .flatMap((part) => readdirSync(join(folder, part)).map((name) => join(part, name)))
    .filter((name) => isExecutable(join(folder, name)));
  const [only, ...others] = executables.sort();
  if (only !== undefined && others.length === 0) return only;
  const found = only === undefined ? "no executable" : `several executables: ${executables.slice(0, 5).join(", ")}`;
  throw new RefusedError(
    `${subject} is a folder with no clear entry point. The container's command names none of its files, no package.json names one, and it has ${found}`,
    'Name the file in the container\'s command, or as "bin" or "main" in package.json. For a program that is one file, give that file.',
  );
}

function namedByCommand(folder: string, { command, args }: Command): string | undefined {
  const [first = "", ...rest] = command ?? [];
  const takesProgram = SHELLS.includes(basename(first)) || INTERPRETER.test(basename(first));
  if (!takesProgram) return placesOf(first).find((name) => isFile(join(folder, name)));
  // Not a file that node is only told to load first.
  return [...rest, ...(args ?? [])]
    .flatMap((word) => word.split(/[\s;"']+/))
    .filter(
      (word, index, words) =>
        !word.startsWith("-") && !["-r", "--require", "--import"].includes(words[index - 1] ?? ""),
    )
    .flatMap(placesOf)
    .find((name) => isExecutable(join(folder, name)) || isScript(join(folder, name)));
}

/** The folder may stand for any folder of the image: /app/dist/main.js is looked for as dist/main.js and main.js too. */
function placesOf(path: string): string[] {
  const parts = normalize(`/${path}`).split("/").filter(Boolean);
  return [...parts.map((_, start) => parts.slice(start).join("/")), join("bin", basename(path))];
}

function namedByPackage(subject: string, folder: string): string | undefined {
  const { bin, main } = readPackage(subject, join(folder, "package.json"));
  const bins: unknown[] = [...new Set(typeof bin === "object" && bin ? Object.values(bin) : [bin])];
  const named = (bins.length === 1 ? bins[0] : undefined) ?? main;
  if (typeof named !== "string") return undefined;
  const path = normalize(`/${named}`).slice(1);
  const found = [path, `${path}.js`, join(path, "index.js")].find((name) => isFile(join(folder, name)));
  if (found !== undefined) return found;
  throw new RefusedError(`${subject}: its package.json names ${named}, which is not there`, "Build the program first.");
}

function readPackage(subject: string, file: string): { bin?: unknown; main?: unknown } {
  try {
    return isFile(file) ? { ...(JSON.parse(readFileSync(file, "utf8").replace(/^\uFEFF/, "")) as object) } : {};
  } catch (error) {
    throw new RefusedError(`${subject}: its package.json cannot be read: ${messageOf(error)}`, "Correct the file.");
  }
}
