// Gives an object a name that is the same in every run, with `*` for any part that varies by itself.
import type { KubeObject } from "../../objects/types.js";

const WORD = /[^-./ ]+/g;
const RANDOM_LETTERS = 5;
/** The API server shortens `generateName` so that the name has at most 63 characters. */
const LONGEST_STEM = 58;

/** As a report calls it, such as `Secret shop/db-ssl`. */
export function titleOf({ kind, metadata: { namespace, name, generateName = "" } }: KubeObject): string {
  const stem = generateName.slice(0, LONGEST_STEM);
  const isGenerated = stem && name.startsWith(stem) && name.length === stem.length + RANDOM_LETTERS;
  return `${kind} ${namespace && namespace !== "default" ? `${namespace}/` : ""}${isGenerated ? `${stem}*` : name}`;
}

export class Naming {
  private readonly steadyTitles: Set<string>;
  private readonly steadyWords: Set<string>;
  private readonly patterns: Set<string>;

  /** Each list has the objects that one undisturbed run changed. */
  constructor(runs: KubeObject[][]) {
    const titles = runs.map((objects) => objects.map(titleOf));
    this.steadyTitles = commonTo(titles);
    this.steadyWords = commonTo(titles.map((ofRun) => ofRun.flatMap((title) => title.match(WORD) ?? [])));
    const varying = titles.map((ofRun) => ofRun.filter((title) => !this.steadyTitles.has(title)));
    this.patterns = commonTo(varying.map((ofRun) => ofRun.map((title) => this.masked(title))));
  }

  /** The names that were found to vary, apart from those of `generateName`. */
  get varying(): string[] {
    return [...this.patterns];
  }

  aliasOf(object: KubeObject): string {
    const title = titleOf(object);
    return this.steadyTitles.has(title) || !this.patterns.has(this.masked(title)) ? title : this.masked(title);
  }

  private masked(title: string): string {
    return title.replace(WORD, (word) => (this.steadyWords.has(word) ? word : "*"));
  }
}

export function commonTo<T>([first = [], ...others]: T[][]): Set<T> {
  const sets = others.map((items) => new Set(items));
  return new Set(first.filter((item) => sets.every((set) => set.has(item))));
}
