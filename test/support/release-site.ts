import { createHash } from "node:crypto";
import http, { type ServerResponse } from "node:http";
import https from "node:https";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { pack } from "tar-stream";
import { KUBERNETES_NODE_PROGRAMS, NODE_MIRROR_VARIABLES, VERSIONS } from "../../lib/lab/install/node-releases.js";
import { ETCD_VERSION, KUBERNETES_PROGRAMS, KUBERNETES_VERSION } from "../../lib/lab/install/releases.js";
import { listen } from "./loopback.js";

const ARCH = process.arch === "x64" ? "amd64" : process.arch;
export const ETCD_STEM = `etcd-v${ETCD_VERSION}-linux-${ARCH}`;
export const ETCD_ARCHIVE = `/etcd/v${ETCD_VERSION}/${ETCD_STEM}.tar.gz`;
export const ETCD_SUMS = `/etcd/v${ETCD_VERSION}/SHA256SUMS`;
export const kubernetesPath = (file: string) => `/k8s/release/v${KUBERNETES_VERSION}/bin/linux/${ARCH}/${file}`;

const sha256 = (content: Buffer) => createHash("sha256").update(content).digest("hex");

export async function tarGz(files: Record<string, Buffer | string>): Promise<Buffer> {
  const tar = pack();
  for (const [name, content] of Object.entries(files)) tar.entry({ name }, content);
  tar.finalize();
  return gzipSync(await buffer(tar), { level: 1 });
}

/** A file server on loopback, with Kubernetes under /k8s and etcd under /etcd as their makers lay them out. */
export class ReleaseSite {
  readonly files = new Map<string, Buffer | string>();
  /** By path: answers in the server's place, or calls `pass`. Doing neither leaves the request hanging. */
  readonly faults = new Map<string, (response: ServerResponse, pass: () => void) => void>();
  readonly seen: { path: string; authorization?: string }[] = [];
  port = 0;
  readonly #server: http.Server;

  private constructor(readonly tls?: https.ServerOptions) {
    this.#server = tls ? https.createServer(tls) : http.createServer();
    this.#server.on("request", ({ url: path = "", headers: { authorization } }, response) => {
      this.seen.push({ path, authorization });
      const content = this.files.get(path.replace(/\?.*/, ""));
      const pass = () => (content === undefined ? response.writeHead(404).end() : response.end(content));
      (this.faults.get(path) ?? pass)(response, pass);
    });
  }

  static async start(contentOf: (program: string) => Buffer, tls?: https.ServerOptions): Promise<ReleaseSite> {
    const site = new ReleaseSite(tls);
    for (const name of KUBERNETES_PROGRAMS) {
      const content = contentOf(name);
      site.files.set(kubernetesPath(name), content).set(kubernetesPath(`${name}.sha256`), sha256(content));
    }
    const programs = ["etcd", "etcdctl", "etcdutl"].map((name) => [`${ETCD_STEM}/${name}`, contentOf(name)]);
    site.publishEtcd(await tarGz({ [`${ETCD_STEM}/Documentation/etcd`]: "prose", ...Object.fromEntries(programs) }));
    site.port = await listen(site.#server);
    return site;
  }

  publishEtcd(archive: Buffer): void {
    const sums = [
      `${"0".repeat(64)}  etcd-v${ETCD_VERSION}-darwin-${ARCH}.zip`,
      `${sha256(archive)}  ${ETCD_STEM}.tar.gz`,
      `${"f".repeat(64)}  etcd-v${ETCD_VERSION}-linux-s390x.tar.gz`,
    ];
    this.files.set(ETCD_ARCHIVE, archive).set(ETCD_SUMS, `${sums.join("\n")}\n`);
  }

  /** Adds what real nodes need, under /github, with each maker's own names and form of checksum. */
  async publishNodePrograms(contentOf: (program: string) => Buffer): Promise<void> {
    for (const name of KUBERNETES_NODE_PROGRAMS) {
      const content = contentOf(name);
      this.files.set(kubernetesPath(name), content).set(kubernetesPath(`${name}.sha256`), sha256(content));
    }
    const archive = (folder: string, ...names: string[]) =>
      tarGz(Object.fromEntries(names.map((name) => [folder + name, contentOf(name)])));
    const publish = (tag: string, name: string, content: Buffer, checksums: string, preamble = "") =>
      this.files
        .set(`/github/${tag}/${name}`, content)
        .set(`/github/${tag}/${checksums}`, `${preamble}${sha256(content)}  ${name}\n`);

    const containerd = `containerd-static-${VERSIONS.CONTAINERD}-linux-${ARCH}.tar.gz`;
    const runtime = await archive("bin/", "containerd", "containerd-shim-runc-v2", "ctr");
    publish(`v${VERSIONS.CONTAINERD}`, containerd, runtime, `${containerd}.sha256sum`);
    const cni = `cni-plugins-linux-${ARCH}-v${VERSIONS.CNI}.tgz`;
    publish(`v${VERSIONS.CNI}`, cni, await archive("./", "bridge", "ptp", "host-local", "loopback"), `${cni}.sha256`);
    const coredns = `coredns_${VERSIONS.COREDNS}_linux_${ARCH}.tgz`;
    publish(`v${VERSIONS.COREDNS}`, coredns, await archive("", "coredns"), `${coredns}.sha256`);
    const signed = `-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n${"0".repeat(64)}  runc.s390x\n`;
    publish(`v${VERSIONS.RUNC}`, `runc.${ARCH}`, contentOf("runc"), "runc.sha256sum", signed);
    publish(`jq-${VERSIONS.JQ}`, `jq-linux-${ARCH}`, contentOf("jq"), "sha256sum.txt");
  }

  /** All seven, for a test of real nodes. */
  nodeMirrors(): Record<string, string> {
    const github = `http://127.0.0.1:${this.port}/github`;
    return { ...this.mirrors(), ...Object.fromEntries(NODE_MIRROR_VARIABLES.map((name) => [name, github])) };
  }

  /** Always both, so that no test can reach a maker's own site. */
  mirrors(host = "127.0.0.1") {
    const origin = `${this.tls ? "https" : "http"}://${host}:${this.port}`;
    return { QUORUM_DRILL_KUBERNETES_MIRROR: `${origin}/k8s`, QUORUM_DRILL_ETCD_MIRROR: `${origin}/etcd/` };
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }
}
