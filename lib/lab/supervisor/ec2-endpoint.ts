import { escape, type QueryApi, QueryError, tag, unservedAction, valuesOf } from "./aws-query.js";
import type { Cloud, Instance } from "./cloud.js";

const STATE_CODES = { pending: 0, running: 16, "shutting-down": 32, terminated: 48, stopping: 64, stopped: 80 };

const stateOf = ({ state }: Instance): string => tag("code", String(STATE_CODES[state])) + tag("name", state);

/** As much of EC2's query API as stopping and terminating masters needs. */
export function ec2Api(cloud: Cloud, clusterName: string): QueryApi {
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
      throw new QueryError("OperationNotPermitted", message);
    }
    await Promise.all(instances.map(act));
    return tag(
      "instancesSet",
      ...instances.map((one) => tag("item", tag("instanceId", one.id), tag("currentState", stateOf(one)))),
    );
  };

  const perform = async (action: string, form: URLSearchParams): Promise<string> => {
    const named = valuesOf(form, /^InstanceId(\.\d+)?$/).map((id) => {
      const instance = cloud.instances.find((candidate) => candidate.id === id);
      if (!instance) throw new QueryError("InvalidInstanceID.NotFound", `The instance ID '${id}' does not exist`);
      return instance;
    });
    if (form.get("DryRun") === "true") {
      throw new QueryError("DryRunOperation", "Request would have succeeded, but DryRun flag is set.", 412);
    }
    // Force only limits how long EC2 waits for the system to shut down.
    const cutsPower = form.get("SkipOsShutdown") === "true";
    switch (action) {
      case "DescribeInstances": {
        const filter = form.get("Filter.1.Name") === "instance-id" ? valuesOf(form, /^Filter\.1\.Value/) : undefined;
        const found = (named.length > 0 ? named : cloud.instances).filter(({ id }) => filter?.includes(id) ?? true);
        return tag("reservationSet", ...found.map((instance) => tag("item", tag("instancesSet", describe(instance)))));
      }
      case "StartInstances":
        if (named.some(({ state }) => state === "stopping" || state === "shutting-down")) {
          throw new QueryError("IncorrectInstanceState", "An instance that is still shutting down cannot be started.");
        }
        return change(named, "", (instance) => cloud.boot(instance));
      case "StopInstances":
        return change(named, "disableApiStop", (one) => (cutsPower ? one.stop() : one.shutDown("stopping")));
      case "TerminateInstances":
        return change(named, "disableApiTermination", (one) =>
          cutsPower ? one.terminate() : one.shutDown("shutting-down"),
        );
      case "ModifyInstanceAttribute":
        for (const attribute of ["disableApiStop", "disableApiTermination"]) {
          const value = form.get(`D${attribute.slice(1)}.Value`);
          if (value !== null) named[0]?.protections[value === "true" ? "add" : "delete"](attribute);
        }
        return tag("return", "true");
      default:
        throw unservedAction(action);
    }
  };

  return {
    answer: async (action, form) => tag(`${action}Response`, await perform(action, form)),
    failure: (code, message) =>
      tag("Response", tag("Errors", tag("Error", tag("Code", code), tag("Message", escape(message))))),
  };
}
