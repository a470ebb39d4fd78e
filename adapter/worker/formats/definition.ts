// Compares a definition that a model sent with the one that the file has.
import { findStyle, toTabs } from "../editing/indent-style.ts";
import { hasText, indentOf, subtract, wordsOf } from "../editing/lines.ts";
import { findVanished } from "../editing/omissions.ts";
import { suspect } from "../editing/placeholders.ts";
import { codeLines, opensDocstring } from "./code.ts";
import { membersOf, type Statement } from "./outline.ts";
import { replacing, type Splice } from "./splices.ts";

const EXPORT = /^(export (default )?|pub(\(\w+\))? )/;
const GIVES_RESULT = /\b(return|yield)\b|=>|^(pub\S* )?fn .*->/;
const LEAST_SKIPPED_LINES = 3;

/** Replaces a definition. What models leave out stays: decorators, documentation and `export`. */
export function replaceDefinition(old: Statement, given: Statement): Splice {
  const lines = indentLike(given.lines, old);
  const decorators = (given.headAt > 0 ? lines : old.lines).slice(0, given.headAt || old.headAt);
  const [head = "", ...signature] = lines.slice(given.headAt, given.bodyAt);
  const exported = EXPORT.test(given.head) ? "" : (EXPORT.exec(old.head)?.[0] ?? "");
  const body = lines.slice(given.bodyAt);
  const docstring = docstringOf(given) || body.length === 0 ? undefined : docstringOf(old);
  const splice = replacing(old, [
    ...decorators,
    indentOf(head) + exported + head.trimStart(),
    ...signature,
    ...moveTo(indentOf(body.find(hasText) ?? ""), docstring?.lines ?? []),
    ...body,
  ]);
  if (!isDocumentation(given.comments)) return splice;
  const start = old.start - (isDocumentation(old.comments) ? old.comments.length : 0);
  return { ...splice, start, lines: [...indentLike(given.comments, old), ...splice.lines] };
}

/** Whether a definition is only there to say that it stays, as `def pop(self): ...` is. */
export function isStub({ lines, headAt, bodyAt }: Statement): boolean {
  const body = lines.slice(bodyAt);
  if (body.length === 0) return suspect(lines[headAt] ?? "") === "inline";
  const doesSomething = (line: string) => /\w/.test(line) && line !== "pass";
  return body.some(suspect) && !codeLines(body.join("\n")).some(doesSomething);
}

/** Whether a definition seems to be only a part of the old one, with or without a change. */
export function isExcerpt(given: Statement, old: Statement): boolean {
  const code = codeLines(given.lines.join("\n"));
  const oldCode = codeLines(old.lines.join("\n"));
  if (countOpenBraces(code) > countOpenBraces(oldCode)) return true;
  const lines = code.filter((line) => /\w/.test(line));
  const oldLines = oldCode.filter((line) => /\w/.test(line));
  const skippedCount = oldLines.length - lines.length;
  if (skippedCount <= 0) return false;

  const givesResult = (some: string[]) => some.some((line) => GIVES_RESULT.test(line));
  if (givesResult(oldLines) && !givesResult(lines)) return true;
  const added = subtract(lines, oldLines);
  const isRetouched = (line: string, at: number) =>
    line === oldLines[at] || findVanished([line], [oldLines[at] ?? ""]).length === 0;
  const losesEnd = findVanished(oldLines.slice(-1), lines.slice(-1)).length > 0;
  const isStartOfOld =
    lines.every(isRetouched) && (added.length === 0 || losesEnd || skippedCount > 1);
  // A shorter way to do the same has new words in it. An excerpt has hardly any.
  const oldWords = new Set(oldLines.flatMap(wordsOf));
  const hasNewWords = added.flatMap(wordsOf).some((word) => !oldWords.has(word));
  const skipsMuch = skippedCount >= Math.max(LEAST_SKIPPED_LINES, lines.length);
  return isStartOfOld || (skipsMuch && !hasNewWords) || skippedCount > lines.length + 8;
}

/** Some lines, moved to the indentation of `old`, and with tabs if it has them. */
export function indentLike(lines: string[], old: Statement): string[] {
  const usesTabs = findStyle(old.lines)?.usesTabs && !findStyle(lines)?.usesTabs;
  return moveTo(indentOf(old.lines[0] ?? ""), usesTabs ? toTabs(moveTo("", lines)) : lines);
}

function moveTo(indent: string, lines: string[]): string[] {
  const from = indentOf(lines[0] ?? "");
  const canMove = (line: string) => hasText(line) && line.startsWith(from);
  return lines.map((line) => (canMove(line) ? indent + line.slice(from.length) : line));
}

function docstringOf(statement: Statement): Statement | undefined {
  const [first] = membersOf(statement);
  return first && opensDocstring(first.head) ? first : undefined;
}

function isDocumentation(comments: string[]): boolean {
  const isPlaceholder = (line: string) => ["gap", "phrase"].includes(suspect(line) ?? "");
  return /^\s*(\/\*\*|\/\/\/)/.test(comments[0] ?? "") && !comments.some(isPlaceholder);
}

function countOpenBraces(lines: string[]): number {
  const opening = lines.filter((line) => line.endsWith("{"));
  return opening.length - lines.filter((line) => line.startsWith("}")).length;
}
