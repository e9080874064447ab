import { at, paths } from "../../objects/paths.js";
import type { ConfigMap, Container, DownwardField, Pod, Service, SourceReference } from "../../objects/types.js";
import type { Api } from "../shared/api.js";

/** What a kubelet reports as `CreateContainerConfigError`. */
export class MissingInput extends Error {}

export interface PodAddresses {
  hostIP: string;
  podIP: string;
}

const UNITS: Record<string, number> = {
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
};

function amountOf(quantity: string): number {
  const [, number, unit = ""] = /^(.*?)([a-zA-Z]*)$/.exec(quantity) ?? [];
  return Number(number) * (UNITS[unit] ?? 1);
}

/** Where the values of one pod's variables and files come from. */
export class PodSources {
  constructor(
    private readonly api: Api,
    readonly pod: Pod,
    readonly addresses: PodAddresses,
    /** Stands in for a limit that a container does not set. */
    private readonly capacity: Record<string, string>,
  ) {}

  /** The entries of a ConfigMap or a Secret: all, or only those with these keys. */
  async entries(
    kind: "ConfigMap" | "Secret",
    { name = "", optional }: SourceReference,
    keys?: string[],
  ): Promise<Map<string, Buffer>> {
    const { namespace = "" } = this.pod.metadata;
    const object = await this.api.get<ConfigMap>(at(paths.core(namespace, `${kind.toLowerCase()}s`), name));
    const decode = (data: ConfigMap["data"], encoding: BufferEncoding): [string, Buffer][] =>
      Object.entries(data ?? {}).map(([key, value]) => [key, Buffer.from(value, encoding)]);
    const all = new Map([
      ...decode(object?.data, kind === "Secret" ? "base64" : "utf8"),
      ...decode(object?.binaryData, "base64"),
    ]);
    const absent = keys?.find((key) => !all.has(key));
    if (!optional && !object) throw new MissingInput(`there is no ${kind} ${namespace}/${name}`);
    if (!optional && absent) throw new MissingInput(`the ${kind} ${namespace}/${name} has no key ${absent}`);
    return new Map([...all].filter(([key]) => keys?.includes(key) ?? true));
  }

  /** Those of the pod's namespace. */
  services(): Promise<Service[]> {
    return this.api.list(paths.core(this.pod.metadata.namespace ?? "", "services"));
  }

  /** A value of the downward API. */
  field({ fieldRef, resourceFieldRef }: DownwardField, own?: Container): string {
    const { metadata, spec } = this.pod;
    if (resourceFieldRef) {
      const { containerName, resource, divisor } = resourceFieldRef;
      const [side, name = ""] = resource.split(".") as ["limits" | "requests", string?];
      const given = (spec?.containers?.find((one) => one.name === containerName) ?? own)?.resources?.[side]?.[name];
      const amount = given ?? (side === "limits" ? this.capacity[name] : undefined) ?? "0";
      return String(Math.ceil(amountOf(amount) / (amountOf(divisor ?? "") || 1)));
    }
    const path = fieldRef?.fieldPath ?? "";
    const [, map, key] = /^metadata\.(labels|annotations)(?:\['(.*)'\])?$/.exec(path) ?? [];
    if (map) {
      const values = metadata[map as "labels" | "annotations"] ?? {};
      if (key !== undefined) return values[key] ?? "";
      return Object.entries(values)
        .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
        .join("\n");
    }
    const fields: Record<string, string | undefined> = {
      "metadata.name": metadata.name,
      "metadata.namespace": metadata.namespace,
      "metadata.uid": metadata.uid,
      "spec.nodeName": spec?.nodeName,
      "spec.serviceAccountName": spec?.serviceAccountName,
      "status.hostIP": this.addresses.hostIP,
      "status.podIP": this.addresses.podIP,
    };
    return fields[path.replace(/IPs$/, "IP")] ?? "";
  }

  /** Bound to the pod, and never renewed, so it outlasts any lab. */
  async token(audience?: string): Promise<string> {
    const { namespace = "", name, uid } = this.pod.metadata;
    const account = this.pod.spec?.serviceAccountName ?? "default";
    const spec = {
      audiences: audience ? [audience] : undefined,
      expirationSeconds: 365 * 24 * 3600,
      boundObjectRef: { apiVersion: "v1", kind: "Pod", name, uid },
    };
    const path = at(paths.core(namespace, "serviceaccounts"), account, "token");
    return (await this.api.create<{ status: { token: string } }>(path, { spec })).status.token;
  }
}
