import { join } from "node:path";
import { RefusedError } from "../../support/errors.js";
import { sysctl } from "./kernel.js";

/** Each setting that can forbid them: the value that does, and one that does not. */
const SETTINGS = [
  { name: "kernel.apparmor_restrict_unprivileged_userns", forbids: 1, allows: 0, who: "AppArmor" },
  { name: "kernel.unprivileged_userns_clone", forbids: 0, allows: 1, who: "the kernel" },
  { name: "user.max_user_namespaces", forbids: 0, allows: 15000, who: "the kernel" },
];

/** For a machine on which `unshare` failed with this complaint. `root` is where /proc is. */
export function namespaceRefusal(complaint: string, root = "/"): RefusedError {
  const setting = SETTINGS.find(({ name, forbids }) => sysctl(root, join(...name.split("."))) === forbids);
  if (setting === undefined) {
    return new RefusedError(
      `this machine does not let you create user namespaces, which the lab needs: ${complaint}`,
      "In a container, allow them in its seccomp profile and unmask /proc, or run it privileged.",
    );
  }
  return new RefusedError(
    `${setting.who} does not let you create user namespaces, which the lab needs: ${complaint}`,
    "The fix is for the whole machine, outside any container. It lasts until a reboot, unless you also put the " +
      `setting in /etc/sysctl.d. Run: sudo sysctl ${setting.name}=${setting.allows}`,
  );
}
