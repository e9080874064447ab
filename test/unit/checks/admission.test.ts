import { expect } from "chai";
import { approverObstacles, newHostObstacles } from "../../../lib/subjects/approver/admission.js";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import { Cluster } from "./cluster.js";
import { setEtcd } from "./drilled.js";

describe("what stands in a drill's way", () => {
  let cluster: Cluster;
  beforeEach(async () => (cluster = await Cluster.healthy()));

  it("is not a stray CSR, a failed Machine or a host that has only just asked", async () => {
    await cluster.addCsr("csr-stray", "serving", 9, { time: 1000 });
    cluster.addMachine(5, { time: 1000 }).status.phase = "Failed";
    cluster.addMachine(6, { time: 3500 });
    await cluster.addCsr("csr-young", "client", 6, { time: 3590 });
    const snapshot = await cluster.snapshot();
    expect(diagnose(snapshot).verdict).to.equal("fail");
    expect(newHostObstacles(snapshot)).to.eql([]);
  });

  it("is more pending CSRs than the approver allows", async () => {
    for (let index = 0; index < 120; index++) await cluster.addCsr(`csr-${index}`, "client", 9, { time: 3590 });
    expect(approverObstacles(await cluster.snapshot()).join()).to.include("120 CSRs of the last hour are pending");
  });

  it("is a Machine whose CSR has been left pending, for a drill that adds a host", async () => {
    cluster.addMachine(6, { time: 1000 });
    await cluster.addCsr("csr-old", "client", 6, { time: 1100 });
    const snapshot = await cluster.snapshot();
    expect(newHostObstacles(snapshot).join()).to.match(/Machine master-6 is kept waiting.*csr-old/);
    expect(approverObstacles(snapshot)).to.eql([]);
  });

  it("is an alarm of etcd, which diagnose fails too", async () => {
    setEtcd(cluster, [{ host: 0 }, { host: 1 }, { host: 2 }]);
    const judged = async (alarms: object) => {
      cluster.extra["etcd_info/alarm_list.json"] = alarms;
      return diagnose(await cluster.snapshot()).checks.find(({ id }) => id === "etcd-healthy");
    };
    expect((await judged({})).status).to.equal("pass");
    expect((await judged({ alarms: [{ memberID: 2, alarm: 1 }] })).saw.join()).to.match(
      /member ip-\S+1\S* has raised the alarm NOSPACE/,
    );
  });
});
