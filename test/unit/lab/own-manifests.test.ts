import { expect } from "chai";
import { expand } from "../../../lib/lab/agent/environment.js";
import { commandOf } from "../../../lib/lab/agent/launch.js";
import { fitToLab } from "../../../lib/lab/supervisor/own-manifests.js";

describe("a user's manifests in the lab", () => {
  const spec = {
    initContainers: [{ name: "migrate" }],
    containers: [{ name: "manager" }, { name: "proxy" }],
    volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }],
  };
  const objects = [
    { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: "web", uid: "old" }, spec: { template: { spec } } },
    {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name: "hook" },
    },
    { apiVersion: "v1", kind: "Secret", metadata: { name: "key" } },
    { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } },
  ];
  const warnings: string[] = [];
  const manifests = objects.map((object) => ({ file: "a.yaml", object }));
  const fitted = fitToLab(manifests, { binaries: { manager: "/x" } }, (text) => warnings.push(text));

  it("are applied with what runs last", () => {
    expect(fitted.map(({ object }) => object.kind)).to.deep.equal(["Namespace", "Secret", "Deployment"]);
    expect(fitted[2].object.metadata.uid).to.equal(undefined);
  });

  it("give a warning for each thing that the lab does not do", () => {
    expect(warnings).to.deep.equal([
      "the volume data of Deployment web is an empty folder",
      "the container proxy of Deployment web has no binary, and runs nothing. To run it, give --lab-bin web/proxy=<path>, or its image with --lab-image",
      "the init container migrate of Deployment web is not run: it needs real nodes and its image, so add --lab-image",
      "ValidatingWebhookConfiguration hook is left out: it needs real nodes, so add --lab-nodes real or --lab-image",
    ]);
  });

  it("run as shipped on real nodes, where their images are loaded", () => {
    const container = { name: "manager", image: "web:v2", command: ["/web"], imagePullPolicy: "Always" };
    const pod = { initContainers: [{ name: "migrate", image: "web" }], containers: [container] };
    const shipped = manifests.with(0, { file: "a.yaml", object: { ...objects[0], spec: { template: { spec: pod } } } });
    const [image, said] = ["docker.io/library/web:latest", []];
    const all = fitToLab(shipped, { binaries: {}, images: {}, ownImages: [image] }, (text) => said.push(text));
    expect(all.map(({ object }) => object.metadata.name)).to.eql(["shop", "key", "web", "hook"]);
    expect(all[2].object.spec.template.spec).to.deep.include({
      containers: [{ ...container, image, imagePullPolicy: "Never" }],
      initContainers: [{ name: "migrate", image, imagePullPolicy: "Never" }],
    });
    expect(said).to.eql([`the container manager of Deployment web runs ${image} in place of web:v2`]);
  });

  it("have an empty folder for each claim of a StatefulSet", () => {
    const spec = { volumeClaimTemplates: [{ metadata: { name: "store" } }], template: { spec: { containers: [] } } };
    const object = { apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name: "db" }, spec };
    const [set] = fitToLab([{ file: "a.yaml", object }], { binaries: {} }, () => undefined);
    expect(set.object.spec.volumeClaimTemplates).to.deep.equal([]);
    expect(set.object.spec.template.spec.volumes).to.deep.equal([{ name: "store", emptyDir: {} }]);
  });
});

describe("a container's command", () => {
  const image = { command: ["/opt/x/manager"], args: ["-v=6"], digest: "" };

  it("has its variables filled in as a kubelet does", () => {
    expect(expand("$(A) $$(A) $(B) $A $(toString)", { A: "$(B)" })).to.equal("$(B) $(A) $(B) $A $(toString)");
  });

  it("has the binary for its first word", () => {
    const command = commandOf({ name: "c", command: ["/manager", "run"], args: ["--in=$(A)"] }, image, { A: "a b" });
    expect(command).to.deep.equal(["/opt/x/manager", "run", "--in=a b", "-v=6"]);
  });

  it("keeps node and its flags, and has the script in place of the image's", () => {
    const script = { command: ["node", "/opt/x/main.js"], args: [], digest: "" };
    const wordsOf = (...command: string[]) => commandOf({ name: "c", command }, script, {}).join(" ");
    expect(wordsOf("/bin/node", "--trace-warnings", "dist/main.js", "-v")).to.equal(
      "node --trace-warnings /opt/x/main.js -v",
    );
    expect(wordsOf("sh", "-c", "exec node main.js -v")).to.equal("sh -c exec node /opt/x/main.js -v");
    expect(wordsOf("sh", "-c", "exec /app/main.js -v")).to.equal("sh -c exec node /opt/x/main.js -v");
  });

  it("keeps a shell, and has the binary in its script", () => {
    const args = ['cp /etc/a /tmp/a; exec "/usr/bin/manager" --config=/etc/manager'];
    expect(commandOf({ name: "c", command: ["/bin/bash", "-c"], args }, image, {})).to.deep.equal([
      "bash",
      "-c",
      "cp /etc/a /tmp/a; exec /opt/x/manager -v=6 --config=/etc/manager",
    ]);
  });
});
