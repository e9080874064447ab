import { expect } from "chai";
import * as rules from "../../../lib/lab/approver/rules.js";
import { BOOTSTRAPPER } from "../../../lib/objects/names.js";

const request = {
  commonName: "system:node:n",
  organizations: ["system:nodes"],
  dnsNames: [],
  ipAddresses: [],
  emails: [],
};
const at = (creationTimestamp: string) => ({ metadata: { name: "x", creationTimestamp } });
const addresses = [
  { type: "InternalDNS", address: "n" },
  { type: "InternalIP", address: "10.0.0.1" },
];
const [fresh, linked] = [undefined, { name: "n" }].map((nodeRef) => ({
  ...at("2026-01-01T10:00:00Z"),
  status: { addresses, nodeRef },
}));

describe("the reference approver's rules", () => {
  const client = (time: string, node, machines) => rules.refuseClient(at(`2026-01-01T${time}Z`), "n", node, machines);

  it("admit a new Machine's client CSR, strictly inside its window", () => {
    const approved = ["09:59:50", "09:59:51", "11:59:59", "12:00:00"].map(
      (time) => client(time, undefined, [fresh]) === undefined,
    );
    expect(approved).to.deep.equal([false, true, true, false]);
  });

  it("look again only for a Machine that is missing", () => {
    expect([
      client("10:01:00", {}, [fresh]),
      client("10:01:00", undefined, []),
      client("10:01:00", undefined, [linked]),
    ]).to.deep.equal([
      { message: "node n already exists, cannot approve", retry: false },
      { message: "failed to find machine for node n, cannot approve", retry: true },
      { message: "machine for node n already has node ref, cannot approve", retry: false },
    ]);
  });

  it("take a client CSR only from the bootstrapper, with exactly its groups", () => {
    const groups = [
      "system:serviceaccounts",
      "system:serviceaccounts:openshift-machine-config-operator",
      "system:authenticated",
    ];
    const specs = [
      { username: BOOTSTRAPPER, groups },
      { username: "admin", groups },
      { username: BOOTSTRAPPER, groups: [...groups, "more"] },
    ];
    expect(specs.map((spec) => rules.refuseRequester({ spec }, request) === undefined)).to.deep.equal([
      true,
      false,
      false,
    ]);
  });

  it("admit a serving CSR only from its node, for its linked Machine's addresses", () => {
    const spec = {
      username: "system:node:n",
      groups: ["system:nodes", "system:authenticated"],
      usages: ["digital signature", "server auth"],
    };
    expect(rules.refuseServingShape({ spec }, request)).to.equal(undefined);
    expect(rules.refuseServingShape({ spec: { ...spec, username: "system:node:m" } }, request).message).to.include(
      "Mismatched CommonName",
    );

    const names = (extra: object, machine = linked) =>
      rules.refuseServingNames({ ...request, ...extra }, [machine])?.message;
    expect(names({ dnsNames: ["n"], ipAddresses: ["10.0.0.1"] })).to.equal(undefined);
    expect(names({}, fresh)).to.equal('Serving Cert: No target machine for node "n"');
    expect(names({ dnsNames: ["N"] })).to.equal("DNS name 'N' not in machine names: n");
    expect(names({ ipAddresses: ["10.0.0.2"] })).to.equal("IP address '10.0.0.2' not in machine addresses: 10.0.0.1");
  });
});
