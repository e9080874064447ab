import { expect } from "chai";
import { effectOf, offeredRestores } from "../../../lib/cluster/scripts.js";
import { restoreCommand } from "../../../lib/distributions/openshift/scripts.js";
import { parseMembers } from "../../../lib/engine/etcd.js";
import { BOOTSTRAPPER, CLIENT_SIGNER, SERVING_SIGNER } from "../../../lib/objects/names.js";
import { chooseRoles, describeMaster } from "../../../lib/scenarios/quorum-restore/masters.js";
import { isOwnCsr } from "../../../lib/scenarios/quorum-restore/replace.js";
import { nodeCertificateRequest } from "../../../lib/support/certificate-request.js";

const masters = [0, 1, 2].map((index) =>
  describeMaster(
    {
      metadata: { name: `node-${index}` },
      status: {
        addresses: [
          { type: "InternalIP", address: `10.0.0.${index}` },
          { type: "ExternalIP", address: index ? "" : "192.0.2.1" },
        ],
      },
    },
    {
      metadata: {
        name: `ci-master-${index}`,
        uid: "u",
        resourceVersion: "9",
        finalizers: ["f"],
        annotations: { a: "b" },
        labels: { role: "master" },
      },
      spec: { providerID: "aws:///z/i-1", lifecycleHooks: {}, providerSpec: { value: { zone: `zone-${index}` } } },
      status: { phase: "Running" },
    },
  ),
);
const roles = (plan: object, bastionHosts: string[] = [], pool = masters) =>
  chooseRoles(pool, { seed: 1, replaceNames: "new", ...plan }, bastionHosts);

describe("choosing the survivor", () => {
  it("draws every master from some seed, and the same one whatever the order of the list", () => {
    const drawn = (pool) => Array.from({ length: 20 }, (_, seed) => roles({ seed }, [], pool).survivor.name);
    expect(new Set(drawn(masters)).size).to.equal(3);
    expect(drawn(masters.toReversed())).to.deep.equal(drawn(masters));
  });

  it("spares the bastion's master, and refuses when it cannot", () => {
    for (const seed of [1, 2, 3, 4]) expect(roles({ seed }, ["node-2"]).survivor.name).to.equal("node-2");
    expect(() => roles({}, ["node-1", "node-2"])).to.throw("KUBE_SSH_BASTION runs on node-2");
  });

  it("reaches a master at its external address if it has one", () => {
    expect(masters.map(({ address }) => address)).to.deep.equal(["192.0.2.1", "10.0.0.1", "10.0.0.2"]);
  });

  it("replaces each victim from its own Machine, less what the cluster set", () => {
    const { victims } = roles({ survivor: "node-1" });
    expect(victims.map(({ replacement: { metadata, spec, status } }) => ({ metadata, spec, status }))).to.deep.equal(
      [
        ["ci-master-3", "zone-0"],
        ["ci-master-4", "zone-2"],
      ].map(([name, zone]) => ({
        metadata: { name, namespace: "openshift-machine-api", labels: { role: "master" } },
        spec: { providerSpec: { value: { zone } } },
        status: undefined,
      })),
    );
    expect(roles({ survivor: "node-1", replaceNames: "same" }).victims[1].replacement.metadata.name).to.equal(
      "ci-master-2",
    );
  });
});

describe("the restores that a host offers", () => {
  const scripts = (optionalBump: boolean, quorumRestore: boolean) => ({
    backup: true,
    restore: true,
    optionalBump,
    quorumRestore,
  });
  const offers = (host) => offeredRestores(host).map((restore) => `${restore}: ${effectOf(restore, host)}`);

  it("follow from its scripts", () => {
    expect(offers(scripts(false, false))).to.deep.equal(["snapshot: unbumped"]);
    expect(offers(scripts(true, false))).to.deep.equal(["snapshot: unbumped", "snapshot-bump: bumped"]);
    expect(offers(scripts(false, true))).to.deep.equal(["snapshot: bumped", "quorum: quorum"]);
  });

  it("set the bump variable only to bump, since any value turns it on", () => {
    expect(restoreCommand("snapshot", scripts(true, false), "b")).not.to.include("BUMP");
    expect(restoreCommand("snapshot-bump", scripts(true, false), "b")).to.include(
      "ETCD_ETCDCTL_RESTORE_ENABLE_BUMP=true",
    );
  });
});

describe("etcd's member list", () => {
  it("keeps all 64 bits of an ID", () => {
    const [member] = parseMembers(
      '{"members":[{"ID":13518803987065864191,"peerURLs":["https://[fd00::1]:2380"],"isLearner":true}]}',
    );
    expect(member).to.deep.equal({
      id: 13518803987065864191n.toString(16),
      name: "",
      address: "fd00::1",
      clientUrls: [],
      peerUrl: "https://[fd00::1]:2380",
      isLearner: true,
    });
  });
});

describe("the CSRs that healing may approve", () => {
  const machine = {
    metadata: { name: "m", creationTimestamp: "2026-01-01T10:00:00Z" },
    status: {
      addresses: [
        { type: "InternalDNS", address: "Node-3." },
        { type: "InternalIP", address: "10.0.0.3" },
      ],
    },
  };
  const own = async (
    node: string,
    signerName: string,
    username: string,
    names: string[] = [],
    creationTimestamp = "2026-01-01T10:00:00Z",
  ) =>
    isOwnCsr(
      {
        metadata: { name: "c", creationTimestamp },
        spec: { signerName, username, request: (await nodeCertificateRequest(node, names)).request },
      },
      machine,
    );

  it("are the replacement's client and serving requests", async () => {
    expect(await own("node-3", CLIENT_SIGNER, BOOTSTRAPPER)).to.equal(true);
    expect(await own("node-3", SERVING_SIGNER, "system:node:node-3", ["node-3", "10.0.0.3"])).to.equal(true);
  });

  const strangers: Record<string, Parameters<typeof own>> = {
    "another node's": ["node-9", CLIENT_SIGNER, BOOTSTRAPPER],
    "another requester's": ["node-3", CLIENT_SIGNER, "mallory"],
    "another signer's": ["node-3", "kubernetes.io/kube-apiserver-client", "system:node:node-3"],
    "one that a different node sent": ["node-3", SERVING_SIGNER, "system:node:node-9", ["node-3"]],
    "one for a foreign name": ["node-3", SERVING_SIGNER, "system:node:node-3", ["node-3", "api.example"]],
    "one older than the Machine": ["node-3", CLIENT_SIGNER, BOOTSTRAPPER, [], "2026-01-01T09:59:59Z"],
  };
  for (const [name, request] of Object.entries(strangers)) {
    it(`are not ${name}`, async () => expect(await own(...request)).to.equal(false));
  }
});
