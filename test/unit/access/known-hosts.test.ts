import { expect } from "chai";
import { KnownHosts } from "../../../lib/access/known-hosts.js";

describe("KnownHosts", () => {
  const lines = [
    "# bastion ssh-ed25519 AAAAcomment",
    "bastion,10.0.0.1 ssh-ed25519 AAAAone a comment",
    "  [bastion]:2222 ssh-rsa AAAAtwo",
    "10.0.1.*,!10.0.1.9 ssh-ed25519 AAAAthree",
    "Master-? ssh-ed25519 AAAAfour",
    "@cert-authority * ssh-ed25519 AAAAauthority",
    "@revoked old ssh-ed25519 AAAArevoked",
    "cut short",
  ];
  const file = new KnownHosts("known_hosts", lines.join("\r\n"));

  const cases: [names: string[], port: number, keys: string[]][] = [
    [["BASTION"], 22, ["AAAAone"]],
    [["bastion"], 2222, ["AAAAtwo"]],
    [["10.0.0.1"], 2222, []],
    [["10.0.0.10"], 22, []],
    [["10x0x0x1"], 22, []],
    [["10.0.1.7", "master-0"], 22, ["AAAAthree", "AAAAfour"]],
    [["10.0.1.9", "master-10"], 22, []],
    [["old"], 22, []],
  ];
  for (const [names, port, keys] of cases) {
    it(`has ${keys.length} for ${names.join(" or ")} on port ${port}`, () => {
      expect(file.keysFor(names, port)).to.eql(keys);
    });
  }

  it("knows which keys are revoked", () => {
    expect(["AAAArevoked", "AAAAone"].map((key) => file.isRevoked(key))).to.eql([true, false]);
  });
});
