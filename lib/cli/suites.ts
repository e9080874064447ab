import { RefusedError } from "../support/errors.js";

export const DEFAULT_SUITE = "quorum-restore";
const SUITES = [DEFAULT_SUITE];

export function chooseSuites(names: string[]): string[] {
  const chosen = names.map((name) => name.trim().toLowerCase()).flatMap((name) => (name === "all" ? SUITES : name));
  const stranger = chosen.find((name) => !SUITES.includes(name));
  if (stranger !== undefined) {
    throw new RefusedError(`there is no suite named "${stranger}"`, `Use ${SUITES.join(", ")} or all.`);
  }
  return chosen.length > 0 ? [...new Set(chosen)] : [DEFAULT_SUITE];
}
