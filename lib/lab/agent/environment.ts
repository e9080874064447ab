import type { Container, Pod, Service, Variable } from "../../objects/types.js";
import { SERVICE_ADDRESS } from "../shared/spec.js";

import type { PodSources } from "./pod-sources.js";

const MAX_HOSTNAME = 63;

export function hostnameOf({ metadata, spec }: Pod): string {
  if (spec?.hostNetwork) return spec.nodeName ?? "";
  return (spec?.hostname || metadata.name).slice(0, MAX_HOSTNAME).replace(/[-.]+$/, "");
}

/** Fills in `$(NAME)` as a kubelet does: one that is not set stays as it is, and `$$` is a plain `$`. */
export function expand(text: string, variables: Record<string, string>): string {
  return text.replace(/\$\$|\$\(([^)]*)\)/g, (whole, name?: string) =>
    name === undefined ? "$" : Object.hasOwn(variables, name) ? (variables[name] ?? "") : whole,
  );
}

const API_SERVICE: Service = {
  metadata: { name: "kubernetes" },
  spec: { clusterIP: SERVICE_ADDRESS, ports: [{ name: "https", port: 443 }] },
};

const variableNameOf = (name: string): string => name.toUpperCase().replaceAll("-", "_");

/** The variables that tell a container where a Service is. A headless one has none. */
export function serviceLinksOf({ metadata, spec: { clusterIP, ports = [] } = {} }: Service): [string, string][] {
  if (!clusterIP || clusterIP === "None") return [];
  const links: [string, string | number][] = [["SERVICE_HOST", clusterIP]];
  for (const [index, { name, port, protocol = "TCP" }] of ports.entries()) {
    const [stem, scheme] = [`PORT_${port}_${protocol}`, protocol.toLowerCase()];
    const url = `${scheme}://${clusterIP}:${port}`;
    if (index === 0) links.push(["SERVICE_PORT", port], ["PORT", url]);
    if (name) links.push([`SERVICE_PORT_${name}`, port]);
    links.push([stem, url], [`${stem}_PROTO`, scheme], [`${stem}_PORT`, port], [`${stem}_ADDR`, clusterIP]);
  }
  return links.map(([name, value]) => [variableNameOf(`${metadata.name}_${name}`), String(value)]);
}

export async function environmentOf(container: Container, sources: PodSources): Promise<Record<string, string>> {
  const neighbours = sources.pod.spec?.enableServiceLinks === false ? [] : await sources.services();
  const variables: Record<string, string> = {
    HOSTNAME: hostnameOf(sources.pod),
    ...Object.fromEntries([API_SERVICE, ...neighbours].flatMap(serviceLinksOf)),
  };
  for (const { prefix = "", configMapRef, secretRef } of container.envFrom ?? []) {
    const entries = await sources.entries(secretRef ? "Secret" : "ConfigMap", secretRef ?? configMapRef ?? {});
    for (const [key, value] of entries) variables[prefix + key] = value.toString();
  }
  for (const { name, value = "", valueFrom } of container.env ?? []) {
    const text = valueFrom ? await valueOf(valueFrom, container, sources) : expand(value, variables);
    if (text !== undefined) variables[name] = text;
  }
  return variables;
}

async function valueOf(
  from: NonNullable<Variable["valueFrom"]>,
  container: Container,
  sources: PodSources,
): Promise<string | undefined> {
  const reference = from.secretKeyRef ?? from.configMapKeyRef;
  if (!reference) return sources.field(from, container);
  const entries = await sources.entries(from.secretKeyRef ? "Secret" : "ConfigMap", reference, [reference.key]);
  return entries.get(reference.key)?.toString();
}
