import { isStub } from "./definition.ts";
import { withoutExamples } from "./examples.ts";
import { type Format, MOST_EDITS, propose, TOO_MANY_EDITS, targetOf } from "./format.ts";
import { isImport, placeImports } from "./imports.ts";
import { byName, isVariable, membersOf, outline, type Statement, shortName } from "./outline.ts";
import { place, type Scope } from "./placement.ts";
import { type Splice, toEdits } from "./splices.ts";

/** Whole functions or classes, each of which replaces the one of the same name. */
export const namesake: Format = (block, project) => {
  const given = outline(block.text.split("\n"));
  const names = tellingNames(given);
  const isTarget = (text: string) => definesOne(text, names);
  const path = names.length > 0 ? targetOf(block, project, isTarget) : undefined;
  const file = path && project.read(path);
  if (!path || !file || !isTarget(file)) return undefined;

  const scope = scopeOfFile(file);
  const meant = withoutExamples(given, ({ name }) => scope.named.get(name)?.[0]);
  const imports = placeImports(meant.filter(isImport), scope.statements);
  const definitions = meant.filter((statement) => !isImport(statement));
  const placement = place(definitions, scope);
  if (placement?.kind === "unclear") return placement;
  if (!placement || !imports) return undefined;

  const fileLines = file.split("\n");
  const isChange = ({ start, end, lines }: Splice) =>
    lines.join("\n") !== fileLines.slice(start, end).join("\n");
  const splices = [...imports, ...placement.splices].filter(isChange);
  if (splices.length > MOST_EDITS) return TOO_MANY_EDITS;
  if (splices.length > 0) return propose({ path, edits: toEdits(splices, file) });
  // With nothing else changed, what looked like an example or a stub may be the point.
  return meant.length < given.length || given.some(isStub) ? undefined : propose();
};

/** Any file may have a `main` and exports, so those tell of the file only when they come alone. */
function tellingNames(given: Statement[]): string[] {
  const all = given.flatMap((statement) => (isImport(statement) ? [] : (statement.name ?? [])));
  const telling = all.filter((name) => name !== "main" && name !== "module.exports");
  return telling.length > 0 ? telling : all;
}

function definesOne(file: string, names: string[]): boolean {
  const mayDefine =
    names.length > MOST_EDITS || names.some((name) => file.includes(shortName(name)));
  if (!mayDefine) return false;
  const { named } = scopeOfFile(file);
  return names.some((name) => named.has(name));
}

/** A name means a definition at the top of the file, or else one a level further in. */
function scopeOfFile(file: string): Scope {
  const statements = outline(file.split("\n"));
  const top = statements.filter((statement) => !isImport(statement));
  const inner = top.flatMap(membersOf).filter((member) => !isVariable(member));
  return { statements, named: new Map([...byName(inner), ...byName(top)]) };
}
