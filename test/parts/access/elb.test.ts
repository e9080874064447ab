import { DescribeSubnetsCommand, EC2Client, RunInstancesCommand } from "@aws-sdk/client-ec2";
import * as classicSdk from "@aws-sdk/client-elastic-load-balancing";
import * as v2Sdk from "@aws-sdk/client-elastic-load-balancing-v2";
import { expect } from "chai";
import { Elb, ElbError } from "../../../lib/access/elb.js";
import { ExplainedError, RefusedError } from "../../../lib/support/errors.js";
import { type Fault, HttpFront, startTunnelProxy } from "../../support/http-front.js";
import { freePort, until } from "../../support/loopback.js";
import { type Moto, startMoto } from "../../support/moto.js";
import { rejection } from "../../support/rejection.js";

const REGION = "us-east-1";
const KEYS = { AWS_ACCESS_KEY_ID: "from-env", AWS_SECRET_ACCESS_KEY: "testing" };
const OPTIONS = { requestTimeoutMs: 60_000, retryForMs: 60_000 };
const [CLASSIC, V2] = ["Version=2012-06-01", "Version=2015-12-01"];

const failure =
  (status: number, code: string): Fault =>
  (response) =>
    response
      .writeHead(status)
      .end(`<ErrorResponse><Error><Code>${code}</Code><Message>No.</Message></Error></ErrorResponse>`);

const only =
  (parameters: string[], fault: Fault): Fault =>
  (response, pass, request) =>
    parameters.every((parameter) => request.body.includes(parameter)) ? fault(response, pass, request) : pass();

async function withElb(env: NodeJS.ProcessEnv, use: (elb: Elb) => Promise<void>): Promise<void> {
  const elb = await Elb.connect(REGION, env, OPTIONS);
  await use(elb).finally(() => elb.close());
}

