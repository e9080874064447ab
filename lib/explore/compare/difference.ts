/** In the order in which a story prefers them. */
export const DIFFERENCE_TYPES = [
  "exit",
  "deleted",
  "missing",
  "extra",
  "made-twice",
  "restless",
  "field",
  "check",
] as const;

/** One way in which a run is unlike every undisturbed one. */
export interface Difference {
  type: (typeof DIFFERENCE_TYPES)[number];
  /** An object's alias, a check's ID, or the controller. */
  subject: string;
  path?: string;
  /** Completes a story, as in "it never created Secret db-ssl, which every undisturbed run has". */
  clause: string;
  /** `-` for the undisturbed runs and `+` for this one. */
  diff: string[];
  /** Kubernetes made or removed it, so it is likelier an effect than a cause. */
  isIndirect?: boolean;
}

/** Equal for the same difference in two runs. */
export const identityOf = ({ type, subject, path }: Difference): string =>
  [type, subject, path].filter(Boolean).join(" ");

export function causesFirst(differences: Difference[]): Difference[] {
  const rank = ({ type, isIndirect }: Difference): number =>
    DIFFERENCE_TYPES.indexOf(type) + (isIndirect ? DIFFERENCE_TYPES.indexOf("made-twice") - 0.5 : 0);
  return differences.toSorted((a, b) => rank(a) - rank(b));
}

/** Only these need redacting. The others give names, which are no secret even if a Secret holds one of them. */
export const quotesValues = (type: Difference["type"]): boolean => type === "field" || type === "check";
