import { join } from "node:path";
import { codeOf, messageOf, RefusedError } from "../support/errors.js";

export interface Setting {
  variable: string;
  value: string;
}

/** The first of these variables that is set. Blanks around a value are dropped, and an empty one is unset. */
export function readSetting(env: NodeJS.ProcessEnv, ...variables: string[]): Setting | undefined {
  return variables.map((variable) => ({ variable, value: env[variable]?.trim() ?? "" })).find(({ value }) => value);
}

/** CI systems set variables without a shell, so a leading `~` arrives as it was typed. */
export function expandHome(env: NodeJS.ProcessEnv, { variable, value }: Setting): string {
  if (value !== "~" && !value.startsWith("~/")) return value;
  const home = readSetting(env, "HOME");
  if (!home) throw new RefusedError(`${variable}=${value} starts with ~, but HOME is not set`, "Give a full path.");
  return join(home.value, value.slice(1));
}

const FILE_PROBLEMS: Record<string, string> = {
  ENOENT: "does not exist",
  ENOTDIR: "does not exist",
  EISDIR: "is a folder",
  EACCES: "may not be read by this user",
};

/** Completes "the file …". */
export function fileProblem(error: unknown): string {
  return FILE_PROBLEMS[codeOf(error) ?? ""] ?? `cannot be read (${codeOf(error) ?? messageOf(error)})`;
}
