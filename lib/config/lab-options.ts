export const LAB_FLAVORS = ["openshift-4.8", "openshift-4.14", "openshift-4.20"] as const;
export const LAB_PLATFORMS = ["aws", "gcp"] as const;
export const LAB_BUGS = ["stale-cache"] as const;

export interface LabOptions {
  flavor: (typeof LAB_FLAVORS)[number];
  platform: (typeof LAB_PLATFORMS)[number];
  bugs: (typeof LAB_BUGS)[number][];
  /** By container name: the binary to run in place of the reference component, and arguments to add. */
  binaries: Record<string, string>;
  args: Record<string, string[]>;
  /** A folder with etcd and the Kubernetes programs, in place of the ones from conda-forge. */
  programs?: string;
}
