import type { Bytes } from "./bytes.js";

/** A file in a folder or an archive. It can be opened only until the next entry is asked for. */
export interface Entry {
  path: string;
  open(): Bytes | Promise<Bytes>;
}

export const WHAT_TO_GIVE =
  "Give a must-gather, an `oc adm inspect` or gather-extra folder, an Insights archive, a support bundle, " +
  "a `kubectl cluster-info dump`, or the output of `kubectl get -o yaml`: a folder, .tar, .tar.gz, .tar.xz or .zip.";

/** An archive's name for a file, without the `./` or `/` that it may begin with. */
export function normalize(name: string): string {
  return name.replace(/^(\.?\/)+/, "");
}
