import { expect } from "chai";
import { scenarioNamed } from "../../../lib/config/scenario.js";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import { readSnapshot } from "../../../lib/snapshot/read.js";
import { packagePath } from "../../../lib/support/package-root.js";

// Each is the `after` snapshot of one run on the lab, with the fixed component and with the faulty one.
describe("diagnose on snapshots recorded from the lab", () => {
  for (const suite of ["etcd-member-loss", "csr-race", "late-node", "isolated-master"] as const) {
    const read = (outcome: string) => readSnapshot(packagePath("fixtures", "recorded", `${suite}-${outcome}.tar.gz`));
    const gist = (snapshot) => {
      const { verdict, findings } = diagnose(snapshot);
      return [verdict, ...findings.map(({ cause }) => cause)];
    };

    it(`${suite}: names the cause of the failed run`, async () => {
      expect(gist(await read("fail"))).to.deep.equal(["fail", scenarioNamed(suite).lab.bug]);
    });

    it(`${suite}: finds nothing in the passed run, with or without its drill.json`, async () => {
      const snapshot = await read("pass");
      expect(gist(snapshot)).to.deep.equal(["pass"]);
      expect(gist({ ...snapshot, drill: undefined })).to.deep.equal(["pass"]);
    });

    it(`${suite}: names the cause from objects and log lines alone`, async () => {
      expect(gist({ ...(await read("fail")), drill: undefined })).to.deep.equal(["fail", scenarioNamed(suite).lab.bug]);
    });
  }

  // test/full/diagnose.test.ts breaks a kubeadm lab in these ways, and records it.
  const gathered = {
    healthy: [],
    "dead-learner": ["etcd-membership"],
    "expired-certificate": ["certificates-expired"],
    "expired-certificate-asking": ["certificates-expired"],
    nospace: ["etcd-alarm"],
  };
  for (const [name, causes] of Object.entries(gathered)) {
    it(`kubeadm, ${name}`, async () => {
      const { verdict, findings } = diagnose(
        await readSnapshot(packagePath("fixtures", "recorded", `kubeadm-${name}.tar.gz`)),
      );
      expect([verdict, findings.map(({ cause }) => cause)]).to.eql([causes.length > 0 ? "fail" : "pass", causes]);
    });
  }
});
