import { expect } from "chai";
import fc from "fast-check";
import { parseCertificateRequest } from "../../../lib/snapshot/pkcs10.js";
import { certificateRequest } from "../checks/cluster.js";

const asPem = (der: Uint8Array): string =>
  btoa(
    `-----BEGIN CERTIFICATE REQUEST-----\n${Buffer.from(der).toString("base64")}\n-----END CERTIFICATE REQUEST-----\n`,
  );

describe("parseCertificateRequest", () => {
  it("reads the subject and each type of name", async () => {
    const request = await certificateRequest("O=system:nodes, O=other, CN=system:node:a", [
      { type: "dns", value: "a.example" },
      { type: "ip", value: "10.0.0.1" },
      { type: "ip", value: "fd00:0:0:0:0:0:0:a" },
      { type: "email", value: "a@example.com" },
    ]);
    expect(parseCertificateRequest(request)).to.eql({
      commonName: "system:node:a",
      organizations: ["system:nodes", "other"],
      dnsNames: ["a.example"],
      ipAddresses: ["10.0.0.1", "fd00::a"],
      emails: ["a@example.com"],
    });
  });

  it("gives nothing for what is not a request", () => {
    for (const text of ["", "TOTALLY_VALID_CERT", asPem(Buffer.from([0x30, 0x00]))]) {
      expect(parseCertificateRequest(text)).to.equal(undefined);
    }
  });

  it("never throws on a damaged request", async () => {
    const pem = atob(await certificateRequest("CN=a", [{ type: "ip", value: "fd00::1" }]));
    const der = Buffer.from(pem.replace(/-----.*-----/g, ""), "base64");
    const damage = fc.property(fc.nat(der.length - 1), fc.nat(255), (index, byte) => {
      expect(() => parseCertificateRequest(asPem(der.with(index, byte)))).not.to.throw();
    });
    fc.assert(damage, { seed: 1, numRuns: 500 });
  });
});
