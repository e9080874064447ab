import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { LabSpec } from "../shared/spec.js";
import { imageArchive, type ThinImage } from "./image-archive.js";
import { standardImages } from "./images.js";

/** Gives the lab what all its real hosts share. `images` are the flavor's own. */
export async function prepareForRealHosts(spec: LabSpec, images: ThinImage[] = []): Promise<void> {
  cpSync(join(spec.fixtures, "real-host"), join(spec.folder, "opt/real-host"), { recursive: true });
  writeFileSync(join(spec.folder, "opt/images.tar"), await imageArchive([...standardImages(spec), ...images]));
  // The gateway routes between the hosts' pods. These settings are those of the lab's own network namespace.
  writeFileSync("/proc/sys/net/ipv4/ip_forward", "1");
  for (const device of ["all", "lab0"]) writeFileSync(`/proc/sys/net/ipv4/conf/${device}/send_redirects`, "0");
}
