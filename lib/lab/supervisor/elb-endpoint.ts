import { createHash, randomUUID } from "node:crypto";
import { escape, type QueryApi, QueryError, tag, unservedAction, valuesOf } from "./aws-query.js";
import type { Balancer, Cloud } from "./cloud.js";

const CLASSIC_VERSION = "2012-06-01";
const V2_VERSION = "2015-12-01";
const ARN_PREFIX = "arn:aws:elasticloadbalancing:us-east-1:000000000000";
const MAX_PAGE_SIZE = 400;

type Actions = Record<string, (form: URLSearchParams) => string>;

const field = (name: string, value: string): string => tag(name, escape(value));
const list = (name: string, members: string[]): string => tag(name, ...members.map((member) => tag("member", member)));

const hashOf = ({ name }: Balancer, length: number): string =>
  createHash("sha256").update(name).digest("hex").slice(0, length);
const arnOf = (balancer: Balancer): string => `${ARN_PREFIX}:loadbalancer/net/${balancer.name}/${hashOf(balancer, 16)}`;
const groupArnOf = (balancer: Balancer): string =>
  `${ARN_PREFIX}:targetgroup/${groupNameOf(balancer)}/${hashOf(balancer, 16)}`;

/** As the AWS cloud provider names it. In the lab each NLB has one target group. */
function groupNameOf(balancer: Balancer): string {
  const parts = balancer.service.split("/").map((part) => part.replace(/[^a-z0-9]/gi, "").slice(0, 8));
  return ["k8s", ...parts, hashOf(balancer, 10)].join("-");
}

/** As much of ELB and ELBv2 as reading a balancer's backends needs, by API version. */
export function elbApis(cloud: Cloud): Map<string, QueryApi> {
  const ofType = (type: Balancer["type"]) => (): Balancer[] =>
    [...cloud.balancers.values()].filter((balancer) => balancer.type === type);
  return new Map([
    [CLASSIC_VERSION, serve(CLASSIC_VERSION, classicActions(ofType("classic")))],
    [V2_VERSION, serve(V2_VERSION, v2Actions(ofType("nlb")))],
  ]);
}

function classicActions(balancers: () => Balancer[]): Actions {
  const describeInstance = (id: string): string => field("InstanceId", id);
  const describe = ({ name, address, backends }: Balancer): string =>
    field("LoadBalancerName", name) + field("DNSName", address) + list("Instances", backends.map(describeInstance));
  return {
    DescribeLoadBalancers(form) {
      const found = select(balancers(), valuesOf(form, /^LoadBalancerNames\.member\./), ({ name }) => name);
      return page(form, "LoadBalancerDescriptions", found.map(describe));
    },
  };
}

function v2Actions(balancers: () => Balancer[]): Actions {
  const describe = (balancer: Balancer): string =>
    [
      field("LoadBalancerArn", arnOf(balancer)),
      field("LoadBalancerName", balancer.name),
      field("DNSName", balancer.address),
      field("Type", "network"),
      tag("State", field("Code", "active")),
    ].join("");
  const describeGroup = (balancer: Balancer): string =>
    [
      field("TargetGroupArn", groupArnOf(balancer)),
      field("TargetGroupName", groupNameOf(balancer)),
      field("TargetType", "instance"),
      list("LoadBalancerArns", [escape(arnOf(balancer))]),
    ].join("");
  const describeTarget = (id: string): string =>
    tag("Target", field("Id", id)) + tag("TargetHealth", field("State", "healthy"));
  return {
    DescribeLoadBalancers(form) {
      const named = select(balancers(), valuesOf(form, /^Names\.member\./), ({ name }) => name);
      const found = select(named, valuesOf(form, /^LoadBalancerArns\.member\./), arnOf);
      return page(form, "LoadBalancers", found.map(describe));
    },
    DescribeTargetGroups(form) {
      return page(form, "TargetGroups", select(balancers(), form.getAll("LoadBalancerArn"), arnOf).map(describeGroup));
    },
    DescribeTargetHealth(form) {
      const balancer = balancers().find((candidate) => groupArnOf(candidate) === form.get("TargetGroupArn"));
      if (!balancer) throw new QueryError("TargetGroupNotFound", "One or more target groups not found");
      return list("TargetHealthDescriptions", balancer.backends.map(describeTarget));
    },
  };
}

/** No keys mean every balancer, and one unknown key fails the whole call. */
function select(balancers: Balancer[], keys: string[], keyOf: (balancer: Balancer) => string): Balancer[] {
  if (keys.length === 0) return balancers;
  return keys.map((key) => {
    const balancer = balancers.find((candidate) => keyOf(candidate) === key);
    if (!balancer) throw new QueryError("LoadBalancerNotFound", `Load balancer '${key}' not found`);
    return balancer;
  });
}

function page(form: URLSearchParams, name: string, members: string[]): string {
  const start = Number(form.get("Marker") ?? 0);
  const end = start + Number(form.get("PageSize") ?? MAX_PAGE_SIZE);
  return list(name, members.slice(start, end)) + (end < members.length ? field("NextMarker", String(end)) : "");
}

function serve(version: string, actions: Actions): QueryApi {
  const document = (root: string, ...content: string[]): string =>
    `<${root} xmlns="http://elasticloadbalancing.amazonaws.com/doc/${version}/">${content.join("")}</${root}>`;
  const requestId = (): string => field("RequestId", randomUUID());
  return {
    answer(action, form) {
      const perform = Object.hasOwn(actions, action) ? actions[action] : undefined;
      if (!perform) throw unservedAction(action);
      return document(`${action}Response`, tag(`${action}Result`, perform(form)), tag("ResponseMetadata", requestId()));
    },
    failure(code, message, status) {
      const blamed = field("Type", status < 500 ? "Sender" : "Receiver");
      const error = tag("Error", blamed, field("Code", code), field("Message", message));
      return document("ErrorResponse", error, requestId());
    },
  };
}