describe("Elb against moto", () => {
  let moto: Moto;
  let front: HttpFront;
  let elb: Elb;
  let classic: classicSdk.ElasticLoadBalancingClient;
  let v2: v2Sdk.ElasticLoadBalancingV2Client;
  let [first, second, subnet, VpcId] = ["", "", "", ""];
  const backendsOf = async (name: string): Promise<string[] | undefined> => (await elb.find({ name }))?.backends;

  async function createClassic(LoadBalancerName: string): Promise<string> {
    const Listeners = [{ Protocol: "TCP", LoadBalancerPort: 80, InstancePort: 30080 }];
    const input = { LoadBalancerName, Listeners, Subnets: [subnet] };
    return (await classic.send(new classicSdk.CreateLoadBalancerCommand(input))).DNSName!;
  }

  async function createNlb(Name: string, ports: number[]): Promise<{ arn: string; dnsName: string; groups: string[] }> {
    const created = await v2.send(new v2Sdk.CreateLoadBalancerCommand({ Name, Type: "network", Subnets: [subnet] }));
    const { LoadBalancerArn, DNSName } = created.LoadBalancers![0]!;
    const groups: string[] = [];
    for (const Port of ports) {
      const listening = { Protocol: "TCP" as const, Port };
      const group = await v2.send(new v2Sdk.CreateTargetGroupCommand({ ...listening, Name: `${Name}-${Port}`, VpcId }));
      const TargetGroupArn = group.TargetGroups![0]!.TargetGroupArn!;
      const DefaultActions = [{ Type: "forward" as const, TargetGroupArn }];
      await v2.send(new v2Sdk.CreateListenerCommand({ ...listening, LoadBalancerArn, DefaultActions }));
      groups.push(TargetGroupArn);
    }
    return { arn: LoadBalancerArn!, dnsName: DNSName!, groups };
  }

  before(async () => {
    moto = await startMoto();
    front = await HttpFront.start({ upstream: moto.url });
    elb = await Elb.connect(REGION, { ...KEYS, AWS_ENDPOINT_URL: front.url }, OPTIONS);

    const admin = { region: REGION, endpoint: moto.url };
    classic = new classicSdk.ElasticLoadBalancingClient(admin);
    v2 = new v2Sdk.ElasticLoadBalancingV2Client(admin);
    const ec2 = new EC2Client(admin);
    const launch = new RunInstancesCommand({ ImageId: "ami-12345678", MinCount: 2, MaxCount: 2 });
    [first = "", second = ""] = (await ec2.send(launch)).Instances?.map((i) => i.InstanceId) ?? [];
    ({ SubnetId: subnet = "", VpcId = "" } = (await ec2.send(new DescribeSubnetsCommand())).Subnets![0]!);
    ec2.destroy();
    await createClassic("standing-classic");
    await createNlb("standing-nlb", [80]);
  });
  beforeEach(() => front.reset());
  after(async () => {
    elb?.close();
    classic?.destroy();
    v2?.destroy();
    await Promise.all([front?.stop(), moto?.stop()]);
  });

  it("follows a classic balancer from creation to deletion", async () => {
    const name = "web-classic";
    const dnsName = await createClassic(name);
    const targets = (...ids: string[]) => ({
      LoadBalancerName: name,
      Instances: ids.map((InstanceId) => ({ InstanceId })),
    });
    expect(await elb.find({ name })).to.eql({ type: "classic", name, backends: [] });

    await classic.send(new classicSdk.RegisterInstancesWithLoadBalancerCommand(targets(first, second)));
    expect(await backendsOf(name)).to.have.members([first, second]);
    await classic.send(new classicSdk.DeregisterInstancesFromLoadBalancerCommand(targets(first)));
    expect(await elb.find({ dnsName: dnsName.toUpperCase() })).to.eql({ type: "classic", name, backends: [second] });

    await classic.send(new classicSdk.DeleteLoadBalancerCommand({ LoadBalancerName: name }));
    expect(await elb.find({ name, dnsName })).to.equal(undefined);
  });

  it("follows an NLB, whose backends are those in every target group", async () => {
    const name = "web-nlb";
    const { arn, dnsName, groups } = await createNlb(name, [80, 443]);
    const targets = (group: number, ...ids: string[]) => ({
      TargetGroupArn: groups[group],
      Targets: ids.map((Id) => ({ Id })),
    });
    await v2.send(new v2Sdk.RegisterTargetsCommand(targets(0, first, second)));
    expect(await elb.find({ name })).to.eql({ type: "v2", name, backends: [] });

    await v2.send(new v2Sdk.RegisterTargetsCommand(targets(1, first, second)));
    expect(await backendsOf(name)).to.have.members([first, second]);
    await v2.send(new v2Sdk.DeregisterTargetsCommand(targets(1, first)));
    const found = await elb.find({ name: "named-otherwise", dnsName: `${dnsName.toUpperCase()}.` });
    expect(found).to.eql({ type: "v2", name, backends: [second] });

    await v2.send(new v2Sdk.DeleteLoadBalancerCommand({ LoadBalancerArn: arn }));
    expect(await elb.find({ name, dnsName })).to.equal(undefined);
  });

  it("counts an instance once and whatever its health, but no draining or IP target", async () => {
    const targets = [
      ["i-1", "healthy"],
      ["i-1", "healthy"],
      ["i-2", "initial"],
      ["i-3", "unhealthy"],
      ["i-4", "draining"],
      ["i-5", "unhealthy.draining"],
      ["10.0.0.6", "healthy"],
    ];
    const members = targets.map(
      ([id, state]) =>
        `<member><Target><Id>${id}</Id></Target><TargetHealth><State>${state}</State></TargetHealth></member>`,
    );
    const result = `<DescribeTargetHealthResult><TargetHealthDescriptions>${members.join("")}</TargetHealthDescriptions></DescribeTargetHealthResult>`;
    front.fault = only(["DescribeTargetHealth"], (response) =>
      response.end(`<DescribeTargetHealthResponse>${result}</DescribeTargetHealthResponse>`),
    );
    expect(await backendsOf("standing-nlb")).to.eql(["i-1", "i-2", "i-3"]);
  });

  it("tells an NLB without a target group from one that is deleted while it is read", async () => {
    await createNlb("bare-nlb", []);
    expect(await backendsOf("bare-nlb")).to.eql([]);
    front.fault = only(["DescribeTargetHealth"], failure(400, "TargetGroupNotFound"));
    expect(await backendsOf("standing-nlb")).to.eql([]);
    front.fault = only(["LoadBalancerArn"], failure(400, "LoadBalancerNotFound"));
    expect(await backendsOf("standing-nlb")).to.equal(undefined);
  });

  it("asks nothing when it is given nothing to find", async () => {
    expect(await elb.find({})).to.equal(undefined);
    expect(front.seen).to.eql([]);
  });

  it("names each missing permission, and refused credentials", async () => {
    await elb.assertReadable();
    expect(front.seen[0]?.headers.authorization).to.contain("Credential=from-env/");
    const calls = [
      [CLASSIC, "DescribeLoadBalancers"],
      [V2, "DescribeLoadBalancers"],
      [V2, "DescribeTargetGroups"],
      [V2, "DescribeTargetHealth"],
    ];
    for (const call of calls) {
      front.fault = only(call, failure(403, "AccessDenied"));
      const denied = await rejection(elb.assertReadable(), RefusedError);
      expect(denied.message).to.contain(`IAM permission elasticloadbalancing:${call[1]}`);
      expect(denied.remedy).to.contain(`Allow elasticloadbalancing:${call[1]}`);
    }
    front.fault = failure(403, "InvalidClientTokenId");
    expect((await rejection(elb.assertReadable(), RefusedError)).message).to.contain("refused the credentials");
  });

  it("names missing credentials", async () => {
    const saved = process.env.AWS_ACCESS_KEY_ID;
    delete process.env.AWS_ACCESS_KEY_ID;
    await withElb({ AWS_ENDPOINT_URL: front.url }, async (anonymous) => {
      expect((await rejection(anonymous.assertReadable(), RefusedError)).message).to.contain("no AWS credentials");
    }).finally(() => (process.env.AWS_ACCESS_KEY_ID = saved));
  });

  it("takes neither a refusal nor a bare 404 for a deleted balancer", async () => {
    front.next = [failure(403, "AccessDenied"), (response) => response.writeHead(404).end()];
    expect((await rejection(backendsOf("standing-classic"), ElbError)).code).to.equal("AccessDenied");
    await rejection(backendsOf("standing-classic"), ElbError);
    expect(front.seen).to.have.length(2);
  });

  it("sends each API to its own endpoint, and names one that is bad", async () => {
    const variable = "AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2";
    const nowhere = `http://127.0.0.1:${await freePort()}`;
    const env = { ...KEYS, AWS_ENDPOINT_URL: nowhere, AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING: front.url };
    await withElb({ ...env, [variable]: nowhere }, async (split) => {
      expect(await split.find({ name: "standing-classic" })).to.include({ type: "classic" });
      const error = await rejection(split.with({ retryForMs: 0 }).assertReadable(), RefusedError);
      expect(error.message).to.contain(`${nowhere} (${variable})`).and.contain("ECONNREFUSED");
    });
    const malformed = await rejection(Elb.connect(REGION, { ...env, [variable]: "elb" }, OPTIONS), RefusedError);
    expect(malformed.message).to.contain(`${variable}=elb`);
  });

  it("retries throttling, server errors and cuts", async () => {
    const gateway: Fault = (response) => response.writeHead(502).end("Bad Gateway");
    front.next = [failure(400, "Throttling"), gateway, (response) => response.destroy()];
    expect(await backendsOf("standing-classic")).to.eql([]);
  });

  it("gives up on a silent server", async () => {
    front.fault = () => undefined;
    const impatient = elb.with({ requestTimeoutMs: 100, retryForMs: 200 });
    expect((await rejection(impatient.find({ name: "standing-classic" }), ElbError)).code).to.equal("Timeout");
  });

  it("rejects with the signal's reason", async () => {
    const [cancel, reason] = [new AbortController(), new RangeError("interrupted")];
    front.fault = () => undefined;
    const call = elb.with({ signal: cancel.signal }).assertReadable();
    await until("the request", () => front.seen.length > 0);
    cancel.abort(reason);
    expect(await rejection(call, RangeError)).to.equal(reason);
  });

  it("ends a call in flight when it is closed", async () => {
    front.fault = () => undefined;
    await withElb({ ...KEYS, AWS_ENDPOINT_URL: front.url }, async (closing) => {
      const call = closing.find({ name: "standing-classic" });
      await until("the request", () => front.seen.length > 0);
      closing.close();
      expect((await rejection(call, ExplainedError)).message).to.equal("the ELB client is closed");
    });
  });

  it("goes through a proxy", async () => {
    const proxy = await startTunnelProxy(front.port);
    const env = { ...KEYS, AWS_ENDPOINT_URL: "http://elb.drill.invalid:4566", HTTP_PROXY: `127.0.0.1:${proxy.port}` };
    await withElb(env, (proxied) => proxied.assertReadable()).finally(() => proxy.stop());
    expect([...new Set(proxy.tunnels.map(({ target }) => target))]).to.eql(["elb.drill.invalid:4566"]);
  });
});
