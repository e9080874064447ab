import { expect } from "chai";
import { dump } from "js-yaml";
import { execFileSync } from "node:child_process";
import { linkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import { readSnapshot } from "../../../lib/snapshot/read.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { quorumDrill } from "../../support/cli.js";
import { Case, gistOf, LOG } from "../checks/case.js";
import { Cluster } from "../checks/cluster.js";
import { read, rejection, scratch, under, without, write, type Files } from "./files.js";

const NAMESPACE = "openshift-cluster-machine-approver";
const [POD, CONTAINER] = ["machine-approver-5d8f7c6b9-abcde", "machine-approver-controller"];
const { files } = new Case("expired-certs-one-worker");
const [nodes, machines, csrs, pods] = ["nodes", "machines", "csr", "pods"].map(
  (name) => JSON.parse(files[`${name}.json`]!).items,
);

const json = (value: object): string => `${JSON.stringify(value, null, 4)}\n`;
const list = (items: object[]): object => ({ apiVersion: "v1", items, kind: "List" });
/** As client-go prints it: the List has the kind, and its items do not. */
const typed = (items): object => ({
  kind: `${items[0].kind}List`,
  apiVersion: items[0].apiVersion,
  items: items.map((item) => ({ ...item, kind: undefined, apiVersion: undefined })),
});
const mark = (word: string): string => `==== ${word} logs for container ${CONTAINER} of pod ${NAMESPACE}/${POD} ====\n`;
const dumpedLog = mark("START") + files[LOG] + mark("END");
const noPods = json({ kind: "PodList", apiVersion: "v1", items: [] });

const FORMS: Record<string, Files> = {
  "other names and letter cases": {
    "NODES.JSON": json(list(nodes)),
    "Machines.json": json(list(machines)),
    "csrs.json": json(list(csrs)),
    "Pods.json": json(list(pods)),
    [LOG]: files[LOG]!,
  },
  "names that say nothing": {
    "out1.txt": dump(list(nodes)),
    "a/b": dump(list([...machines, ...csrs, ...pods])),
    "approver.log": files[LOG]!,
  },
  "a folder for each kind": {
    ...Object.fromEntries(
      [...nodes, ...machines, ...csrs, ...pods].map((one) => [`${one.kind}s/${one.metadata.name}.yml`, dump(one)]),
    ),
    [LOG]: files[LOG]!,
  },
  "a cluster-info dump": {
    "nodes.json": json(typed(nodes)),
    "default/pods.json": noPods,
    [`${NAMESPACE}/pods.json`]: json(typed(pods)),
    [`${NAMESPACE}/${POD}/logs.txt`]: dumpedLog,
    "more.yaml": [...machines, ...csrs].map((one) => dump(one)).join("---\n"),
  },
  "a cluster-info dump on stdout": {
    dump: json(typed(nodes)) + noPods + json(typed(pods)) + dumpedLog + json(typed(machines)) + json(typed(csrs)),
  },
  "a support bundle": under("support-bundle-2026-03-10T12_00_00/cluster-resources", {
    "nodes.json": json(typed(nodes)),
    "certificatesigningrequests.json": json(typed(csrs)),
    "pods/default.json": noPods,
    [`pods/${NAMESPACE}.json`]: json(typed(pods)),
    [`pods/logs/${NAMESPACE}/${POD}/${CONTAINER}.log`]: files[LOG]!,
    "custom-resources/machines.machine.openshift.io/openshift-machine-api.json": json(machines),
    "custom-resources/machines.machine.openshift.io/openshift-machine-api.yaml": dump(machines),
    "custom-resources/nodes.longhorn.io/longhorn-system.yaml": dump([
      { ...nodes[0], apiVersion: "longhorn.io/v1beta2" },
    ]),
  }),
};

function tar(folder: string, ...words: string[]): string {
  const archive = join(scratch(), "snapshot.tar");
  execFileSync("tar", ["-cf", archive, "-C", folder, ...words]);
  return archive;
}

describe("snapshots as people send them", () => {
  for (const [form, saved] of Object.entries(FORMS)) {
    it(`reads ${form}, and cites the right lines`, async () => {
      const diagnosis = diagnose(await read(saved));
      expect(gistOf(diagnosis)).to.equal("fail certificates-expired");
      expect(diagnosis.counts).to.eql({ nodes: 4, readyNodes: 3, machines: 4, csrs: 3, pendingCsrs: 3 });
      expect(diagnosis.warnings).to.eql([]);
      expect(diagnosis.checks.find(({ id }) => id === "approver-running")?.status).to.equal("pass");
      const { file, line, text } = diagnosis.findings[0]!.evidence.find((one) => one.text.includes("already exists"))!;
      expect(String(saved[file]).split("\n")[line - 1]).to.equal(text);
    });
  }

  it("reads one file that is given by itself", async () => {
    const path = join(write(FORMS["a cluster-info dump on stdout"]!), "dump");
    expect(gistOf(diagnose(await readSnapshot(path)))).to.equal("fail certificates-expired");
  });

  it("does not take the pods of another namespace for the approver's absence", async () => {
    const others = json(list([{ kind: "Pod", metadata: { name: "a", namespace: "shop" } }]));
    for (const saved of [{ "pods.json": others }, { "default/pods.json": noPods }]) {
      expect(await read({ ...without(files, /^pods/), ...saved })).not.to.have.property("pods");
    }
  });

  it("leaves out a manifest that was never applied", async () => {
    const manifest = dump({
      apiVersion: "machine.openshift.io/v1beta1",
      kind: "Machine",
      metadata: { name: "new" },
      spec: {},
    });
    expect((await read({ ...files, "openshift/99_master-0.yaml": manifest })).machines).to.have.length(4);
  });

  it("takes a kind that a must-gather lacks from a file within it, and no second copy", async () => {
    const gathered = without((await Cluster.healthy()).files(), /certificatesigningrequests/);
    const snapshot = await read({ ...gathered, "mine/a.yaml": dump(list(csrs)), "mine/b.yaml": dump(list(machines)) });
    expect([snapshot.csrs?.length, snapshot.machines?.length]).to.eql([3, 3]);
    expect(snapshot.warnings).to.eql(["mine/b.yaml was not read: its Machine objects may be of another time"]);
  });

  const SKIPPED = {
    "csr.txt": "NAME AGE SIGNERNAME\n",
    "pending-csrs.json": "error: You must be logged in",
    "etcd_info/member_list.txt": "| ID | STATUS |",
    "pasted.txt": `$ oc get machines -o yaml\n${dump(list(machines))}`,
    "must-gather.tar.gz": "",
    "capi.yaml": dump({ ...machines[0], apiVersion: "cluster.x-k8s.io/v1beta1" }),
    "cut.yaml": dump(list(machines)).slice(0, 1500),
    "machines.yaml.zst": Buffer.from("28b52ffd0058", "hex"),
  };
  for (const [name, content] of Object.entries(SKIPPED)) {
    it(`warns of ${name}`, async () => {
      const { warnings } = await read({ ...files, [name]: content, "notes.txt": "hello", "oc_cmds/nodes": "NAME" });
      expect(warnings.map((warning) => warning.split(" ")[0])).to.eql([name]);
    });
  }

  it("follows hard and symbolic links in a tar", async () => {
    const folder = write({
      ...without(files, /^(nodes|csr)\.json|\.log$/),
      "0/a.bin": files[LOG]!,
      "0/b.gz": files["nodes.json"]!,
      "0/c": files["csr.json"]!,
    });
    write({ "pods/.keep": "" }, folder);
    linkSync(join(folder, "0/a.bin"), join(folder, LOG));
    linkSync(join(folder, "0/a.bin"), join(folder, LOG.replace(".log", "_previous.log")));
    linkSync(join(folder, "0/b.gz"), join(folder, "nodes.json"));
    symlinkSync("0/c", join(folder, "csr.json"));
    const snapshot = await readSnapshot(tar(folder, "--sort=name", "."));
    expect(snapshot.approverLogs).to.have.length(2);
    expect(snapshot.csrs?.[0]?.source.file).to.equal("csr.json");
    expect(snapshot).to.eql(await readSnapshot(folder));
  });

  for (const [packer, magic] of [
    ["zstd", "28b52ffd0058"],
    ["bzip2", "425a68393141"],
  ]) {
    it(`refuses ${packer} by name, with the command that unpacks it`, async () => {
      const error = await rejection(readSnapshot(join(write({ "my case": Buffer.from(magic!, "hex") }), "my case")));
      expect(error).to.be.instanceOf(RefusedError);
      expect(error.message).to.include(`compressed with ${packer}`);
      expect(error.remedy).to.match(new RegExp(`tar --${packer} -xf '.*my case' -C snapshot$`));
    });
  }
});

describe("the commands", () => {
  it("diagnose says in its first line what a pass did not look at", async () => {
    const { code, stdout } = await quorumDrill([
      "diagnose",
      write({ "nodes.json": new Case("plain-kubernetes-dump").files["nodes.json"]! }),
    ]);
    expect(code).to.equal(0);
    expect(stdout.replace(/\s+/g, " ")).to.match(
      /^PASS nothing wrong was found: 2 of 5 checks held; not judged: csrs-issued, etcd-healthy/,
    );
  });

  it("diff gives no verdict on snapshots that share no kind", async () => {
    const [before, after] = ["nodes.json", "csr.json"].map((name) => write({ [name]: files[name]! }));
    const { code, all } = await quorumDrill(["diff", before!, after!]);
    expect(code).to.equal(3);
    expect(all.replace(/\s+/g, " ")).to.include("nothing was compared");
    expect((await quorumDrill(["diff", before!, before!])).code).to.equal(0);
  });
});
