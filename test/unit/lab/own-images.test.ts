import { expect } from "chai";
import { X509Certificate } from "node:crypto";
import { execFileSync } from "node:child_process";
import { gzipSync } from "node:zlib";
import { imagesIn } from "../../../lib/lab/own/image-archives.js";
import { fullImageName, loadedImageFor } from "../../../lib/lab/own/image-names.js";
import { imageArchive } from "../../../lib/lab/real/image-archive.js";
import { withCertificates } from "../../../lib/lab/supervisor/own-certificates.js";
import { needsWebhook } from "../../../lib/lab/supervisor/own-webhooks.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { fileWith, folderWith, shopObject } from "../../support/manifests.js";
import { rejection } from "../../support/rejection.js";

const tarOf = (files: Record<string, unknown>) => {
  const folder = folderWith(
    Object.fromEntries(Object.entries(files).map(([name, one]) => [name, JSON.stringify(one)])),
  );
  return execFileSync("tar", ["-c", "-C", folder, "."]);
};
const namesIn = (archive: Buffer) => imagesIn([fileWith("image.tar", archive)]);
const indexWith = (annotations: object) => ({ "index.json": { manifests: [{ annotations }] } });

describe("an archive of --lab-image", () => {
  it("may come from docker save, also through gzip, or be an OCI archive", async () => {
    const saved = await imageArchive([{ name: "web:1" }, { name: "example.com/a/b:2" }]);
    for (const archive of [saved, gzipSync(saved)])
      expect(await namesIn(archive)).to.eql(["docker.io/library/web:1", "example.com/a/b:2"]);
    expect(await namesIn(tarOf(indexWith({ "org.opencontainers.image.ref.name": "localhost/web:1" })))).to.eql([
      "localhost/web:1",
    ]);
  });

  const cases: [string, () => Promise<Buffer> | Buffer][] = [
    ["is not a complete .tar", async () => (await imageArchive([{ name: "web:1" }])).subarray(0, 2000)],
    ["is not a complete .tar", () => Buffer.from("FROM scratch\n".repeat(99))],
    ["holds no image", () => tarOf({ "etc/a": {} })],
    ["no full name", () => tarOf({ "manifest.json": [{ RepoTags: null }] })],
    ["no full name", () => tarOf(indexWith({ "org.opencontainers.image.ref.name": "latest" }))],
    [
      "is built for linux/s390x",
      () => tarOf({ "manifest.json": [], a: { rootfs: {}, os: "linux", architecture: "s390x" } }),
    ],
  ];
  for (const [message, make] of cases) {
    it(`is refused if it ${message}`, async () =>
      expect((await rejection(namesIn(await make()), RefusedError)).message).to.include(message));
  }

  it("serves a container by its image's name, or else by its repository if that is clear", () => {
    expect(["a", "b/a:1", "host:5000/a", "a:1@sha256:00"].map(fullImageName)).to.eql([
      "docker.io/library/a:latest",
      "docker.io/b/a:1",
      "host:5000/a:latest",
      "docker.io/library/a:1",
    ]);
    const loaded = ["localhost/a:dev", "example.com/b:1", "example.com/b:2"];
    const wanted = ["a", "example.com/b:2", "example.com/b:3", "example.com/a"];
    expect(wanted.map((name) => loadedImageFor(name, loaded))).to.eql([loaded[0], loaded[2], undefined, undefined]);
  });
});

describe("a team's webhook", () => {
  const hook = (annotations: object) => ({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: "hook", annotations },
    webhooks: [{ clientConfig: {}, rules: [{ apiGroups: ["example.com", ""] }] }],
  });
  const filed = (...objects) => objects.map((object) => ({ file: "a.yaml", object }));
  const FROM_HELM = shopObject("Service", "bare", { metadata: { name: "bare", annotations: null } });
  const issuers = {
    "cert-manager": [
      hook({ "cert-manager.io/inject-ca-from": "shop/serving" }),
      shopObject("Certificate", "serving", {
        apiVersion: "cert-manager.io/v1",
        spec: { secretName: "tls", dnsNames: ["web.shop.svc"] },
      }),
    ],
    "OpenShift's service CA": [
      hook({ "service.beta.openshift.io/inject-cabundle": "true" }),
      shopObject("Service", "web", {
        metadata: {
          namespace: "shop",
          name: "web",
          annotations: { "service.beta.openshift.io/serving-cert-secret-name": "tls" },
        },
      }),
    ],
  };
  for (const [issuer, objects] of Object.entries(issuers)) {
    it(`gets the certificate and the CA that ${issuer} would give it`, async () => {
      const result = (await withCertificates(filed(...objects.toSpliced(1, 0, FROM_HELM)))).map(({ object }) => object);
      const authority = new X509Certificate(atob(result[0].webhooks[0].clientConfig.caBundle));
      const certificate = new X509Certificate(atob(result.at(-1).data["tls.crt"]));
      expect(result.at(-1).metadata).to.eql({ namespace: "shop", name: "tls" });
      expect([certificate.verify(authority.publicKey), certificate.checkHost("web.shop.svc")]).to.eql([
        true,
        "web.shop.svc",
      ]);
    });
  }

  it("is up before the custom resources that it admits are applied", () => {
    const definition = {
      kind: "CustomResourceDefinition",
      apiVersion: "a/v1",
      metadata: { name: "widgets.example.com" },
    };
    const waits = (apiVersion: string) => needsWebhook({ apiVersion } as never, filed(hook({}), definition));
    expect(["example.com/v1", "v1", "other.com/v1"].map(waits)).to.eql([true, false, false]);
  });
});
