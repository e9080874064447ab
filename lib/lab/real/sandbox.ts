import { existsSync } from "node:fs";
import { join } from "node:path";
import { OWN_ARCHIVES, OWN_BINARIES, type LabSpec } from "../shared/spec.js";
import { device, devices, hostFiles, labFiles, readOnly, SYSTEM_FOLDERS } from "../supervisor/sandbox.js";
import { MACHINE, nodeProgramsOf, PROGRAMS, REAL_HOST_PATH } from "./paths.js";

/** bubblewrap's arguments for a host that runs a kubelet. Its init makes the mounts that bubblewrap cannot. */
export function realSandboxArguments(spec: LabSpec, hostFolder: string, hostname: string): string[] {
  return [
    ...["--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"],
    ...["--unshare-net", "--unshare-pid", "--as-pid-1", "--unshare-ipc", "--unshare-cgroup"],
    ...["--unshare-uts", "--hostname", hostname, "--die-with-parent", "--new-session"],
    ...hostFiles(spec, hostFolder),
    ...["--proc", "/proc", ...readOnly("/sys")],
    ...readOnly(join(hostFolder, "boot_id"), "/proc/sys/kernel/random/boot_id"),
    ...[...devices(), ...device("full"), "--tmpfs", "/dev/shm"],
    ...programs(spec),
    ...(spec.options.images ?? []).flatMap((archive, index) => readOnly(archive, join(OWN_ARCHIVES, String(index)))),
    ...["--remount-ro", "/", "--chdir", "/", "--clearenv", "--setenv", "PATH", REAL_HOST_PATH],
  ];
}

function programs(spec: LabSpec): string[] {
  const { paths, crictl, roots } = nodeProgramsOf(spec);
  const own = Object.entries({ ...paths, ...(crictl && { crictl }) });
  const base = Object.entries(spec.programs.paths).filter(([name]) => !(name in paths));
  return [
    ...labFiles(spec, base),
    ...roots.flatMap((root) => readOnly(root)),
    // A link where it can be, so that the program finds the libraries beside it.
    ...own.flatMap(([name, path]) => [
      roots.some((root) => path.startsWith(`${root}/`)) ? "--symlink" : "--ro-bind",
      path,
      join(PROGRAMS, name),
    ]),
  ];
}

/** What every container is given of its host, since an image holds only links to it. */
export function containerMounts(spec: LabSpec): object[] {
  const own = spec.ownFiles.length > 0 ? [OWN_BINARIES] : [];
  const samePlace = ["/opt/programs", "/opt/node", "/opt/lab", ...own, ...nodeProgramsOf(spec).roots];
  return [
    ...SYSTEM_FOLDERS.filter((path) => existsSync(path)).map((path) => [path, join(MACHINE, path)]),
    ...samePlace.map((path) => [path, path]),
  ].map(([source, destination]) => ({ type: "bind", source, destination, options: ["rbind", "ro", "rprivate"] }));
}
