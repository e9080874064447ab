import type { RestoreEffect } from "../config/plan.js";
import { RESTORES, type Restore } from "./outage-plan.js";

/** What a master's tools can do. Early z-streams lack backports, so this is probed and not derived from a version. */
export interface Scripts {
  backup: boolean;
  restore: boolean;
  /** kubeadm, and OpenShift from late 4.11 to 4.17: the revision is bumped on request. */
  optionalBump: boolean;
  /** OpenShift 4.18 and later: every restore bumps, and only etcd is restarted. */
  quorumRestore: boolean;
}

export function offeredRestores({ optionalBump, quorumRestore }: Scripts): Restore[] {
  const offered = { snapshot: true, "snapshot-bump": optionalBump && !quorumRestore, quorum: quorumRestore };
  return RESTORES.filter((restore) => offered[restore]);
}

export function effectOf(restore: Restore, scripts: Scripts): RestoreEffect {
  if (restore === "quorum") return "quorum";
  return restore === "snapshot-bump" || scripts.quorumRestore ? "bumped" : "unbumped";
}

/**
 * Ends a script that has set `$snapshot`, and prints its size.
 * An etcd snapshot ends with the SHA-256 of what precedes it, so a cut or empty one cannot pass.
 */
export const VERIFY_SNAPSHOT = `
[ -s "$snapshot" ] || { echo "the etcd snapshot is missing or empty"; exit 1; }
stored=$(tail -c 32 "$snapshot" | od -An -v -tx1 | tr -d " \\n")
[ "$(head -c -32 "$snapshot" | sha256sum | cut -c 1-64)" = "$stored" ] || { echo "the etcd snapshot is cut or damaged"; exit 1; }
wc -c <"$snapshot"`;

/**
 * Starts a script whose arguments are the spare folder, etcd's data folder and the manifests to take away.
 * It works once, and only while no etcd runs: any other time it would take the data of a live member.
 */
export const SET_ASIDE = `set -e; spare=$1 data=$2; shift 2
[ ! -e "$spare/.done" ] || exit 0
running=$(crictl ps -q --name '^etcd$')
[ -z "$running" ] || { echo "etcd runs on this host again"; exit 1; }
mkdir -p -m 700 -- "$spare"
for manifest; do [ ! -e "$manifest" ] || mv -- "$manifest" "$spare/"; done
[ ! -e "$data/member" ] || mv -T -- "$data/member" "$spare/member"`;

export const SET_ASIDE_END = 'touch -- "$spare/.done"; sync -- "$spare"';

/** Where a victim keeps what was set aside, until the cluster is whole again. */
export const spareFolderOf = (runId: string): string => `/var/lib/quorum-drill-${runId}`;
