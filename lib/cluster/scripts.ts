import { RESTORES, type Restore, type RestoreEffect } from "../config/plan.js";

export const SCRIPT_FOLDER = "/usr/local/bin";
const BUMP_VARIABLE = "ETCD_ETCDCTL_RESTORE_ENABLE_BUMP";

/** What a master's scripts can do. Early z-streams lack backports, so this is probed and not derived from a version. */
export interface Scripts {
  backup: boolean;
  restore: boolean;
  /** Late 4.11 to 4.17: the revision is bumped on request. */
  optionalBump: boolean;
  /** 4.18 and later: every restore bumps, and only etcd is restarted. */
  quorumRestore: boolean;
}

export const SCRIPT_PROBES: Record<keyof Scripts, string> = {
  backup: `test -x ${SCRIPT_FOLDER}/cluster-backup.sh`,
  restore: `test -x ${SCRIPT_FOLDER}/cluster-restore.sh`,
  optionalBump: `grep -q ${BUMP_VARIABLE} ${SCRIPT_FOLDER}/cluster-restore.sh`,
  quorumRestore: `test -x ${SCRIPT_FOLDER}/quorum-restore.sh`,
};

export function offeredRestores({ optionalBump, quorumRestore }: Scripts): Restore[] {
  const offered = { snapshot: true, "snapshot-bump": optionalBump && !quorumRestore, quorum: quorumRestore };
  return RESTORES.filter((restore) => offered[restore]);
}

export function effectOf(restore: Restore, scripts: Scripts): RestoreEffect {
  if (restore === "quorum") return "quorum";
  return restore === "snapshot-bump" || scripts.quorumRestore ? "bumped" : "unbumped";
}

/** Behind a cluster proxy the scripts pull an image through it. The host has the settings, which may hold a password. */
const WITH_PROXY = "if [ -r /etc/mco/proxy.env ]; then set -a; . /etc/mco/proxy.env; set +a; fi;";

export const backupCommand = (folder: string): string =>
  `${WITH_PROXY} sudo -n -E ${SCRIPT_FOLDER}/cluster-backup.sh ${folder}`;

export function restoreCommand(restore: Restore, scripts: Scripts, backupFolder: string): string {
  const sudo = "sudo -n -E";
  if (restore === "quorum") return `${WITH_PROXY} ${sudo} ${SCRIPT_FOLDER}/quorum-restore.sh`;
  const disable = scripts.quorumRestore ? `${sudo} ${SCRIPT_FOLDER}/disable-etcd.sh && ` : "";
  const bump = restore === "snapshot-bump" ? `env ${BUMP_VARIABLE}=true ` : "";
  return `${WITH_PROXY} ${disable}${sudo} ${bump}${SCRIPT_FOLDER}/cluster-restore.sh ${backupFolder}`;
}
