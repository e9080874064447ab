import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { kops, sshUserOf } from "../../../lib/distributions/kops/index.js";
import { draw } from "../../../lib/engine/draw.js";
import { servingNamesOf } from "../../../lib/scenarios/csr-race/steps.js";
import { copyOfSet } from "../../../lib/scenarios/late-node/workers.js";
import { asRoot } from "../../../lib/support/shell.js";

describe("the kops profile", () => {
  const { emptyMember } = kops;
  const located = (dataDir: string, ...more: string[]) =>
    emptyMember.homeFrom(
      ["ETCD_NAME=etcd-events-a", `ETCD_DATA_DIR=${dataDir}`, "MANIFEST=/m/events.manifest", ...more].join("\n"),
      "events",
      "node",
    );

  it("knows each system's user", () => {
    const systems = [
      "Ubuntu 24.04 LTS",
      "Debian GNU/Linux 12",
      "Amazon Linux 2023",
      "Flatcar Container Linux",
      "Rocky Linux 9",
      "Talos",
    ];
    expect(systems.map(sshUserOf)).to.deep.equal(["ubuntu", "admin", "ec2-user", "core", "rocky", undefined]);
  });

  it("finds the volume as the host sees it", () => {
    expect(located("/rootfs/mnt/disks/master-vol-1/data/token")).to.deep.include({
      volume: "/mnt/disks/master-vol-1",
      ports: [4002, 3997],
    });
  });

  it("takes nothing for a volume that it is not sure of", () => {
    expect(located("/var/data/token")).to.equal(undefined);
    expect(located("/mnt/master-vol-1/data/token", "MANIFEST=/m/another.manifest")).to.equal(undefined);
  });
});

describe("the copy of a worker set", () => {
  it("has one Machine, which neither the original nor a topology controller takes for its own", () => {
    const labels = {
      "cluster.x-k8s.io/cluster-name": "c",
      "cluster.x-k8s.io/deployment-name": "md",
      pool: "md",
      "topology.cluster.x-k8s.io/owned": "",
    };
    const spec = {
      replicas: 7,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { providerSpec: { value: { zone: "a" } } } },
    };
    const copy = copyOfSet(
      { metadata: { name: "md", namespace: "n", uid: "u", annotations: { autoscale: "9" } }, spec },
      "r",
    );
    const own = {
      "cluster.x-k8s.io/cluster-name": "c",
      "cluster.x-k8s.io/deployment-name": "quorum-drill-r",
      pool: "quorum-drill-r",
      "quorum-drill/set": "quorum-drill-r",
    };
    expect(copy.metadata).to.deep.equal({ name: "quorum-drill-r", namespace: "n" });
    expect(copy.spec).to.deep.equal({
      replicas: 1,
      selector: { matchLabels: own },
      template: { ...spec.template, metadata: { labels: own } },
    });
  });
});

describe("the suites' small parts", () => {
  it("asks for a kubelet's names once each", () => {
    const addresses = [
      ["InternalIP", "10.0.0.1"],
      ["Hostname", "n"],
      ["InternalDNS", "n"],
    ].map(([type, address]) => ({ type, address }));
    expect(servingNamesOf({ metadata: { name: "n" }, status: { addresses } })).to.deep.equal(["10.0.0.1", "n"]);
  });

  it("draws by the seed alone, and reaches every candidate", () => {
    const drawn = (names: string[]) => Array.from({ length: 20 }, (_, seed) => draw(seed, "victim", names, String));
    expect(drawn(["a", "b", "c"])).to.deep.equal(drawn(["c", "a", "b"]));
    expect(new Set(drawn(["a", "b", "c"])).size).to.equal(3);
  });

  it("hands a script its arguments as text", () => {
    const words = ["$(echo ran)", "it's; `x`", "-n", "a\nb"];
    const command = asRoot('printf "%s\\0" "$@"', ...words).replace(/^sudo -n /, "");
    expect(execFileSync("bash", ["-c", command], { encoding: "utf8" }).split("\0").slice(0, -1)).to.deep.equal(words);
  });
});
