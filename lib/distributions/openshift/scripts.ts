// The commands that run OpenShift's own backup and restore scripts.
import type { SshHost } from "../../access/ssh.js";
import type { Restore } from "../../cluster/outage-plan.js";
import { VERIFY_SNAPSHOT, type Scripts } from "../../cluster/scripts.js";
import { runOn, type Access } from "../../engine/cluster.js";
import { RefusedError } from "../../support/errors.js";
import { asRoot } from "../../support/shell.js";

const FOLDER = "/usr/local/bin";
const BUMP_VARIABLE = "ETCD_ETCDCTL_RESTORE_ENABLE_BUMP";

const PROBES: Record<keyof Scripts, string> = {
  backup: `test -x ${FOLDER}/cluster-backup.sh`,
  restore: `test -x ${FOLDER}/cluster-restore.sh`,
  optionalBump: `grep -qs ${BUMP_VARIABLE} ${FOLDER}/cluster-restore.sh`,
  quorumRestore: `test -x ${FOLDER}/quorum-restore.sh`,
};

export async function probeScripts(access: Access, survivor: SshHost): Promise<Scripts> {
  const probe = Object.entries(PROBES).map(([name, test]) => `! ${test} || echo has-${name}`);
  const lines = (await runOn(access, survivor, asRoot(probe.join("; ")))).split("\n");
  const has = (name: keyof Scripts): boolean => lines.includes(`has-${name}`);
  const missing = [!has("backup") && "cluster-backup.sh", !has("restore") && "cluster-restore.sh"].filter(Boolean);
  if (missing.length > 0) {
    throw new RefusedError(
      `${survivor.name} has no ${missing.join(" or ")} in ${FOLDER}`,
      "The etcd pod installs them; check that it runs there.",
    );
  }
  return { backup: true, restore: true, optionalBump: has("optionalBump"), quorumRestore: has("quorumRestore") };
}

/** Behind a cluster proxy the scripts pull an image through it. The host has the settings, which may hold a password. */
const WITH_PROXY = "if [ -r /etc/mco/proxy.env ]; then set -a; . /etc/mco/proxy.env; set +a; fi;";

export const backupCommand = (folder: string): string =>
  `${WITH_PROXY} sudo -n -E ${FOLDER}/cluster-backup.sh ${folder}`;

export const VERIFY_BACKUP = `
cd "$1" || exit
snapshot=$(ls -v snapshot*.db | tail -n 1) archive=$(ls -v static_kuberesources*.tar.gz | tail -n 1)
[ ! -s "$snapshot" ] || { [ -s "$archive" ] && tar -tzf "$archive" >/dev/null; } || { echo "the static pod archive is missing, empty or cut"; exit 1; }${VERIFY_SNAPSHOT}`;

export function restoreCommand(restore: Restore, scripts: Scripts, backupFolder: string): string {
  const sudo = "sudo -n -E";
  if (restore === "quorum") return `${WITH_PROXY} ${sudo} ${FOLDER}/quorum-restore.sh`;
  const disable = scripts.quorumRestore ? `${sudo} ${FOLDER}/disable-etcd.sh && ` : "";
  const bump = restore === "snapshot-bump" ? `env ${BUMP_VARIABLE}=true ` : "";
  return `${WITH_PROXY} ${disable}${sudo} ${bump}${FOLDER}/cluster-restore.sh ${backupFolder}`;
}

/** A second run of the script deletes the only copy of the original data, so that is moved out of its way. */
export const keepOriginalData = (attempt: number): string =>
  `${asRoot('[ ! -d "$1" ] || mv -T -- "$1" "$1-before-attempt-$2"', "/var/lib/etcd-backup/member", String(attempt))} || exit; `;
