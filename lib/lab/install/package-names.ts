// The command with which a user installs a system program that the lab cannot get by itself.
import type { Family } from "./distribution.js";

const INSTALLERS: Record<Family, string> = {
  debian: "sudo apt-get install --no-install-recommends",
  fedora: "sudo dnf install",
  suse: "sudo zypper install",
  arch: "sudo pacman -S --needed",
  alpine: "sudo apk add",
};

type Names = { usual: string } & Partial<Record<Family, string>>;

/** Only the programs whose package has another name. */
const PACKAGES: Record<string, Names> = {
  sshd: { usual: "openssh-server", arch: "openssh" },
  "ssh-keygen": { usual: "openssh", debian: "openssh-client", suse: "openssh-common", alpine: "openssh-keygen" },
  bwrap: { usual: "bubblewrap" },
  ip: { usual: "iproute2", fedora: "iproute" },
  unshare: { usual: "util-linux" },
  nsenter: { usual: "util-linux" },
  setsid: { usual: "util-linux" },
  setpriv: { usual: "util-linux", alpine: "setpriv" },
  mount: { usual: "util-linux", debian: "mount" },
};

export function packagesWith(programs: readonly string[], family: Family | undefined): string[] {
  const names = programs.map((name) => (family && PACKAGES[name]?.[family]) ?? PACKAGES[name]?.usual ?? name);
  return [...new Set(names)];
}

export function installAdvice(programs: readonly string[], family: Family | undefined): string {
  const packages = packagesWith(programs, family);
  return family
    ? `Run: ${INSTALLERS[family]} ${packages.join(" ")}`
    : `Install the system packages ${packages.join(", ")}.`;
}
