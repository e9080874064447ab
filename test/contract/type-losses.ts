import ts from "typescript";

/** Whether a value goes from the package to its user, or the other way. */
type Direction = "read" | "given";

interface Loss {
  path: string;
  /** One object for each loss, so that it is named once however many paths lead to it. */
  cause: { text: string };
}

const lost = (path: string, text: string): Loss[] => [{ path, cause: { text } }];
const byShortestPath = (losses: Loss[]): Loss[] => [
  ...new Map(losses.toSorted((a, b) => b.path.length - a.path.length).map((loss) => [loss.cause, loss])).values(),
];

const HIDDEN = ts.ModifierFlags.Private | ts.ModifierFlags.Protected;
const UNCOMPARED = ts.TypeFlags.Any | ts.TypeFlags.Unknown | ts.TypeFlags.Never | ts.TypeFlags.Instantiable;

/**
 * Walks two versions of a module side by side, through every export, field, parameter and result, and names what
 * a user of the old one would miss. New fields, new optional parameters and new members of a list of names are
 * allowed. The compiler's own assignability forbids some of these, and overlooks an optional field that is gone.
 */
export function typeLossesOf(program: ts.Program, releasedFile: string, todayFile: string, opaque: string[]): string[] {
  const checker = program.getTypeChecker();
  const seen = { read: new Map<ts.Type, Map<ts.Type, Loss[]>>(), given: new Map<ts.Type, Map<ts.Type, Loss[]>>() };
  const membersOf = (type: ts.Type): ts.Type[] => (type.isUnion() ? type.types : [type]);
  const isObject = (type: ts.Type): boolean => Boolean(type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection));
  const isVisible = ({ name, valueDeclaration: at }: ts.Symbol): boolean =>
    !/^(#|__[#@])/.test(name) && !(at && ts.getCombinedModifierFlags(at) & HIDDEN);

  function compare(old: ts.Type, now: ts.Type, path: string, direction: Direction): Loss[] {
    if (old === now || old.flags & UNCOMPARED) return [];
    const known = seen[direction].get(old) ?? new Map<ts.Type, Loss[]>();
    seen[direction].set(old, known);
    if (!known.has(now)) {
      // Empty meanwhile, for types that refer to themselves.
      known.set(now, []);
      known.set(now, byShortestPath(compareUnions(old, now, direction)));
    }
    return known.get(now)!.map((loss) => ({ ...loss, path: path + loss.path }));
  }

  function compareUnions(old: ts.Type, now: ts.Type, direction: Direction): Loss[] {
    if (direction === "given" && now.flags & UNCOMPARED) return [];
    const changed = lost("", `was ${checker.typeToString(old)}, and is ${checker.typeToString(now)}`);
    const [oldPlain, nowPlain] = [old, now].map((type) =>
      membersOf(type).filter((member) => !isObject(member) && !(member.flags & ts.TypeFlags.Instantiable)),
    );
    const mayGo = (member: ts.Type): boolean =>
      direction === "read" && Boolean(member.flags & (ts.TypeFlags.VoidLike | ts.TypeFlags.Null));
    const wasThere = (member: ts.Type): boolean =>
      oldPlain!.some((one) => checker.isTypeAssignableTo(member, checker.getBaseTypeOfLiteralType(one)));
    if (oldPlain!.some((member) => !mayGo(member) && !checker.isTypeAssignableTo(member, now))) return changed;
    if (direction === "read" && !(old.flags & ts.TypeFlags.Void) && !nowPlain!.every(wasThere)) return changed;

    return membersOf(old)
      .filter(isObject)
      .flatMap((member) => {
        const tries = membersOf(now)
          .filter(isObject)
          .map((candidate) => compareObjects(member, candidate, direction));
        return tries.toSorted((a, b) => a.length - b.length)[0] ?? changed;
      });
  }

  function compareObjects(old: ts.Type, now: ts.Type, direction: Direction): Loss[] {
    if (old === now || opaque.includes(old.symbol?.name)) return [];
    const [oldReference, nowReference] = [old, now] as ts.TypeReference[];
    const areLists = checker.isArrayType(old) && checker.isArrayType(now);
    // The same generic type of a library, such as Promise.
    if (
      areLists ||
      (oldReference!.target &&
        checker.getTypeArguments(oldReference!).length > 0 &&
        oldReference!.target === nowReference!.target)
    ) {
      const nowArguments = checker.getTypeArguments(nowReference!);
      return checker
        .getTypeArguments(oldReference!)
        .flatMap((one, index) => compare(one, nowArguments[index]!, "", direction));
    }
    const fields = checker
      .getPropertiesOfType(old)
      .filter(isVisible)
      .flatMap((field) => {
        const kept = checker.getPropertyOfType(now, field.name);
        if (!kept || !isVisible(kept)) return lost(`.${field.name}`, "is gone");
        return compare(checker.getTypeOfSymbol(field), checker.getTypeOfSymbol(kept), `.${field.name}`, direction);
      });
    const items = checker.getIndexInfosOfType(old).flatMap(({ keyType, type }) => {
      const kept = checker.getIndexInfoOfType(
        now,
        keyType.flags & ts.TypeFlags.Number ? ts.IndexKind.Number : ts.IndexKind.String,
      );
      return kept ? compare(type, kept.type, "[]", direction) : lost("[]", "is gone");
    });
    const calls = [ts.SignatureKind.Call, ts.SignatureKind.Construct].flatMap((kind) =>
      checker.getSignaturesOfType(old, kind).flatMap((signature) => {
        const tries = checker.getSignaturesOfType(now, kind).map((kept) => compareCalls(signature, kept, direction));
        return tries.toSorted((a, b) => a.length - b.length)[0] ?? lost("", "cannot be called");
      }),
    );
    return [...fields, ...items, ...calls];
  }

  function compareCalls(old: ts.Signature, now: ts.Signature, direction: Direction): Loss[] {
    if (old.declaration && ts.getCombinedModifierFlags(old.declaration) & HIDDEN) return [];
    const required = ({ parameters }: ts.Signature): number =>
      parameters.filter(
        ({ valueDeclaration: at }) =>
          at && ts.isParameter(at) && !at.dotDotDotToken && !checker.isOptionalParameter(at),
      ).length;
    if (direction === "read" && required(now) > required(old)) return lost("()", "needs more arguments");
    const parameters = old.parameters.flatMap(({ name }, index) => {
      if (index >= now.parameters.length) return lost(`(${name})`, "is gone");
      const [before, after] = [old, now].map((signature) => signature.getTypeParameterAtPosition(index));
      return compare(before!, after!, `(${name})`, direction === "read" ? "given" : "read");
    });
    return [...parameters, ...compare(old.getReturnType(), now.getReturnType(), "()", direction)];
  }

  const [released, today] = [releasedFile, todayFile].map((file) => {
    const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)!)!);
    return new Map(
      exported.map((one) => [one.name, one.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(one) : one]),
    );
  });
  const losses = [...released!].flatMap(([name, old]) => {
    const now = today!.get(name);
    if (!now) return lost(name, "is gone");
    const typeOf = old.flags & ts.SymbolFlags.Value ? checker.getTypeOfSymbol : checker.getDeclaredTypeOfSymbol;
    return compare(typeOf(old), typeOf(now), name, "read");
  });
  return byShortestPath(losses).map(({ path, cause }) => `${path}: ${cause.text}`);
}
