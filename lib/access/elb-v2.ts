import type * as Sdk from "@aws-sdk/client-elastic-load-balancing-v2";
import { AwsLink, type AwsOptions } from "./aws.js";
import { type ElbApi, elbService, pages, unlessNotFound } from "./elb-api.js";

export async function connectV2(region: string, env: NodeJS.ProcessEnv): Promise<ElbApi> {
  const { link, settings } = await AwsLink.open(elbService("AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2"), region, env);
  const sdk = await import("@aws-sdk/client-elastic-load-balancing-v2");
  const client = new sdk.ElasticLoadBalancingV2Client(settings);

  const describeBalancers = (
    options: AwsOptions,
    input: Sdk.DescribeLoadBalancersInput,
  ): Promise<Sdk.DescribeLoadBalancersOutput> =>
    link.call(options, {
      operation: "DescribeLoadBalancers",
      subject: (input.Names ?? input.LoadBalancerArns)?.join(", ") ?? "v2 load balancers",
      send: (abortSignal) => client.send(new sdk.DescribeLoadBalancersCommand(input), { abortSignal }),
    });

  const describeGroups = (
    options: AwsOptions,
    input: Sdk.DescribeTargetGroupsInput,
  ): Promise<Sdk.DescribeTargetGroupsOutput> =>
    link.call(options, {
      operation: "DescribeTargetGroups",
      subject: input.LoadBalancerArn ?? "v2 load balancers",
      send: (abortSignal) => client.send(new sdk.DescribeTargetGroupsCommand(input), { abortSignal }),
    });

  const instancesIn = async (options: AwsOptions, { TargetGroupArn = "" }: Sdk.TargetGroup): Promise<string[]> => {
    const { TargetHealthDescriptions = [] } = await link.call(options, {
      operation: "DescribeTargetHealth",
      subject: TargetGroupArn,
      send: (abortSignal) => client.send(new sdk.DescribeTargetHealthCommand({ TargetGroupArn }), { abortSignal }),
    });
    return TargetHealthDescriptions.filter(isBackend).flatMap(({ Target }) =>
      Target?.Id?.startsWith("i-") ? Target.Id : [],
    );
  };

  /** A Service has a target group for each port, and an instance that is missing from one does not fully serve it. */
  const instancesInEveryGroup = async (options: AwsOptions, LoadBalancerArn: string): Promise<string[]> => {
    const groups: string[][] = [];
    for await (const page of pages((Marker) => describeGroups(options, { LoadBalancerArn, Marker }))) {
      for (const group of page.TargetGroups ?? []) groups.push(await instancesIn(options, group));
    }
    return [...new Set(groups[0])].filter((id) => groups.every((group) => group.includes(id)));
  };

  const backendsOf = async (options: AwsOptions, arn: string): Promise<string[] | undefined> => {
    const backends = await unlessNotFound(instancesInEveryGroup(options, arn));
    if (backends) return backends;
    // A target group can go while its balancer stays, and a balancer taken for deleted would leak.
    const remaining = await unlessNotFound(describeBalancers(options, { LoadBalancerArns: [arn] }));
    return remaining?.LoadBalancers?.length ? [] : undefined;
  };

  return {
    async *list(options, name) {
      const Names = name ? [name] : undefined;
      for await (const page of pages((Marker) => unlessNotFound(describeBalancers(options, { Names, Marker })))) {
        for (const { LoadBalancerName = "", DNSName = "", LoadBalancerArn = "" } of page.LoadBalancers ?? []) {
          const backends = (): Promise<string[] | undefined> => backendsOf(options, LoadBalancerArn);
          yield { type: "v2", name: LoadBalancerName, dnsName: DNSName, backends };
        }
      }
    },
    async probe(options) {
      await describeBalancers(options, { PageSize: 1 });
      // DescribeTargetHealth has no dry run, so it can be tried only in an account that has a target group.
      const [group] = (await describeGroups(options, { PageSize: 1 })).TargetGroups ?? [];
      if (group) await unlessNotFound(instancesIn(options, group));
    },
    close: () => link.close(),
  };
}

/** `unhealthy.draining` is still registered, but takes no new connections either. */
function isBackend({ TargetHealth }: Sdk.TargetHealthDescription): boolean {
  return !TargetHealth?.State?.endsWith("draining") && TargetHealth?.Reason !== "Target.NotRegistered";
}
