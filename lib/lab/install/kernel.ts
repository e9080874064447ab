// What can be known, by reading alone, of whether this kernel can run real nodes.
import { existsSync, readFileSync } from "node:fs";
import { release } from "node:os";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { RefusedError } from "../../support/errors.js";

/** What kube-proxy's rules use: each build option, and its module. */
const NETFILTER = {
  NF_TABLES: "nf_tables",
  NF_CONNTRACK: "nf_conntrack",
  NFT_CT: "nft_ct",
  NFT_NAT: "nft_nat",
  NFT_MASQ: "nft_masq",
  NFT_NUMGEN: "nft_numgen",
  NFT_REJECT: "nft_reject",
};
/** The kernel's defaults. Every kubelet, container shim and API server of a lab draws on one user's share. */
const INOTIFY_DEFAULTS = { max_user_instances: 128, max_user_watches: 8192 };

/** Returns a note if it cannot tell. `root` is where /proc, /sys and /boot are. */
export function requireNetfilter(root = "/"): string | undefined {
  const config = buildOptions(root);
  if (config === undefined) return "The kernel does not show its build options, so nf_tables was not checked.";
  const valueOf = (option: string): string | undefined => new RegExp(`^CONFIG_${option}=([ym])`, "m").exec(config)?.[1];
  const absent = Object.keys(NETFILTER).filter((option) => valueOf(option) === undefined);
  if (absent.length > 0) {
    throw new RefusedError(
      `this kernel was built without ${absent.map((option) => `CONFIG_${option}`).join(", ")}, which kube-proxy needs`,
      "Use a distribution's standard kernel, or simulated nodes.",
    );
  }
  const unloaded = Object.entries(NETFILTER)
    .filter(([option, module]) => valueOf(option) === "m" && !existsSync(join(root, "sys/module", module)))
    .map(([, module]) => module);
  if (unloaded.length === 0) return undefined;
  // The kernel would load them for kube-proxy, and that would change the machine.
  throw new RefusedError(
    `kube-proxy needs the kernel modules ${unloaded.join(", ")}, and the lab loads none`,
    `Run: sudo modprobe -a ${unloaded.join(" ")}`,
  );
}

/** Returns a note if the limit leaves little room. */
export function requireInotify(root = "/"): string | undefined {
  for (const [name, least] of Object.entries(INOTIFY_DEFAULTS)) {
    const limit = sysctl(root, `fs/inotify/${name}`);
    if (limit === undefined || limit >= least) continue;
    throw new RefusedError(
      `fs.inotify.${name} is ${limit}, and real nodes need at least ${least}`,
      `Run: sudo sysctl fs.inotify.${name}=${4 * least}`,
    );
  }
  const instances = sysctl(root, "fs/inotify/max_user_instances");
  if (instances === undefined || instances >= 4 * INOTIFY_DEFAULTS.max_user_instances) return undefined;
  return (
    `fs.inotify.max_user_instances is ${instances}, which a lab shares with your other programs. ` +
    'If a kubelet says "too many open files", run: sudo sysctl fs.inotify.max_user_instances=512'
  );
}

function buildOptions(root: string): string | undefined {
  const compressed = readIfAllowed(join(root, "proc/config.gz"));
  return (compressed ? gunzipSync(compressed) : readIfAllowed(join(root, `boot/config-${release()}`)))?.toString();
}

export function sysctl(root: string, name: string): number | undefined {
  const text = readIfAllowed(join(root, "proc/sys", name));
  return text && Number(text.toString());
}

export function readIfAllowed(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch {
    return undefined;
  }
}
