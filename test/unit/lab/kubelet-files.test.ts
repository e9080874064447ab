import { expect } from "chai";
import { serviceLinksOf } from "../../../lib/lab/agent/environment.js";
import { etcFilesOf } from "../../../lib/lab/agent/kubelet-files.js";
import type { PodSpec } from "../../../lib/objects/types.js";

const HOST = { hosts: "10.0.0.5 node\n", "resolv.conf": "nameserver 10.0.0.1\n" };
const filesOf = (spec: PodSpec, name = "web") =>
  etcFilesOf({ metadata: { namespace: "shop", name }, spec: { nodeName: "node", ...spec } }, "10.0.4.5", HOST);

describe("what a simulated kubelet gives a container", () => {
  it("is the resolver that its dnsPolicy and dnsConfig ask for", () => {
    const resolver = (spec: PodSpec) => filesOf(spec)["resolv.conf"];
    const cluster = "search shop.svc.cluster.local svc.cluster.local cluster.local\nnameserver 172.30.0.10\n";
    expect(resolver({})).to.equal(`${cluster}options ndots:5\n`);
    expect(resolver({ dnsPolicy: "Default" })).to.equal(HOST["resolv.conf"]);
    expect(resolver({ hostNetwork: true })).to.equal(HOST["resolv.conf"]);
    expect(resolver({ dnsPolicy: "None", dnsConfig: { nameservers: ["10.0.0.2"] } })).to.equal("nameserver 10.0.0.2\n");
    const dnsConfig = { options: [{ name: "ndots", value: "2" }, { name: "edns0" }] };
    expect(resolver({ hostNetwork: true, dnsPolicy: "ClusterFirstWithHostNet", dnsConfig })).to.equal(
      `${cluster}options ndots:2 edns0\n`,
    );
  });

  it("is its host name, which resolves", () => {
    expect(filesOf({ hostname: "db-0", subdomain: "db" }).hosts).to.include(
      "10.0.4.5\tdb-0.db.shop.svc.cluster.local\tdb-0\n",
    );
    expect(filesOf({}, `${"a".repeat(62)}-b`).hostname).to.equal(`${"a".repeat(62)}\n`);
    expect(filesOf({ hostNetwork: true })).to.include({ hostname: "node\n", hosts: HOST.hosts });
  });

  it("is no variable for a headless Service", () => {
    expect(serviceLinksOf({ metadata: { name: "db" }, spec: { clusterIP: "None" } })).to.deep.equal([]);
  });
});
