import type { Server } from "node:http";
import { expect } from "chai";
import { Ec2, Ec2Error } from "../../../lib/access/ec2.js";
import { Elb } from "../../../lib/access/elb.js";
import type { LabSpec } from "../../../lib/lab/shared/spec.js";
import { createAwsEndpoint } from "../../../lib/lab/supervisor/aws-endpoint.js";
import { type Balancer, type Cloud, Instance } from "../../../lib/lab/supervisor/cloud.js";
import { listen, until } from "../../support/loopback.js";
import { rejection } from "../../support/rejection.js";

const OPTIONS = { requestTimeoutMs: 60_000, retryForMs: 0 };
const MORE_THAN_A_PAGE = 401;

describe("Ec2 and Elb against the lab's AWS endpoint", () => {
  const balancers = new Map<string, Balancer>();
  const instance = {
    id: "i-1",
    machineName: "master-0",
    zone: "us-east-1a",
    state: "running",
    host: { address: "10.0.130.10" },
  };
  const instances: object[] = [instance];
  let server: Server;
  let url: string;
  let ec2: Ec2;
  let elb: Elb;

  function add(name: string, type: Balancer["type"]): Balancer {
    const balancer = { name, type, address: `${name}.${type}.lab.invalid`, service: "drill/web", backends: [] };
    balancers.set(name, balancer);
    return balancer;
  }

  before(async () => {
    // A real Cloud's instances need a lab's namespaces.
    server = createAwsEndpoint({ balancers, instances } as unknown as Cloud, "drill-x7k2p");
    url = `http://127.0.0.1:${await listen(server)}`;
    ec2 = await Ec2.connect("us-east-1", { AWS_ENDPOINT_URL: url }, OPTIONS);
    elb = await Elb.connect("us-east-1", { AWS_ENDPOINT_URL: url }, OPTIONS);
  });
  beforeEach(() => balancers.clear());
  after(() => {
    ec2?.close();
    elb?.close();
    server?.close();
  });

  for (const [kind, type] of [
    ["classic", "classic"],
    ["nlb", "v2"],
  ] as const) {
    it(`follows a balancer of type ${kind} from creation to deletion`, async () => {
      add("other", kind).backends.push("i-9");
      const { name, address: dnsName, backends } = add("web", kind);
      expect(await elb.find({ name })).to.eql({ type, name, backends: [] });
      backends.push("i-1", "i-2");
      expect(await elb.find({ dnsName })).to.eql({ type, name, backends: ["i-1", "i-2"] });
      balancers.delete(name);
      expect(await elb.find({ name, dnsName })).to.equal(undefined);
    });

    it(`finds a balancer of type ${kind} on the second page`, async () => {
      const last = Array.from({ length: MORE_THAN_A_PAGE }, (_, index) => add(`web-${index}`, kind)).at(-1);
      expect(await elb.find({ dnsName: last?.address })).to.include({ name: last?.name });
    });
  }

  it("tells two balancers of one name apart by DNS name", async () => {
    balancers.set("namesake", add("web", "classic"));
    const dnsName = add("web", "nlb").address;
    expect(await elb.find({ name: "web", dnsName })).to.include({ type: "v2" });
  });

  it("is readable with and without balancers", async () => {
    await elb.assertReadable();
    add("web", "nlb");
    await elb.assertReadable();
  });

  it("answers EC2 on the same port", async () => {
    expect((await ec2.describe(["i-1"]))[0]).to.deep.include({ state: "running", privateAddresses: ["10.0.130.10"] });
    await ec2.assertAllowed("stop", ["i-1"]);
    expect((await rejection(ec2.stop("i-2"), Ec2Error)).code).to.equal("InvalidInstanceID.NotFound");
  });

  describe("an instance's end", () => {
    function running(): Instance {
      const spec = { folder: "unused", options: { platform: "aws" } } as LabSpec;
      const made = new Instance(spec, { machineName: "m", role: "master", zone: "a" }, "10.0.130.11", () => undefined);
      const host = { address: "10.0.130.11", running: true, powerOff: async () => void (host.running = false) };
      instances.push(made);
      return Object.assign(made, { host, pending: false });
    }
    const ask = (Action: string, { id }: Instance): Promise<Response> =>
      fetch(url, { method: "POST", body: new URLSearchParams({ Action, "InstanceId.1": id, Force: "true" }) });
    const statesOf = async (...some: Instance[]): Promise<unknown[]> =>
      (await ec2.describe(some.map(({ id }) => id))).map(({ state }, index) => [state, some[index]?.host.running]);

    it("is a power cut when the drill asks for it", async () => {
      const [stopped, terminated] = [running(), running()];
      await Promise.all([ec2.stop(stopped.id), ec2.terminate(terminated.id)]);
      expect(await statesOf(stopped, terminated)).to.eql([
        ["stopped", false],
        ["terminated", false],
      ]);
    });

    it("comes only after a shutdown with Force alone", async () => {
      const [stopped, terminated] = [running(), running()];
      await Promise.all([ask("StopInstances", stopped), ask("TerminateInstances", terminated)]);
      expect([stopped.host.running, terminated.host.running]).to.eql([true, true]);
      expect(await (await ask("StartInstances", stopped)).text()).to.include("IncorrectInstanceState");
      expect(await statesOf(stopped, terminated)).to.eql([
        ["stopping", true],
        ["shutting-down", true],
      ]);
      await until("the shutdowns", () => !stopped.host.running && !terminated.host.running);
      expect(await statesOf(stopped, terminated)).to.eql([
        ["stopped", false],
        ["terminated", false],
      ]);
    });
  });

  it("refuses to change a balancer", async () => {
    const body = new URLSearchParams({ Action: "DeleteLoadBalancer", Version: "2012-06-01" });
    const response = await fetch(url, { method: "POST", body });
    expect(response.status).to.equal(400);
    expect(await response.text()).to.match(/^<ErrorResponse .*<Code>InvalidAction<\/Code>/);
  });
});
