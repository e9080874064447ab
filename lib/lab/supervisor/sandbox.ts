import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { KOPS_ETCD_FOLDER, type LabSpec } from "../shared/spec.js";

/** Where a host sees the system programs that the machine lacks. */
export const UNPACKED = "/opt/programs/system";
export const HOST_PATH = `/usr/local/bin:/opt/programs/bin:/opt/node/bin:/usr/sbin:/usr/bin:/sbin:/bin:${UNPACKED}/bin`;
/** The folders that a host owns. Nothing else in it is writable. */
export const hostFoldersOf = ({ options }: LabSpec): string[] => [
  ...["etc", "var", "run", "tmp", "home", "usr/local/bin"],
  ...(options.flavor === "kops" ? ["mnt", "srv"] : []),
];

export const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib64"];

export const readOnly = (source: string, target = source): string[] =>
  existsSync(source) ? ["--ro-bind", source, target] : [];

/** The machine's programs and libraries, and nothing of its configuration, data or home folders. */
function systemFolders(): string[] {
  return SYSTEM_FOLDERS.filter(existsSync).flatMap((path) => {
    return lstatSync(path).isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : readOnly(path);
  });
}

/** Started by root, a host is root to the kernel, and could otherwise write to /proc/sys or /proc/sysrq-trigger. */
function kernelSettings(): string[] {
  return readdirSync("/proc")
    .filter((name) => !/^\d+$/.test(name))
    .map((name) => join("/proc", name))
    .filter(
      (path) => !lstatSync(path).isSymbolicLink() && (lstatSync(path).isDirectory() || lstatSync(path).mode & 0o222),
    )
    .flatMap((path) => readOnly(path));
}

export const device = (name: string): string[] => ["--dev-bind", `/dev/${name}`, `/dev/${name}`];

/** bubblewrap's own --dev would nest another user namespace, and lose the network capabilities. */
export function devices(): string[] {
  return [
    ...["null", "zero", "random", "urandom", "tty", "pts"].flatMap(device),
    ...["--symlink", "pts/ptmx", "/dev/ptmx", "--symlink", "/proc/self/fd", "/dev/fd"],
    ...["stdin", "stdout", "stderr"].flatMap((name, fd) => ["--symlink", `/proc/self/fd/${fd}`, `/dev/${name}`]),
  ];
}

/** Each program by itself, because the folder that holds them may be somebody's home. */
export function labFiles(
  { programs: { prefix, unpacked }, ownFiles, folder }: LabSpec,
  programs: [string, string][],
): string[] {
  const node = realpathSync(process.execPath);
  return [
    ...(unpacked ? readOnly(unpacked, UNPACKED) : []),
    ...programs.flatMap(([name, path]) =>
      unpacked && path.startsWith(unpacked)
        ? ["--symlink", `${UNPACKED}/bin/${name}`, `/opt/programs/bin/${name}`]
        : readOnly(realpathSync(path), `/opt/programs/bin/${name}`),
    ),
    ...["--symlink", "kubectl", "/opt/programs/bin/oc"],
    ...["lib", "libexec"].flatMap((name) => readOnly(join(prefix, name), `/opt/programs/${name}`)),
    ...readOnly(node, "/opt/node/bin/node"),
    ...readOnly(join(dirname(dirname(node)), "lib"), "/opt/node/lib"),
    ...readOnly(join(folder, "opt"), "/opt/lab"),
    ...ownFiles.flatMap(({ source, inside }) => readOnly(source, inside)),
  ];
}

export function hostFiles(spec: LabSpec, hostFolder: string): string[] {
  return [
    ...systemFolders(),
    ...hostFoldersOf(spec).flatMap((name) => ["--bind", join(hostFolder, name), `/${name}`]),
    ...["/etc/alternatives", "/etc/ld.so.cache"].flatMap((path) => readOnly(path)),
  ];
}

export function sandboxArguments(spec: LabSpec, hostFolder: string, hostname: string): string[] {
  return [
    ...["--unshare-user", "--uid", "1000", "--gid", "1000", "--unshare-net", "--unshare-pid", "--unshare-ipc"],
    ...["--unshare-uts", "--hostname", hostname, "--die-with-parent", "--new-session"],
    ...["--cap-drop", "ALL", "--cap-add", "CAP_NET_ADMIN", "--cap-add", "CAP_NET_BIND_SERVICE"],
    ...hostFiles(spec, hostFolder),
    ...["--proc", "/proc", ...kernelSettings()],
    ...readOnly(join(hostFolder, "boot_id"), "/proc/sys/kernel/random/boot_id"),
    ...(spec.options.flavor === "kops" ? ["--symlink", "/", "/rootfs"] : []),
    ...devices(),
    // For each container to mount its own over. Any read-only file will do for the log.
    ...["--dir", "/dev/shm", ...readOnly(join(hostFolder, "boot_id"), "/dev/termination-log")],
    ...labFiles(spec, Object.entries(spec.programs.paths)),
    ...(spec.options.flavor === "kops" ? (["etcd", "etcdctl"] as const) : []).flatMap((name) =>
      readOnly(realpathSync(spec.programs.paths[name]), join(KOPS_ETCD_FOLDER, name)),
    ),
    ...["--remount-ro", "/", "--chdir", "/", "--clearenv", "--setenv", "PATH", HOST_PATH],
  ];
}
