import { createServer, type Server } from "node:http";
import { text } from "node:stream/consumers";
import { messageOf } from "../../support/errors.js";
import type { Cloud, Instance } from "./cloud.js";

const STATE_CODES = { pending: 0, running: 16, terminated: 48, stopped: 80 };

class Ec2Error extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

const escape = (value: string): string => value.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
const tag = (name: string, ...content: string[]): string => `<${name}>${content.join("")}</${name}>`;
const stateOf = ({ state }: Instance): string => tag("code", String(STATE_CODES[state])) + tag("name", state);

/** As much of EC2's query API as stopping and terminating masters needs. It checks no signature. */
export function createEc2Endpoint(cloud: Cloud, clusterName: string): Server {
  const describe = (instance: Instance): string => {
    const tags = { Name: instance.machineName, [`kubernetes.io/cluster/${clusterName}`]: "owned" };
    return tag(
      "item",
      tag("instanceId", instance.id),
      tag("instanceState", stateOf(instance)),
      instance.terminated ? "" : tag("privateIpAddress", instance.host.address),
      tag("placement", tag("availabilityZone", escape(instance.zone))),
      tag("tagSet", ...Object.entries(tags).map(([key, value]) => tag("item", tag("key", key), tag("value", value)))),
    );
  };

  const change = async (
    instances: Instance[],
    protection: string,
    act: (one: Instance) => Promise<void>,
  ): Promise<string> => {
    const guarded = instances.find(({ protections }) => protections.has(protection));
    if (guarded) {
      const message = `The instance '${guarded.id}' may not be changed. Modify its '${protection}' attribute and try again.`;
      throw new Ec2Error("OperationNotPermitted", message);
    }
    await Promise.all(instances.map(act));
    return tag(
      "instancesSet",
      ...instances.map((one) => tag("item", tag("instanceId", one.id), tag("currentState", stateOf(one)))),
    );
  };

  const perform = async (action: string, form: URLSearchParams): Promise<string> => {
    const valuesOf = (pattern: RegExp): string[] =>
      [...form].filter(([key]) => pattern.test(key)).map(([, value]) => value);
    const named = valuesOf(/^InstanceId(\.\d+)?$/).map((id) => {
      const instance = cloud.instances.find((candidate) => candidate.id === id);
      if (!instance) throw new Ec2Error("InvalidInstanceID.NotFound", `The instance ID '${id}' does not exist`);
      return instance;
    });
    if (form.get("DryRun") === "true") {
      throw new Ec2Error("DryRunOperation", "Request would have succeeded, but DryRun flag is set.", 412);
    }
    switch (action) {
      case "DescribeInstances": {
        const filter = form.get("Filter.1.Name") === "instance-id" ? valuesOf(/^Filter\.1\.Value/) : undefined;
        const found = (named.length > 0 ? named : cloud.instances).filter(({ id }) => filter?.includes(id) ?? true);
        return tag("reservationSet", ...found.map((instance) => tag("item", tag("instancesSet", describe(instance)))));
      }
      case "StartInstances":
        return change(named, "", (instance) => cloud.boot(instance));
      case "StopInstances":
        return change(named, "disableApiStop", ({ host }) => host.powerOff());
      case "TerminateInstances":
        return change(named, "disableApiTermination", (instance) => instance.terminate());
      case "ModifyInstanceAttribute":
        for (const attribute of ["disableApiStop", "disableApiTermination"]) {
          const value = form.get(`D${attribute.slice(1)}.Value`);
          if (value !== null) named[0]?.protections[value === "true" ? "add" : "delete"](attribute);
        }
        return tag("return", "true");
      default:
        throw new Ec2Error("InvalidAction", `The lab does not serve the action ${action}`);
    }
  };

  return createServer((request, response) => {
    void text(request)
      .then(async (body) => {
        const form = new URLSearchParams(body);
        const action = form.get("Action") ?? "";
        const content = await perform(action, form);
        response.writeHead(200, { "content-type": "text/xml" }).end(tag(`${action}Response`, content));
      })
      .catch((error: unknown) => {
        const { code, status } = error instanceof Ec2Error ? error : { code: "InternalError", status: 500 };
        const detail = tag("Error", tag("Code", code), tag("Message", escape(messageOf(error))));
        response.writeHead(status, { "content-type": "text/xml" }).end(tag("Response", tag("Errors", detail)));
      });
  });
}
