// Objects under any file name: Prow's gather-extra, support bundles, cluster dumps, and what people save by hand.

import { readDocuments, type ListType } from "./documents.js";
import { KIND_NAMES, KINDS, MAIN_KINDS } from "./kinds.js";
import type { Limits } from "./limits.js";
import { addObject, isOfKind, type ObjectFile } from "./objects.js";
import { isRecord, prune } from "./shape.js";
import type { KindName } from "./snapshot.js";

export interface LooseFile extends ObjectFile {
  /** An empty List of a namespaced kind, which is of all namespaces only if it lies beside the Nodes. */
  mayBeOfOtherNamespace?: boolean;
}

const READ = KIND_NAMES.filter((kind) => kind !== "agentPods");
/** Events are many, and only their own file is searched for the few that matter. */
const ANY_KIND = new RegExp(
  `\\bkind"?:\\s*["']?(${READ.flatMap((name) => (name === "events" ? [] : KINDS[name].kind)).join("|")})(?:List)?\\b`,
);

const SHORT_NAMES = new Map<string, KindName>([
  ["node", "nodes"],
  ["machine", "machines"],
  ["csr", "csrs"],
  ["csrs", "csrs"],
  ["co", "clusterOperators"],
  ["clusterversion", "clusterVersions"],
  ["infrastructure", "infrastructures"],
]);

function kindCalled(word: string): KindName | undefined {
  const isCalledSo = (name: KindName): boolean =>
    [KINDS[name].plural, `${KINDS[name].plural}.${KINDS[name].group}`].includes(word);
  return SHORT_NAMES.get(word) ?? READ.find(isCalledSo);
}

/** What a JSON or YAML file's name, or its folder's, says that it holds. An empty or broken file can say no more. */
export function kindByName(file: string): KindName | undefined {
  const [, folder = "", stem] =
    /(?:^|\/)(?:([^/]+)\/)?(?:(?:oc|kubectl)[-_])?(?:get[-_])?([^/]+)\.(?:json|ya?ml)(?:\.(?:gz|xz|zst|bz2))?$/.exec(
      file.toLowerCase(),
    ) ?? [];
  if (stem === undefined || stem.endsWith("-errors")) return undefined;
  const ofFolder = kindCalled(folder);
  return kindCalled(stem) ?? [...MAIN_KINDS, "pods" as const].find((kind) => kind === ofFolder);
}

/** Prow's `oc_cmds/` repeats its JSON files as tables. */
export const looksRelevant = (file: string): boolean =>
  /(^|[/_. -])(nodes|machines|csrs?|certificatesigningrequests|etcd|(member|alarm).list|endpoint.(status|health))([_. -][^/]*)?$/i.test(
    file,
  ) && !/(^|\/)oc_cmds\/|x-k8s\.io|\.log(\.\w+)?$/.test(file);

/** As output that was pasted with its prompt, or between Markdown fences. */
export const quotesObjects = (head: string): boolean =>
  /^[\s-]*"?kind"?:\s*"?(?:Node|Machine|CertificateSigningRequest)(?:List)?\b/m.test(head);

interface LooseObjects {
  files: LooseFile[];
  problem?: string;
  /** Why something that looks relevant was left out. */
  skipped?: string;
}

/** Sorts a file's objects by the kind that they or their List state. The file's name decides only where neither does. */
export function readLooseObjects(file: string, text: string, limits: Limits): LooseObjects {
  const named = kindByName(file);
  const mark = named && KINDS[named].mark;
  if (named && mark && !text.includes(mark)) return { files: [{ kind: named, objects: [] }] };
  const mentioned = named ? undefined : ANY_KIND.exec(text)?.[1];
  const unused = looksRelevant(file) ? "was not read: it holds no object of a kind that is judged" : undefined;
  if (!named && !mentioned) return { files: [], skipped: unused };

  const found = new Map<KindName, LooseFile>();
  const namespaces = new Map<KindName, Set<string | undefined>>();
  const fileOf = (kind: KindName): LooseFile => found.get(kind) ?? found.set(kind, { kind, objects: [] }).get(kind)!;
  const kindsOf = (type: { kind?: unknown; apiVersion?: unknown }): KindName[] => {
    const kind = type.kind ?? (named && KINDS[named].kind);
    return kind === undefined ? [] : READ.filter((name) => isOfKind({ ...type, kind }, KINDS[name]));
  };
  let foreign: { kind: unknown; line: number } | undefined;

  let problem = readDocuments(file, text, limits, {
    list(list) {
      const type = itemTypeOf(list);
      if (type.kind) for (const kind of kindsOf(type)) fileOf(kind).listed = true;
    },
    object(value, line, list) {
      const own = isRecord(value) && typeof value.kind === "string" ? value : undefined;
      const kinds = kindsOf(own ? { kind: own.kind, apiVersion: own.apiVersion } : itemTypeOf(list));
      if (kinds.length === 0) foreign ??= { kind: own?.kind, line };
      const { namespace, uid, creationTimestamp } = prune(value, { metadata: IDENTITY })?.metadata ?? {};
      // A manifest that was never applied says nothing of the cluster.
      if (!named && !uid && !creationTimestamp) return;
      for (const kind of kinds) {
        addObject(fileOf(kind), value, { file, line }, text);
        if (list) fileOf(kind).listed = true;
        namespaces.set(kind, (namespaces.get(kind) ?? new Set<string | undefined>()).add(namespace));
      }
    },
  });

  if (found.size === 0 && named) {
    fileOf(named).listed = true;
    if (foreign) problem ??= `holds something other than a ${KINDS[named].kind} at line ${foreign.line}`;
  }
  if (found.size === 0 && problem)
    for (const kind of kindsOf({ kind: mentioned })) if (MAIN_KINDS.includes(kind)) fileOf(kind);
  if (found.size === 0) {
    return {
      files: [],
      skipped: foreign?.kind === "Machine" ? "was not read: Cluster API's Machines are not judged" : unused,
    };
  }
  const all = [...found.values()].map((read) => ({ ...read, problem: problem ?? read.problem }));
  return {
    files: all.flatMap((read) => inScope(read, file, namespaces.get(read.kind)?.size ?? 0)),
    problem: all.find((read) => read.problem)?.problem,
  };
}

const IDENTITY = { namespace: "string", uid: "string", creationTimestamp: "string" } as const;

/** A plain `List` says nothing of its items. */
function itemTypeOf({ kind = "", apiVersion }: ListType = {}): ListType {
  return /.List$/.test(kind) ? { kind: kind.replace(/List$/, ""), apiVersion } : {};
}

/** The pods of a namespace or two do not show that another has none. */
function inScope(read: LooseFile, file: string, namespacesSeen: number): LooseFile[] {
  const { namespace } = KINDS[read.kind];
  if (!namespace || read.objects.length > 0 || namespacesSeen > 2 || file.includes(namespace)) return [read];
  return namespacesSeen === 0 ? [{ ...read, mayBeOfOtherNamespace: true }] : [];
}
