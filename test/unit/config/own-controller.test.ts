import { expect } from "chai";

import { readConfig, readSuites } from "../../../lib/config/config.js";
import { readManifests } from "../../../lib/config/manifests.js";
import { rerunCommand } from "../../../lib/config/rerun.js";
import { fingerprintOf } from "../../../lib/hunt/fingerprint.js";
import { planRuns } from "../../../lib/hunt/plan.js";
import { requireUsableOptions } from "../../../lib/lab/requirements.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { quorumDrill } from "../../support/cli.js";
import { folderWith } from "../../support/manifests.js";
import { settingsOf } from "./settings.js";

const deployment = (name: string, namespace = "shop") =>
  JSON.stringify({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name, namespace },
    spec: { template: { spec: { containers: [{ name: "manager" }] } } },
  });
const MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n";
const read = (flags) => readConfig(settingsOf(flags));

function refusalOf(work: () => unknown) {
  try {
    work();
  } catch (error) {
    expect(error).to.be.instanceOf(RefusedError);
    return `${error.message} ${error.remedy}`;
  }
  expect.fail("it was not refused");
}

describe("--lab-apply", () => {
  const objectsIn = (files) => readManifests([folderWith(files)]).map(({ object }) => object);

  it("reads nested folders, Lists and empty documents, and passes over other and hidden files", () => {
    const objects = objectsIn({
      "a.yaml": `---\n${MAP}---\n# nothing\n---\n`,
      "sub/b.JSON": `{"kind":"List","items":[${deployment("b")}]}`,
      "README.md": "{",
      ".git/c.yaml": "{",
    });
    expect(objects.map(({ kind }) => kind)).to.deep.equal(["ConfigMap", "Deployment"]);
  });

  it("reads YAML as kubectl does", () => {
    const [object] = objectsIn({
      "a.yml": `${MAP}mode: 0644\nports: 22:22\nday: 2026-01-02\nx: &x { a: yes }\nz: { <<: *x }`,
    });
    expect(object).to.deep.include({ mode: 0o644, ports: "22:22", day: "2026-01-02", z: { a: true } });
  });

  it("reads what Windows saves", () => {
    const text = `\ufeff${MAP.replaceAll("\n", "\r\n")}`;
    const objects = objectsIn({ "a.yaml": text, "b.yaml": Buffer.from(text, "utf16le") });
    expect(objects.map(({ apiVersion }) => apiVersion)).to.deep.equal(["v1", "v1"]);
  });

  const cases: [string, Record<string, string>, RegExp][] = [
    ["an empty folder", {}, /holds no objects/],
    ["a Kustomize source", { "kustomization.yaml": "resources: []" }, /kustomization.yaml.*kubectl kustomize/],
    ["an object with no name", { "a.yaml": `${MAP}---\nkind: Secret` }, /a.yaml has no apiVersion.*object 2/],
    ["a Deployment with no pod", { "a.json": deployment("a").replace("containers", "x") }, /without named containers/],
  ];
  for (const [name, files, message] of cases) {
    it(`refuses ${name}`, () => expect(refusalOf(() => read({ "lab-apply": folderWith(files) }))).to.match(message));
  }

  it("names the line of broken YAML, and does not quote it", () => {
    const text = refusalOf(() => objectsIn({ "a.yaml": "data:\n  password: hunter2\n wrong: [" }));
    expect(text).to.include("a.yaml is not YAML at line 3").and.not.include("hunter2");
    for (const sign of "*!") {
      expect(refusalOf(() => objectsIn({ "a.yaml": `password: ${sign}hunter2` }))).not.to.include("hunter");
    }
  });

  it("asks which container is meant where two share a name", () => {
    const flags = { "lab-apply": folderWith({ "a.json": deployment("a"), "b.json": deployment("b") }) };
    expect(refusalOf(() => read({ ...flags, "lab-bin": "manager=/x" }))).to.include("Use a/manager or b/manager.");
    expect(refusalOf(() => read({ ...flags, "lab-bin": "a/manger=/x" }))).to.include("Did you mean a/manager?");
    expect(read({ ...flags, "lab-bin": "Shop/B/manager = /X" }).lab.binaries).to.deep.equal({ "shop/b/manager": "/X" });
  });

  it("keeps the files' content out of the configuration, and counts it in a shard's fingerprint", () => {
    const configWith = (data: string) =>
      read({ seed: "1", "lab-apply": folderWith({ "a.yaml": `${MAP}data: ${data}` }) });
    const fingerprint = (data: string) =>
      fingerprintOf(planRuns([configWith(data)], { untilFailure: false }).runs, false, new Map());
    expect(JSON.stringify(configWith("{ key: hunter2 }"))).not.to.include("hunter2");
    expect(fingerprint("{ a: b }")).to.equal(fingerprint("{ a: b }")).and.not.equal(fingerprint("{ a: c }"));
  });
});

