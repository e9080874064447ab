import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { LabOptions } from "../../config/lab-options.js";
import { APPROVER } from "../../objects/names.js";

/** Names the build under test, as an image's digest does on a cluster. */
export function approverDigest(options: LabOptions, bundles: string): string {
  const own = options.binaries[APPROVER.container];
  const digest = createHash("sha256")
    .update(readFileSync(own ?? join(bundles, "approver.cjs")))
    .digest("hex");
  return `${own ? "binary" : "reference"}@sha256:${digest}`;
}
