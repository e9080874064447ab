// Which objects and fields are compared.
import { PROVISIONED_LABEL } from "../../lab/shared/explored.js";
import type { KubeObject } from "../../objects/types.js";
import { isLock } from "../locks.js";
import { subjectOf, type Change } from "../store.js";
import { fieldsOf, type Fields } from "./fields.js";

/** One `--ignore`. Without a `path` it is about the whole object. */
export interface Ignored {
  text: string;
  kind: RegExp;
  name: RegExp;
  path?: RegExp;
}

/** They only record what happened, or follow from other objects that are compared. */
const NOT_COMPARED = [
  ...["Event", "ControllerRevision", "EndpointSlice", "IPAddress", "RangeAllocation"],
  ...["CustomResourceDefinition", "APIService", "FlowSchema", "PriorityLevelConfiguration"],
];
const IGNORE_FORM = /^(?<kind>[\w*]+)(?:\/(?<name>[^:\s]+))?(?::(?<path>.+))?$/;

const globOf = (text: string): string => text.replace(/[.+?^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*");

/** Reads `Kind`, `Kind/name`, either with `:field.path`, or a field path alone. Undefined for anything else. */
export function ignoredOf(text: string): Ignored | undefined {
  const compact = text.replace(/\s*([:/])\s*/g, "$1");
  const isPath = /^\.?(status$|(metadata|spec|status|data)[.[])/.test(compact);
  const { kind, name = "*", path } = IGNORE_FORM.exec(isPath ? `*:${compact}` : compact)?.groups ?? {};
  if (kind === undefined) return undefined;
  return {
    text,
    kind: new RegExp(`^${globOf(kind)}$`, "i"),
    name: new RegExp(`(^|/)${globOf(name)}$`),
    path: path === undefined ? undefined : new RegExp(`^${globOf(path.replace(/^\./, ""))}($|[.[])`),
  };
}

export class Scope {
  /** As `Kind:path`, the fields that never stop changing, such as a heartbeat. */
  readonly restless = new Set<string>();
  private readonly used = new Set<Ignored>();

  constructor(private readonly ignored: Ignored[]) {}

  /** Those that have matched nothing so far. */
  get unused(): string[] {
    return this.ignored.filter((one) => !this.used.has(one)).map(({ text }) => text);
  }

  compares(object: KubeObject): boolean {
    if (NOT_COMPARED.includes(object.kind ?? "") || isLock(object) || isKubernetesOwn(object)) return false;
    return !this.ignores(object, ({ path }) => !path);
  }

  fields(object: KubeObject): Fields {
    const counts = (field: string): boolean =>
      !this.restless.has(`${object.kind}:${field}`) && !this.ignores(object, ({ path }) => path?.test(field));
    return new Map([...fieldsOf(object)].filter(([field]) => counts(field)));
  }

  /** The fields that an update changed. */
  changedPaths({ before, after }: Change): string[] {
    if (!before || !after) return [];
    const [old, now] = [this.fields(before), this.fields(after)];
    return [...new Set([...old.keys(), ...now.keys()])].filter((path) => old.get(path) !== now.get(path));
  }

  matters(change: Change): boolean {
    return (
      this.compares(subjectOf(change)) && (!change.before || !change.after || this.changedPaths(change).length > 0)
    );
  }

  private ignores({ kind = "", metadata }: KubeObject, fits: (ignored: Ignored) => boolean | undefined): boolean {
    const name = `${metadata.namespace}/${metadata.name}`;
    const match = this.ignored.find((one) => one.kind.test(kind) && one.name.test(name) && fits(one));
    if (match) this.used.add(match);
    return match !== undefined;
  }
}

/** What Kubernetes makes for a namespace, a Service or a claim. */
function isKubernetesOwn({ kind, metadata: { name, labels, managedFields } }: KubeObject): boolean {
  if (kind === "Endpoints") return managedFields?.some(({ manager }) => manager === "kube-controller-manager") === true;
  return (kind === "ConfigMap" && name === "kube-root-ca.crt") || labels?.[PROVISIONED_LABEL] !== undefined;
}
