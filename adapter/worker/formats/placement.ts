// Decides where each statement that a model sent goes, in a file or in a class.
import { wordsOf } from "../editing/lines.ts";
import { suspect } from "../editing/placeholders.ts";
import { codeLines } from "./code.ts";
import { indentLike, isExcerpt, isStub, replaceDefinition } from "./definition.ts";
import { MOST_EDITS, type Unclear, unclear } from "./format.ts";
import { isPreamble } from "./imports.ts";
import { byName, isContainer, membersOf, type Statement } from "./outline.ts";
import { inserting, type Splice } from "./splices.ts";

/** Where some statements go. There is no placement if one of them has no place. */
type Placement = { kind: "placed"; splices: Splice[] } | Unclear | undefined;

/** The statements of a file or of a class, and the definitions that a name can mean there. */
export interface Scope {
  statements: Statement[];
  named: Map<string | undefined, Statement[]>;
}

const spellings = new WeakMap<Statement, string>();
const NEXT_STEP = "Send the whole function, or a search-and-replace block.";
const WHICH_ONE = "Send it inside its class, or as a search-and-replace block.";

/** A new definition goes before the next one that has a namesake, or else after the last. */
export function place(given: Statement[], scope: Scope): Placement {
  const known = new Set(scope.statements.map(spellingOf));
  const replacements = new Map<Statement, Statement>();
  const splices: Splice[][] = [];
  let helpers: Statement[] = [];
  let last = scope.statements.findLast(({ name }) => name);
  for (const statement of given) {
    const olds = scope.named.get(statement.name);
    if (!olds) {
      if (known.has(spellingOf(statement)) || saysNothing(statement)) continue;
      if (!statement.name) return undefined;
      helpers.push(statement);
      continue;
    }
    const old = chooseAmong(olds, statement);
    if (!old) return unclear(`The file has more than one ${statement.name}. ${WHICH_ONE}`);
    const rival = replacements.get(old);
    const isFix = (one: Statement) => spellingOf(one) !== spellingOf(old);
    if (rival && isFix(rival) && isFix(statement)) {
      return unclear(`You gave ${old.name} more than once. Send only the final one.`);
    }
    // The bug may be quoted beside its fix.
    if (!rival || isFix(statement)) replacements.set(old, statement);
    const before = helpers.flatMap((helper) => [...linesOf(helper, old), ""]);
    splices.push([inserting(old.start - old.comments.length, before)]);
    helpers = [];
    last = old;
  }
  for (const [old, statement] of replacements) {
    const placement = replace(old, statement);
    if (placement?.kind !== "placed") return placement;
    splices.push(placement.splices);
  }
  if (!last) return undefined;
  const after = helpers.flatMap((helper) => ["", ...linesOf(helper, last)]);
  splices.push([inserting(last.start + last.lines.length, after)]);
  return { kind: "placed", splices: splices.flat() };
}

function replace(old: Statement, given: Statement): Placement {
  if (isStub(given) || isPartOfExports(given, old)) return { kind: "placed", splices: [] };
  if (isContainer(old) && isContainer(given)) return replaceClass(old, given);
  if (isExcerpt(given, old)) return unclear(`That is not all of ${given.name}. ${NEXT_STEP}`);
  return { kind: "placed", splices: [replaceDefinition(old, given)] };
}

/** A model often shows only the members that it changed, so the others stay. */
function replaceClass(old: Statement, given: Statement): Placement {
  const statements = membersOf(old);
  const members = membersOf(given);
  const placement = place(members, { statements, named: byName(statements) });
  if (placement?.kind === "unclear") return placement;
  if (placement)
    return { ...placement, splices: [...replaceHead(old, given), ...placement.splices] };
  // A field has changed. That has a place only in a class that is given whole.
  const named = byName(members);
  const isGiven = (member: Statement) =>
    !member.name || named.get(member.name)?.some((other) => !isExcerpt(other, member));
  const countCode = (some: Statement[]) => some.filter((m) => !m.name && !saysNothing(m)).length;
  const isWhole = statements.every(isGiven) && countCode(members) >= countCode(statements);
  return isWhole ? { kind: "placed", splices: [replaceDefinition(old, given)] } : undefined;
}

/** A head that only leaves something out, such as the base class, is shorthand for the old one. */
function replaceHead(old: Statement, given: Statement): Splice[] {
  const headOf = (whole: Statement) => ({ ...whole, lines: whole.lines.slice(0, whole.bodyAt) });
  const isShorthand = !hasNewWords(headOf(given), headOf(old));
  return isShorthand ? [] : [replaceDefinition(headOf(old), headOf(given))];
}

/** Overloads and methods of different classes are told apart by their signatures. */
function chooseAmong(olds: Statement[], given: Statement): Statement | undefined {
  if (olds.length === 1) return olds[0];
  if (olds.length > MOST_EDITS) return undefined;
  const alike = olds.filter(({ head }) => head === given.head);
  return alike.length === 1 ? alike[0] : alike.find((old) => spellingOf(old) === spellingOf(given));
}

/** A model that shows one function exports only that one. */
function isPartOfExports(given: Statement, old: Statement): boolean {
  return given.name === "module.exports" && given.lines.length <= 3 && !hasNewWords(given, old);
}

function hasNewWords(given: Statement, old: Statement): boolean {
  const oldWords = new Set(old.lines.flatMap(wordsOf));
  return given.lines.flatMap(wordsOf).some((word) => !oldWords.has(word));
}

function saysNothing(statement: Statement): boolean {
  return isPreamble(statement) || ["bare", "gap"].includes(suspect(statement.head) ?? "");
}

function spellingOf(statement: Statement): string {
  const spelling = spellings.get(statement) ?? codeLines(statement.lines.join("\n")).join("\n");
  spellings.set(statement, spelling);
  return spelling;
}

function linesOf(helper: Statement, neighbour: Statement): string[] {
  const comments = helper.comments.filter((line) => !suspect(line));
  return indentLike([...comments, ...helper.lines], neighbour);
}
