import { expect } from "chai";
import { drill, quorumDrill } from "../support/cli.js";
import { IS_EXHAUSTIVE } from "../support/exhaustive.js";
import { useLab } from "../support/lab.js";
import { until } from "../support/loopback.js";

describe("preflight, while etcd elects a leader", () => {
  const lab = useLab();

  // Which call meets the election is a matter of chance.
  for (let round = 1; round <= (IS_EXHAUSTIVE ? 20 : 6); round++) {
    it(`names the leader that was stopped, round ${round}`, async () => {
      const { name, instanceId } = await lab.etcdLeader();
      await lab.ec2({ Action: "StopInstances", "InstanceId.1": instanceId, SkipOsShutdown: "true" });
      const { result } = await drill(2, "", lab.env);
      expect(result.error.message).to.match(new RegExp(`${name} is (down|not Ready)`));

      await lab.ec2({ Action: "StartInstances", "InstanceId.1": instanceId });
      await until("a healthy cluster", async () => (await quorumDrill(["doctor"], lab.env)).code === 0);
    });
  }
});
