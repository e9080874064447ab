import { expect } from "chai";
import { load } from "js-yaml";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fillIn, readOperatorScripts } from "../../../lib/lab/openshift-nodes/operator-scripts.js";
import { RefusedError } from "../../../lib/support/errors.js";

const POD = `metadata: { labels: { revision: "REVISION" } }
spec:
  containers:
  - image: \${IMAGE}
    command: ["sh", "-c", "OWN=1; serve \${OWN} \${ETCD_DATA_DIR} \${NODE_NODE_ENVVAR_NAME_IP} \${LISTEN_ON_ALL_IPS} NODE_NAME.crt"]
    env:
\${COMPUTED_ENV_VARS}
      - { name: LAST, value: "1" }
`;
const FILES = {
  "cluster-backup.sh": "save ${NODE_NODE_ENVVAR_NAME_IP} ${IMAGE} $& \r\n",
  "cluster-restore.sh": "restore\n",
  "etcd-common-tools": "tools\n",
  "restore-pod.yaml": POD,
};
const NEWER = { "quorum-restore.sh": "force\n", "disable-etcd.sh": "park\n", "quorum-restore-pod.yaml": POD };

describe("the folder of --lab-scripts", () => {
  let root: string;
  beforeEach(() => (root = mkdtempSync(join(tmpdir(), "scripts-"))));
  afterEach(() => rmSync(root, { recursive: true }));

  function write(files: Record<string, string | undefined>, under = "") {
    mkdirSync(join(root, under), { recursive: true });
    for (const [name, text] of Object.entries(files)) if (text) writeFileSync(join(root, under, name), text);
    return root;
  }

  it("has only its placeholders filled in", () => {
    const scripts = readOperatorScripts(write(FILES), "openshift-4.8");
    const filled = fillIn(scripts, { name: "ip-10-0-1-2.ec2.internal", address: "10.0.1.2" });
    const variable = "NODE_ip_10_0_1_2_ec2_internal_IP";
    expect(filled["cluster-backup.sh"]).to.equal(`save \${${variable}} \${IMAGE} $& \r\n`);
    expect(filled["cluster-restore.sh"]).to.equal("restore\n");

    const { metadata, spec } = load(filled["restore-pod.yaml"]!) as { metadata; spec };
    const [{ image, command, env }] = spec.containers;
    expect([metadata.labels.revision, image]).to.deep.equal(["1", "lab/etcd:latest"]);
    expect(command[2]).to.equal(
      `OWN=1; serve \${OWN} \${ETCD_DATA_DIR} \${${variable}} 0.0.0.0 ip-10-0-1-2.ec2.internal.crt`,
    );
    expect(env).to.deep.include.members([
      { name: variable, value: "10.0.1.2" },
      { name: "LAST", value: "1" },
    ]);
  });

  it("may be the root of a checkout", () => {
    const files = { ...FILES, ...NEWER };
    expect(readOperatorScripts(write(files, "bindata/etcd"), "openshift-4.20")).to.deep.equal(files);
  });

  const refusals = [
    ["lacks a file", { "etcd-common-tools": undefined }, "openshift-4.8", "has no etcd-common-tools"],
    ["is older than the flavor", {}, "openshift-4.20", "has no quorum-restore.sh, disable-etcd.sh, quorum-restore-pod"],
    ["is newer than the flavor", NEWER, "openshift-4.14", "is of OpenShift 4.18 or later"],
    ["has a new placeholder", { "restore-pod.yaml": `${POD}x: \${QUOTA}` }, "openshift-4.8", "${QUOTA} in restore-pod"],
    [
      "has a Go action",
      { "restore-pod.yaml": `${POD}x: {{ .Quota }}` },
      "openshift-4.8",
      "{{ .Quota }} in restore-pod",
    ],
    [
      "has a Go template",
      { "restore-pod.yaml": undefined, "restore-pod.gotpl.yaml": "x" },
      "openshift-4.8",
      "template",
    ],
    ["has a broken pod", { "restore-pod.yaml": `${POD}x: [` }, "openshift-4.8", "restore-pod.yaml that is not YAML"],
  ] as const;
  for (const [fault, changes, flavor, message] of refusals) {
    it(`is refused if it ${fault}`, () => {
      expect(() => readOperatorScripts(write({ ...FILES, ...changes }), flavor)).to.throw(RefusedError, message);
    });
  }

  it("is refused if it is not there", () => {
    expect(() => readOperatorScripts(join(root, "typo"), "openshift-4.8")).to.throw(RefusedError, "is not a folder");
  });
});
