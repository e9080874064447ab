import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { downloadReleases, type DownloadOptions } from "../../../lib/lab/install/download.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { packagePath } from "../../../lib/support/package-root.js";
import { PROXIED_NAME, selfSigned } from "../../support/api-server.js";
import { newFolder, start } from "../../support/cli.js";
import { startTunnelProxy } from "../../support/http-front.js";
import { freePort } from "../../support/loopback.js";
import { rejection } from "../../support/rejection.js";
import { ETCD_ARCHIVE, ETCD_STEM, ETCD_SUMS, kubernetesPath, ReleaseSite, tarGz } from "../../support/release-site.js";

const PROGRAMS = [
  "etcd",
  "etcdctl",
  "etcdutl",
  "kube-apiserver",
  "kube-controller-manager",
  "kube-scheduler",
  "kubectl",
];
const KUBECTL = kubernetesPath("kubectl");
const script = (name: string) => Buffer.from(`#!/bin/sh\necho ${name}\n`);

function expectPrograms(prefix: string) {
  expect(readdirSync(join(prefix, "bin"))).to.have.members(PROGRAMS);
  for (const name of PROGRAMS)
    expect(execFileSync(join(prefix, "bin", name), { encoding: "utf8" })).to.equal(`${name}\n`);
}

describe("downloading the lab's programs", () => {
  let site: ReleaseSite;
  let prefix: string;
  beforeEach(async () => ([site, prefix] = [await ReleaseSite.start(script), newFolder()]));
  afterEach(() => site.stop());
  const download = (options: DownloadOptions = {}) => downloadReleases(prefix, { env: site.mirrors(), ...options });
  const refusal = (options?: DownloadOptions) => rejection(download(options), RefusedError);
  const redirect = (path: string, location: string) =>
    site.faults.set(path, (response) => response.writeHead(302, { location }).end());

  it("leaves each one runnable, and says how far it is", async () => {
    const lines: string[] = [];
    await download({ onProgress: (line) => lines.push(line) });
    expectPrograms(prefix);
    expect(lines.at(-1)).to.equal("downloading kubectl (5 of 5): 100% of 1 MiB");
  });

  it("takes the last release of a Kubernetes version that is given without its last number", async () => {
    for (const [path, content] of [...site.files]) site.files.set(path.replace(/v1\.\d+\.\d+/, "v1.21.14"), content);
    site.files.set("/k8s/release/stable-1.21.txt", "v1.21.14").set("/k8s/release/stable-1.22.txt", "<html>");
    await download({ kubernetes: "1.21" });
    expectPrograms(prefix);
    expect(site.seen.at(-1).path).to.include("/v1.21.14/");
    expect((await refusal({ kubernetes: "1.22" })).message).to.include("names no release of 1.22");
  });

  it("follows a redirect, and gives a mirror's password to no other server", async () => {
    const storage = await ReleaseSite.start(script);
    redirect(KUBECTL, `http://127.0.0.1:${storage.port}${KUBECTL}?signature=1`);
    await download({ env: site.mirrors("me:secret@127.0.0.1") }).finally(() => storage.stop());
    expectPrograms(prefix);
    expect(site.seen.at(-1)).to.deep.equal({ path: KUBECTL, authorization: `Basic ${btoa("me:secret")}` });
    expect(storage.seen).to.deep.equal([{ path: `${KUBECTL}?signature=1`, authorization: undefined }]);
  });

  for (const [name, path] of Object.entries({ kubectl: KUBECTL, etcd: ETCD_ARCHIVE })) {
    it(`refuses a changed ${name}, and does not keep it`, async () => {
      site.files.set(path, name === "etcd" ? await tarGz({ [`${ETCD_STEM}/etcd`]: "changed" }) : "changed");
      const { message, remedy } = await refusal();
      expect(message).to.include(`${path} has the SHA-256`);
      expect(remedy).to.include(name === "etcd" ? "QUORUM_DRILL_ETCD_MIRROR" : "QUORUM_DRILL_KUBERNETES_MIRROR");
      expect(existsSync(join(prefix, "bin", name))).to.equal(false);
    });
  }

  it("refuses a missing checksum before it downloads a program, and shows no password", async () => {
    site.files.delete(`${KUBECTL}.sha256`);
    const { message } = await refusal({ env: site.mirrors("me:secret@127.0.0.1") });
    expect(message).to.match(/kubectl\.sha256: \S+ answered 404/);
    expect(message).not.to.include("secret");
    expect(site.seen.filter(({ path }) => !/sha256/i.test(path))).to.deep.equal([]);
  });

  const faults: [string, RegExp, () => unknown, DownloadOptions?][] = [
    ["a missing program", /kubectl: \S+ answered 404/, () => site.files.delete(KUBECTL)],
    [
      "a login page for a checksum",
      /holds no SHA-256 for kubectl/,
      () => site.files.set(`${KUBECTL}.sha256`, "<html>"),
    ],
    [
      "a list without its archive",
      /SHA256SUMS holds no SHA-256 for etcd-/,
      () => site.files.set(ETCD_SUMS, `${"0".repeat(64)}  other.zip\n`),
    ],
    ["an archive that is none", /cannot be unpacked/, () => site.publishEtcd(Buffer.from("not gzip"))],
    [
      "an archive without etcdutl",
      /has no \S+\/etcdutl$/,
      async () => site.publishEtcd(await tarGz({ [`${ETCD_STEM}/etcd`]: "x", [`${ETCD_STEM}/etcdctl`]: "x" })),
    ],
    [
      "a cut download",
      /kubectl: the connection was cut after 4 bytes/,
      () =>
        site.faults.set(KUBECTL, (response) =>
          response.writeHead(200, { "content-length": 99 }).write("half", () => response.socket!.end()),
        ),
    ],
    ["a loop of redirects", /redirects too many times/, () => redirect(KUBECTL, KUBECTL)],
    [
      "a server that never answers",
      /sent nothing for 0.1s/,
      () => site.faults.set(ETCD_SUMS, () => {}),
      { silenceMs: 100 },
    ],
    [
      "a server that stops halfway",
      /sent nothing for 0.1s/,
      () => site.faults.set(ETCD_SUMS, (response) => response.write("half")),
      { silenceMs: 100 },
    ],
    [
      "a download past its deadline",
      /timed out after 0.1s/,
      () => site.faults.set(KUBECTL, () => {}),
      { timeoutMs: 100 },
    ],
    ["a server that is down", /ECONNREFUSED/, () => site.stop()],
  ];
  for (const [fault, message, cause, options] of faults) {
    it(`refuses ${fault}, with a remedy`, async () => {
      await cause();
      const error = await refusal(options);
      expect(error.message).to.match(message);
      expect(error.remedy).to.match(/mirror/);
    });
  }

  it("ends with the caller's reason when it is cancelled", async () => {
    const [stop, reason] = [new AbortController(), new RangeError("stop")];
    site.faults.set(KUBECTL, (response) => response.write("half", () => stop.abort(reason)));
    expect(await rejection(download({ signal: stop.signal }), RangeError)).to.equal(reason);
  });

  it("names a proxy that is down, without its password", async () => {
    const port = await freePort();
    const env = { ...site.mirrors(PROXIED_NAME), HTTP_PROXY: `http://me:secret@127.0.0.1:${port}` };
    expect((await refusal({ env })).message).to.include(`through the proxy http://127.0.0.1:${port} (HTTP_PROXY)`);
  });
});

