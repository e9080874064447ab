import { randomUUID } from "node:crypto";
import { Reference } from "../../../lib/explore/compare/reference.js";
import { ignoredOf, Scope } from "../../../lib/explore/compare/scope.js";

/** Writes down a run by hand. An object is named as in `Secret/db`. */
export class Run {
  installed = new Map();
  changes = [];
  requests = [];
  steps = [];
  inPlace = [];
  private objects = new Map();

  install(key: string, body = {}) {
    this.put(key, body);
    this.installed.set(key, this.changes.pop().after);
    return this;
  }

  put(key: string, { metadata = {}, ...body }: Record<string, object | string> = {}, by: string | null = "controller") {
    const [kind, name] = key.split("/");
    const uid = this.uidOf(key) ?? randomUUID();
    return this.change(
      key,
      { kind, ...body, metadata: { name, namespace: "default", uid, ...(metadata as object) } },
      by,
    );
  }

  remove(key: string, by: string | null = "controller") {
    return this.change(key, undefined, by);
  }

  uidOf(key: string) {
    return this.objects.get(key)?.metadata.uid;
  }

  /** Ends a step. */
  end(record = {}) {
    const firstChange = this.steps.at(-1)?.endChange ?? 0;
    this.steps.push({ firstChange, endChange: this.changes.length, watched: [], delivered: [], ...record });
    this.inPlace.push(this.changes.length);
    return this;
  }

  private change(key: string, after, by) {
    const resource = `${key.split("/")[0].toLowerCase()}s`;
    this.changes.push({
      key,
      resource,
      revision: this.changes.length + 1,
      before: this.objects.get(key),
      after,
      by: by ?? undefined,
    });
    if (after) this.objects.set(key, after);
    else this.objects.delete(key);
    return this;
  }
}

export function referenceOf(play: (run: Run, index: number) => Run, ...ignored: string[]) {
  const reference = new Reference(new Scope(ignored.map((text) => ignoredOf(text)!)));
  for (const index of [0, 1, 2]) reference.add(play(new Run(), index));
  return reference;
}

/** After the run's last step. */
export function clausesOf(reference: Reference, run: Run) {
  const { state, history } = reference.compare(run, run.steps.length - 1);
  return [...state, ...history].map(({ clause }) => clause);
}
