import { escapeRegex } from "../../base/format.ts";
import type { Edit } from "../editing/change.ts";
import { type Format, type Proposal, propose, targetOf } from "./format.ts";
import { headOf, type Item, indentOf, isComment, membersOf, outline } from "./outline.ts";
import { codeLines, spannedFile } from "./whole-file.ts";

/** A statement, with the lines of the text that it is in. */
interface Placed extends Item {
  lines: string[];
}

const IMPORT = /^(import\b|from \S+ import\b|#include\b|use \S+;|(const|let|var) .*\brequire\()/;
const CONTAINER = /^[\w\s]*\b(class|interface|trait)\b/;

/** Whole functions or classes, each of which replaces the one of the same name. */
export const namesake: Format = (block, project) => {
  // A whole file may also delete or reorder, which replacing its definitions would not.
  if (spannedFile(block, project)) return undefined;
  const items = place(block.text.split("\n"));
  const names = items.flatMap((item) => (item.name && !isImport(item) ? item.name : []));
  const definesOne = (text: string) =>
    names.some((name) => text.includes(name) && findNamed(text.split("\n"), name).length > 0);
  const path = names.length > 0 ? targetOf(block, project, definesOne) : undefined;
  const file = path && project.read(path);
  if (!path || !file || !definesOne(file)) return undefined;
  const edits = replaceNamesakes(items, file);
  if (!Array.isArray(edits)) return edits;
  return edits.length > 0 ? propose({ path, edits }) : propose();
};

/** The edits that put a block's statements into a file. Nothing, if one of them has no place. */
function replaceNamesakes(given: Placed[], file: string): Edit[] | Proposal | undefined {
  const fileLines = file.split("\n");
  const namesakesOf = (item: Placed) => (item.name ? findNamed(fileLines, item.name) : []);
  const items = withoutExamples(given, (item) => namesakesOf(item).length > 0);
  const edits: Edit[] = [];
  const imports: string[] = [];
  let added: Placed[] = [];
  let last: { edit: Edit; old: Placed } | undefined;
  for (const item of items) {
    const [old, twin] = namesakesOf(item);
    if (twin) return unclear(`The file has more than one ${item.name}.`);
    if (old && isPartOfClass(item, old)) {
      const inner = replaceNamesakes(membersIn(item), textOf(old));
      if (!Array.isArray(inner)) return inner;
      edits.push(...inner);
    } else if (old) {
      if (isPartial(item, old)) return unclear(`That is not all of ${item.name}.`);
      const edit = replace(old, item, added);
      edits.push(edit);
      added = [];
      last = { edit, old };
    } else if (isComment(firstLine(item)) || isIn(file, item)) continue;
    else if (isImport(item)) imports.push(textOf(item).trim());
    else if (item.name) added.push(item);
    else return undefined;
  }
  for (const item of added) {
    if (!last) return undefined;
    last.edit.newText += `\n\n${indentLike(item, last.old)}`;
  }
  const changed = edits.filter(({ oldText, newText }) => oldText !== newText);
  return imports.length > 0 ? withImports(changed, imports, fileLines) : changed;
}

/** Models like to end on a demonstration. It starts where the code stops defining and only uses. */
function withoutExamples(items: Placed[], hasNamesake: (item: Placed) => boolean): Placed[] {
  const lastAt = items.findLastIndex(hasNamesake);
  const names = items.filter(hasNamesake).map(({ name = "" }) => name.replace(/.*\./, ""));
  const usesOne = new RegExp(`\\b(${names.map(escapeRegex).join("|")})\\(`);
  const isStatement = (item: Placed) => !item.name || item.end - item.start === 1;
  const after = items.slice(lastAt + 1);
  if (!after.some((item) => isStatement(item) && usesOne.test(textOf(item)))) return items;
  return items.slice(0, lastAt + 1 + after.findIndex(isStatement));
}

/** Replaces a definition, with any new helpers before it. Its decorators stay unless given anew. */
function replace(old: Placed, item: Placed, helpers: Placed[]): Edit {
  const keepsDecorators = headOf(item.lines, item.start) === item.start;
  const decorators = keepsDecorators
    ? old.lines.slice(old.start, headOf(old.lines, old.start))
    : [];
  // A model that repeats a function often leaves out the word that exports it.
  const exported = /^(export (default )?|pub )/.exec(firstLine(old))?.[0] ?? "";
  const text = indentLike(item, old);
  const lacksExport = keepsDecorators && !firstLine(item).startsWith(exported);
  const body = lacksExport ? text.replace(/^[ \t]*/, `$&${exported}`) : text;
  const before = helpers.map((helper) => `${indentLike(helper, old)}\n`);
  return { oldText: textOf(old), newText: [...before, ...decorators, body].join("\n") };
}

/** New imports go before the file's first import, or else before its first statement. */
function withImports(edits: Edit[], imports: string[], fileLines: string[]): Edit[] | undefined {
  const isPreamble = (item: Placed) =>
    isComment(firstLine(item)) || /^(["']|package\b|from __future__)/.test(firstLine(item));
  const first = place(fileLines).find((item) => !isPreamble(item));
  if (!first) return undefined;
  const oldText = textOf(first);
  const edit = edits.find((edit) => edit.oldText === oldText) ?? { oldText, newText: oldText };
  const newText = [...imports, ...(isImport(first) ? [] : [""]), edit.newText].join("\n");
  return [{ oldText, newText }, ...edits.filter((other) => other !== edit)];
}

/** The definitions of a name: those at the top of the file, else those one level further in. */
function findNamed(lines: string[], name: string): Placed[] {
  const top = place(lines).filter((item) => !isImport(item));
  const named = top.filter((item) => item.name === name);
  if (named.length > 0) return named;
  // A local variable of some function is not the namesake of a variable at the top.
  const isLocal = (item: Placed) => /^(const|let|var)\b/.test(firstLine(item));
  return top.flatMap(membersIn).filter((item) => item.name === name && !isLocal(item));
}

/** A class that lacks some of its old methods shows only those that changed. */
function isPartOfClass(item: Placed, old: Placed): boolean {
  const names = membersIn(item).map(({ name }) => name);
  const lacksMember = membersIn(old).some(({ name }) => name && !names.includes(name));
  return CONTAINER.test(firstLine(old)) && lacksMember;
}

/** Whether a definition seems to stop before its end, as an excerpt does. */
function isPartial(item: Placed, old: Placed): boolean {
  const lines = codeLines(textOf(item));
  const oldLines = codeLines(textOf(old));
  if (lines.length >= oldLines.length) return false;
  const has = (pattern: RegExp, some: string[]) => some.some((line) => pattern.test(line));
  const count = (mark: string) => lines.join("").split(mark).length;
  const isUnclosed = count("{") > count("}");
  const givesResult = /\b(return|yield)\b|=>/;
  const losesResult = has(givesResult, oldLines) && !has(givesResult, lines);
  const isStartOfOld = lines.every((line, at) => line === oldLines[at]);
  return isUnclosed || losesResult || isStartOfOld || oldLines.length > 2 * lines.length + 8;
}

function unclear(problem: string): Proposal {
  const objection = `${problem} Send the whole function, or a search-and-replace block.`;
  return { kind: "unclear", objection };
}

function place(lines: string[]): Placed[] {
  return outline(lines).map((item) => ({ ...item, lines }));
}

function membersIn(item: Placed): Placed[] {
  return membersOf(item.lines, item).map((member) => ({ ...member, lines: item.lines }));
}

function textOf({ lines, start, end }: Placed): string {
  return lines.slice(start, end).join("\n");
}

function firstLine({ lines, start }: Placed): string {
  return lines[headOf(lines, start)]?.trim() ?? "";
}

function isImport(item: Placed): boolean {
  return IMPORT.test(firstLine(item));
}

function isIn(file: string, item: Placed): boolean {
  return codeLines(file)
    .join("\n")
    .includes(codeLines(textOf(item)).join("\n"));
}

/** A statement's text, moved to the indentation of `old`. */
function indentLike(item: Placed, old: Placed): string {
  const from = indentOf(item.lines[item.start] ?? "");
  const to = indentOf(old.lines[old.start] ?? "");
  const shift = (line: string) =>
    line.trim() && line.startsWith(from) ? to + line.slice(from.length) : line;
  return item.lines.slice(item.start, item.end).map(shift).join("\n");
}
