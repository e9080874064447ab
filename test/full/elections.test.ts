import { expect } from "chai";
import { drill, quorumDrill } from "../support/cli.js";
import { ifExhaustive } from "../support/exhaustive.js";
import { useLab } from "../support/lab.js";
import { until } from "../support/loopback.js";

describe("preflight, while etcd elects a leader", () => {
  const lab = useLab();

  // Which call meets the election is a matter of chance.
  const rounds = Array.from({ length: 20 }, (_, index) => index + 1);
  for (const round of [...rounds.slice(0, 6), ...ifExhaustive(rounds.slice(6))]) {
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
