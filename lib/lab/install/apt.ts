// Unpacks the distribution's packages into a folder. It needs no root, and leaves the machine's apt state alone.
import { existsSync, readdirSync } from "node:fs";
import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { minutes } from "../../support/duration.js";
import { RefusedError } from "../../support/errors.js";
import { runInstaller } from "./installer-process.js";
import type { InstallOptions } from "./publish.js";

const USUAL_REMEDY =
  "Check that `apt-get update` works on this machine, or name a folder that has the programs with --programs.";
/** These must match the system's loader. */
const C_RUNTIME = /^lib(c6|gcc|crypt)/;
/** They act on the machine: one common hook empties its package cache. */
const HOOKS = ["Pre-Invoke", "Post-Invoke", "Post-Invoke-Success"].map((hook) => `APT::Update::${hook}`);

export interface AptRequest {
  packages: string[];
  /** Also unpack the libraries that they depend on. */
  withLibraries?: boolean;
  /** Take them from a later release, at the mirror from which the machine gets its own. */
  borrow?: { ownRelease: string; release: string; keyring: string };
}

export interface AptOptions extends InstallOptions {
  env?: NodeJS.ProcessEnv;
  timeoutMs?: number;
  remedy?: string;
}

/** apt ended with an error, as opposed to a missed deadline. */
class AptFailure extends RefusedError {}

type Run = (program: string, args: string[]) => Promise<string>;

export async function unpackPackages(folder: string, request: AptRequest, options: AptOptions = {}): Promise<void> {
  const { env = process.env, timeoutMs = minutes(30), remedy = USUAL_REMEDY, signal, onProgress } = options;
  const names = request.packages.join(", ");
  const state = join(folder, ".apt");
  const downloads = join(state, "downloads");
  const run: Run = async (program, args) => {
    const { succeeded, output } = await runInstaller(program, args, {
      what: `${program} to get ${names}`,
      timeoutMs,
      remedy,
      cwd: downloads,
      env: { ...env, LC_ALL: "C" },
      signal,
    });
    if (succeeded) return output;
    throw new AptFailure(`${basename(program)} could not get ${names}:\n${problemsIn(output)}`, remedy);
  };

  for (const path of [downloads, join(state, "lists/partial"), join(state, "cache/archives/partial")]) {
    await mkdir(path, { recursive: true });
  }
  const settings = await writePrivateState(state);
  const apt = (...args: string[]): Promise<string> => run("apt-get", ["--quiet", ...settings, ...args]);
  if (request.borrow) settings.push(...(await writeBorrowedSource(state, request.borrow, apt)));

  onProgress?.(`reading apt's package lists for ${names}`);
  // A broken source of some other vendor fails the update, and yet the packages may be there.
  const updated = await apt("update").catch((error: unknown) => {
    if (!(error instanceof AptFailure)) throw error;
    return error.message;
  });
  onProgress?.(`downloading ${names} with apt-get, once`);
  try {
    const libraries = request.withLibraries ? await librariesOf(request.packages, apt) : [];
    await apt("download", ...request.packages, ...libraries);
  } catch (error) {
    if (!(error instanceof AptFailure) || !/^[EW]: (?!.*unsandboxed)/m.test(updated)) throw error;
    throw new RefusedError(`${error.message}\n${problemsIn(updated)}`, remedy);
  }
  for (const file of await readdir(downloads)) await run("dpkg-deb", ["--extract", join(downloads, file), folder]);
  await rm(state, { recursive: true });
}

/** Debian keeps libraries in a folder named for the processor. */
export function libraryFoldersOf(unpacked: string): string[] {
  return [join(unpacked, "usr/lib"), join(unpacked, "lib")]
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
    .filter((folder) => /-linux-gnu\w*$/.test(folder));
}

/** Returns apt's arguments. The machine's proxies, keys and credentials still apply. */
async function writePrivateState(state: string): Promise<string[]> {
  await writeFile(join(state, "status"), "");
  await writeFile(join(state, "apt.conf"), HOOKS.map((hook) => `#clear ${hook};\n`).join(""));
  const settings = [
    `Dir::State::lists=${join(state, "lists")}`,
    `Dir::State::status=${join(state, "status")}`,
    `Dir::State::extended_states=${join(state, "extended_states")}`,
    `Dir::Cache=${join(state, "cache")}`,
    `Dir::Log=${state}`,
    "Acquire::Languages=none",
    "Acquire::AllowInsecureRepositories=false",
    "APT::Get::AllowUnauthenticated=false",
  ];
  return ["--config-file", join(state, "apt.conf"), ...settings.flatMap((setting) => ["--option", setting])];
}

type Apt = (...args: string[]) => Promise<string>;

/** apt itself reads the machine's sources, in whichever format they are. */
async function writeBorrowedSource(
  state: string,
  { ownRelease, release, keyring }: NonNullable<AptRequest["borrow"]>,
  apt: Apt,
): Promise<string[]> {
  const targets = await apt("indextargets", "--no-release-info", "--format", "$(RELEASE) $(COMPONENT) $(REPO_URI)");
  const mirrors = targets
    .split("\n")
    .map((line) => line.split(" "))
    .filter(([suite, component]) => suite === ownRelease && component === "main")
    .map(([, , uri]) => uri);
  if (mirrors.length === 0) {
    throw new RefusedError(
      `apt has no source for ${ownRelease} main, whose mirror would also have ${release}`,
      "Add that source, or name a folder that has the programs with --programs.",
    );
  }
  if (!existsSync(keyring)) {
    throw new RefusedError(
      `${keyring} is missing, so ${release} cannot be verified`,
      "Install debian-archive-keyring.",
    );
  }
  // Other vendors name their suites after Debian's too. Only a true mirror passes the signature check.
  const lines = [...new Set(mirrors)].map((uri) => `deb [signed-by=${keyring}] ${uri} ${release} main\n`);
  await writeFile(join(state, "sources.list"), lines.join(""), { mode: 0o600 });
  await mkdir(join(state, "none"));
  return [
    `Dir::Etc::sourcelist=${join(state, "sources.list")}`,
    `Dir::Etc::sourceparts=${join(state, "none")}`,
    `Dir::Etc::preferences=${join(state, "none/preferences")}`,
    `Dir::Etc::preferencesparts=${join(state, "none")}`,
    "APT::Default-Release=",
  ].flatMap((setting) => ["--option", setting]);
}

async function librariesOf(packages: string[], apt: Apt): Promise<string[]> {
  const simulation = await apt("install", "--simulate", "--no-install-recommends", ...packages);
  return [...simulation.matchAll(/^Inst (lib\S+)/gm)]
    .map(([, name = ""]) => name)
    .filter((name) => !C_RUNTIME.test(name));
}

/** apt's errors and warnings, without the passwords that an address may hold. */
function problemsIn(output: string): string {
  const problems = output.split("\n").filter((line) => /^[EW]: /.test(line) && !line.includes("unsandboxed"));
  return (problems.join("\n") || output.trim()).replace(/\/\/[^/\s]*@/g, "//").slice(-2000);
}
