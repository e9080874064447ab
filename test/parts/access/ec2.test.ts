import { EC2Client, RunInstancesCommand } from "@aws-sdk/client-ec2";
import { expect } from "chai";
import { Ec2, Ec2Error } from "../../../lib/access/ec2.js";
import { ExplainedError, RefusedError } from "../../../lib/support/errors.js";
import { type Fault, HttpFront, startTunnelProxy } from "../../support/http-front.js";
import { until } from "../../support/loopback.js";
import { type Moto, startMoto } from "../../support/moto.js";
import { rejection } from "../../support/rejection.js";

const KEYS = { AWS_ACCESS_KEY_ID: "from-env", AWS_SECRET_ACCESS_KEY: "testing" };
const OPTIONS = { requestTimeoutMs: 60_000, retryForMs: 60_000 };
const CLUSTER_TAG = "kubernetes.io/cluster/drill-x7k2p";

const failure =
  (status: number, code: string, message = "No."): Fault =>
  (response) =>
    response
      .writeHead(status)
      .end(`<Response><Errors><Error><Code>${code}</Code><Message>${message}</Message></Error></Errors></Response>`);

describe("Ec2 against moto", () => {
  let moto: Moto;
  let front: HttpFront;
  let ec2: Ec2;
  let [first, second, third] = ["", "", ""];
  const stateOf = async (id: string): Promise<string | undefined> => (await ec2.describe([id]))[0]?.state;

  before(async () => {
    moto = await startMoto();
    front = await HttpFront.start({ upstream: moto.url });
    ec2 = await Ec2.connect("us-east-1", { ...KEYS, AWS_ENDPOINT_URL_EC2: ` ${front.url}\n` }, OPTIONS);

    const admin = new EC2Client({ region: "us-east-1", endpoint: front.url });
    const TagSpecifications = [{ ResourceType: "instance" as const, Tags: [{ Key: CLUSTER_TAG, Value: "owned" }] }];
    const launch = new RunInstancesCommand({ ImageId: "ami-12345678", MinCount: 3, MaxCount: 3, TagSpecifications });
    [first = "", second = "", third = ""] = (await admin.send(launch)).Instances?.map((i) => i.InstanceId) ?? [];
    admin.destroy();
  });
  beforeEach(() => front.reset());
  after(async () => {
    ec2?.close();
    await Promise.all([front?.stop(), moto?.stop()]);
  });

  it("describes the instances asked for, and leaves out unknown IDs", async () => {
    const instances = await ec2.describe([first, "i-0123456789abcdef0"]);
    expect(instances).to.have.length(1);
    expect(instances[0]).to.deep.include({ id: first, state: "running", tags: { [CLUSTER_TAG]: "owned" } });
    expect(instances[0]?.privateAddresses.join()).to.match(/^\d+\.\d+\.\d+\.\d+$/);
    expect(front.seen[0]?.headers.authorization).to.contain("Credential=from-env/");
    expect(await ec2.describe([])).to.eql([]);
  });

  it("follows a page that is empty but has a token", async () => {
    const page = "<DescribeInstancesResponse><reservationSet/><nextToken>more</nextToken></DescribeInstancesResponse>";
    const item = "<item><instancesSet><item><instanceId>i-2</instanceId></item></instancesSet></item>";
    const last = `<DescribeInstancesResponse><reservationSet>${item}</reservationSet></DescribeInstancesResponse>`;
    front.next = [(response) => response.end(page), (response) => response.end(last)];
    expect((await ec2.describe(["i-2"])).map(({ id }) => id)).to.eql(["i-2"]);
    expect(front.seen[1]?.body).to.contain("NextToken=more");
  });

  it("stops and terminates with no shutdown of the system", async () => {
    await ec2.stop(second);
    expect(front.seen[0]?.body).to.contain("Force=true");
    await ec2.terminate(third);
    expect(front.seen.map(({ body }) => new URLSearchParams(body).get("SkipOsShutdown"))).to.eql(["true", "true"]);
    expect(await Promise.all([first, second, third].map(stateOf))).to.eql(["running", "stopped", "terminated"]);
  });

  it("changes nothing when it checks a permission", async () => {
    await ec2.assertAllowed("stop", [first]);
    await ec2.assertAllowed("terminate", [first]);
    expect(await stateOf(first)).to.equal("running");
  });

  it("names a missing permission or refused credentials, at once", async () => {
    front.next = [failure(403, "UnauthorizedOperation"), failure(401, "AuthFailure")];
    const denied = await rejection(ec2.assertAllowed("terminate", [first]), RefusedError);
    expect(denied.message).to.contain("IAM permission ec2:TerminateInstances");
    const refused = await rejection(ec2.assertAllowed("stop", [first]), RefusedError);
    expect(refused.message).to.contain("refused the credentials");
  });

  it("points to the clock when AWS finds a request too old", async () => {
    for (const fault of [failure(400, "RequestExpired"), failure(403, "SignatureDoesNotMatch", "Signature expired")]) {
      front.next = [fault];
      expect((await rejection(ec2.assertAllowed("stop", [first]), RefusedError)).remedy).to.contain("clock");
    }
  });

  it("names missing credentials", async () => {
    const saved = process.env.AWS_ACCESS_KEY_ID;
    delete process.env.AWS_ACCESS_KEY_ID;
    const anonymous = await Ec2.connect("us-east-1", { AWS_ENDPOINT_URL: front.url }, OPTIONS);
    try {
      const error = await rejection(anonymous.assertAllowed("stop", [first]), RefusedError);
      expect(error.message).to.contain("no AWS credentials");
    } finally {
      process.env.AWS_ACCESS_KEY_ID = saved;
      anonymous.close();
    }
  });

  it("does not pass a check that the endpoint carried out for real", async () => {
    front.next = [(response) => response.end("<StopInstancesResponse/>")];
    expect((await rejection(ec2.assertAllowed("stop", [first]), ExplainedError)).message).to.contain("ignored DryRun");
  });

  it("retries throttling, server errors, cuts and a stalled body", async () => {
    const [cut, stall]: [Fault, Fault] = [(response) => response.destroy(), (response) => response.write("<Desc")];
    const gateway: Fault = (response) => response.writeHead(502).end("Bad Gateway");
    front.next = [failure(400, "RequestLimitExceeded"), gateway, cut, stall];
    expect(await ec2.with({ requestTimeoutMs: 1000 }).describe([first])).to.have.length(1);
  });

  it("gives up on lasting throttling, and at once on a rejected call", async () => {
    expect((await rejection(ec2.stop("i-0123456789abcdef0"), Ec2Error)).code).to.equal("InvalidInstanceID.NotFound");
    expect(front.seen).to.have.length(1);
    front.fault = failure(503, "RequestLimitExceeded");
    const error = await rejection(ec2.with({ retryForMs: 200 }).stop(first), Ec2Error);
    expect(error.message).to.contain(`StopInstances of ${first}`).and.contain("RequestLimitExceeded");
  });

  it("rejects with the signal's reason", async () => {
    const [cancel, reason] = [new AbortController(), new RangeError("interrupted")];
    front.fault = () => undefined;
    const call = ec2.with({ signal: cancel.signal }).describe([first]);
    await until("the request", () => front.seen.length > 0);
    cancel.abort(reason);
    expect(await rejection(call, RangeError)).to.equal(reason);
  });

  it("goes through a proxy", async () => {
    const proxy = await startTunnelProxy(front.port);
    const env = { ...KEYS, AWS_ENDPOINT_URL: "http://ec2.drill.invalid:4566", HTTP_PROXY: `127.0.0.1:${proxy.port}` };
    const proxied = await Ec2.connect("us-east-1", env, OPTIONS);
    try {
      expect(await proxied.describe([first])).to.have.length(1);
      expect(proxy.tunnels[0]?.target).to.equal("ec2.drill.invalid:4566");
    } finally {
      proxied.close();
      proxy.stop();
    }
  });
});