describe("downloading over HTTPS", () => {
  let site: ReleaseSite;
  const authority = join(newFolder(), "ca.crt");
  before(async () => {
    const pair = await selfSigned("CN=mirror");
    writeFileSync(authority, pair.cert);
    site = await ReleaseSite.start(script, pair);
  });
  after(() => site.stop());
  // In a process of its own, since Node.js reads NODE_EXTRA_CA_CERTS as it starts.
  const fetchPrograms = (folder: string, env: object) =>
    start([process.execPath, packagePath("scripts", "download-programs.js"), folder], {
      NODE_EXTRA_CA_CERTS: authority,
      ...env,
    }).ended;

  it("refuses an unknown authority, and says how to trust it", async () => {
    const error = await rejection(downloadReleases(newFolder(), { env: site.mirrors() }), RefusedError);
    expect(error.remedy).to.include("NODE_EXTRA_CA_CERTS");
  });

  it("goes through HTTPS_PROXY", async () => {
    const [proxy, folder] = [await startTunnelProxy(site.port), newFolder()];
    const env = { ...site.mirrors(PROXIED_NAME), HTTPS_PROXY: `http://127.0.0.1:${proxy.port}` };
    const { code, all } = await fetchPrograms(folder, env).finally(() => proxy.stop());
    expect(code, all).to.equal(0);
    expectPrograms(folder);
    expect(proxy.tunnels[0]?.target).to.equal(`${PROXIED_NAME}:${site.port}`);
  });

  it("follows no redirect to plain HTTP", async () => {
    site.faults.set(ETCD_SUMS, (response) =>
      response.writeHead(302, { location: `http://127.0.0.1:${site.port}/` }).end(),
    );
    const { code, stderr } = await fetchPrograms(newFolder(), site.mirrors());
    expect(code).to.equal(2);
    expect(stderr).to.include("redirects to an address that is not HTTPS");
  });
});