describe("--pin and --touch", () => {
  it("take any Deployment and resource, and come back in the rerun command", () => {
    const config = read({ pin: "Shop / Web, a/b", touch: "Widgets.example.com/shop/one node, CSR", seed: "1" });
    expect(rerunCommand(config, config.plans[0])).to.include(
      "--pin a/b,shop/web --touch nodes,csrs,widgets.example.com/shop/one",
    );
  });

  it("have auto by default with --pin, and a rerun command that keeps what was asked for", () => {
    const rerunOf = (flags) => {
      const config = read({ seed: "1", ...flags });
      return [config.plans[0].touch, /--touch \S+/.exec(rerunCommand(config, config.plans[0]))?.[0]];
    };
    expect(rerunOf({ pin: "a/b" })).to.eql([["auto"], undefined]);
    expect(rerunOf({ pin: "a/b", touch: "nodes,machines" })).to.eql([["machines", "nodes"], "--touch machines,nodes"]);
    expect(rerunOf({ pin: "a/b", touch: "widgets, Auto" })).to.eql([["auto", "widgets"], "--touch auto,widgets"]);
    expect(rerunOf({})).to.eql([["machines", "nodes"], undefined]);
  });

  it("must name a workload of the manifests for doctor to pass a lab", async () => {
    const manifests = folderWith({
      "a.json": deployment("web"),
      "b.json": deployment("store").replace("Deployment", "StatefulSet"),
    });
    const findingFor = async (pin: string, ...flags: string[]) => {
      const { code, stdout } = await quorumDrill(["doctor", "--target", "lab", "--json", "--pin", pin, ...flags]);
      return { code, ...JSON.parse(stdout).checks.find(({ name }) => name.includes("--pin")) };
    };
    const [right, misspelt, otherKind, bare] = await Promise.all([
      ...["shop/web,shop/store,shop/statefulset/store", "shop/web,shop/wbe", "shop/daemonset/store"].map((pin) =>
        findingFor(pin, "--lab-apply", manifests),
      ),
      findingFor("shop/web"),
    ]);
    expect(right.status).to.equal("pass");
    for (const wrong of [misspelt, otherKind, bare]) expect(wrong).to.include({ code: 2, status: "fail" });
    expect(`${misspelt.message} ${misspelt.remedy}`).to.match(/--pin shop\/wbe .*Did you mean shop\/web\?/);
  });

  for (const flags of [{ pin: "web" }, { pin: "a/b/c" }, { pin: "../b" }, { touch: "a/../b" }, { touch: "a?b" }]) {
    it(`refuse ${JSON.stringify(flags)}`, () => expect(refusalOf(() => read(flags))).to.match(/names no .* Write/));
  }
});

describe("--lab-kubernetes and --lab-image", () => {
  it("come back in the rerun command, and an image makes the nodes real", () => {
    const config = read({ "lab-kubernetes": " v1.33 ", "lab-image": "/a b.tar", seed: "1" });
    expect(config.lab).to.deep.include({ kubernetes: "1.33", nodes: "real" });
    expect(rerunCommand(config, config.plans[0])).to.match(/--lab-kubernetes 1.33 --lab-image '\/a b.tar'$/);
  });

  for (const version of ["1.20", "1.3", "2.0", "latest", "1.21.x", "1.21;x"]) {
    it(`refuse the version ${version}`, () =>
      expect(refusalOf(() => read({ "lab-kubernetes": version }))).to.include("no version from 1.21 on"));
  }

  it("refuse what cannot run together", () => {
    const image = { "lab-image": "/a.tar" };
    expect(refusalOf(() => read({ ...image, "lab-nodes": "simulated" }))).to.include("cannot work with --lab-image");
    expect(refusalOf(() => requireUsableOptions(read(image).lab))).to.include("the lab pulls no image");
    const old = read({ "lab-nodes": "real", "lab-kubernetes": "1.21" }).lab;
    expect(refusalOf(() => requireUsableOptions(old))).to.include("real nodes need Kubernetes 1.32");
  });
});

describe("the names of suites", () => {
  const suitesOf = (...words: string[]) => readSuites(settingsOf(), words);

  it("keep the case of a file, and forgive that of a built-in one", () => {
    expect(suitesOf("/a/My.suite.ts", "Late Node", "CSR_RACE")).to.deep.equal({
      suites: ["late-node", "csr-race"],
      optional: [],
      files: ["/a/My.suite.ts"],
    });
    expect(suitesOf("/a/b.ts").suites).to.deep.equal([]);
  });

  it("get a suggestion, and may not be two files of one name", () => {
    expect(refusalOf(() => suitesOf("csr-rase"))).to.include("Did you mean csr-race?");
    expect(refusalOf(() => suitesOf("/a/x.ts", "/b/x.ts"))).to.include("two suite files are named x.ts");
  });
});
