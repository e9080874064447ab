import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { newFolder } from "./cli.js";

const SAYS = {
  ctr: "ctr github.com/containerd/containerd 1.6.20~ds1",
  etcd: "etcd Version: 3.5.16",
  nft: "nftables v1.0.6 (Lester Gooch #5)",
  coredns: "CoreDNS-1.11.3",
  kubeadm: 'kubeadm version: &version.Info{Major:"1", Minor:"33", GitVersion:"v1.33.4"}',
};

/** A script that gives its version as the real program does, and otherwise its name. */
export const standIn = (name: string, says: string = SAYS[name] ?? name) => Buffer.from(`#!/bin/sh\necho '${says}'\n`);

export function folderOf(names: readonly string[], says: Record<string, string> = {}, folder = newFolder()): string {
  mkdirSync(folder, { recursive: true });
  for (const name of names) writeFileSync(join(folder, name), standIn(name, says[name]), { mode: 0o755 });
  return folder;
}
