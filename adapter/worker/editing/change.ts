// The two ways in which a model changes a file. Both are pure, and both throw `bad_edit` with the
// words that the model is to see.
import { formatPlural } from "../../base/format.ts";
import { badEdit, quote } from "./bad-edit.ts";
import { decodeFile, STRAYS, type TextFile } from "./encoding.ts";
import { countEscapedBreaks } from "./escapes.ts";
import { findStyle, toTabs } from "./indent-style.ts";
import { findDoubtfulLine, withoutLineNumbers } from "./line-numbers.ts";
import { lastAtMost, lineStartsOf } from "./lines.ts";
import { locate } from "./locate.ts";
import type { Match } from "./match.ts";
import { holdsCutLine, withoutPageNotices } from "./notices.ts";
import { findDoubtfulRemark, findLoss, findPlaceholder, onlyDeletes } from "./omissions.ts";
import { place, type Target } from "./place.ts";
import { type Replacement, splice } from "./splice.ts";

/** One replacement in a file. */
export interface Edit {
  oldText: string;
  newText: string;
}

interface RewriteOptions {
  /** The model sent this very call again after it was sent back. */
  insisted?: boolean;
  /** The task asks for a deletion, so a rewrite that only deletes is taken at its word. */
  mayDelete?: boolean;
}

interface EditOptions extends RewriteOptions {
  /** Every match is replaced, where several would otherwise be refused. */
  replaceAll?: boolean;
}

/** Git looks this far for the NUL that marks a file as binary. */
const SNIFFED_CHARS = 8000;

/** Makes the replacements, each in the file as it was, and keeps every other byte. */
export function editFile(before: Buffer, edits: Edit[], options: EditOptions = {}): Buffer {
  const file = openText(before);
  const target = { text: file.text, style: findStyle(file.text.split("\n")) };
  const replacements = edits.flatMap((edit) => planEdit(target, edit, options));
  const after = splice(file, replacements);
  if (!after.equals(before)) return after;
  throw badEdit("That changes nothing.", "Give a newText that differs from oldText.");
}

/** The bytes of a file that is to hold `content`, stored as it was `before`, if it existed. */
export function rewriteFile(
  before: Buffer | undefined,
  content: string,
  { insisted = false, mayDelete = false }: RewriteOptions = {},
): Buffer {
  const file = openText(before ?? Buffer.alloc(0));
  const sent = normalize(content);
  if (!sent.includes("\n") && countEscapedBreaks(sent) > 0) {
    throw badEdit(
      "The content is one line, with \\n where its line breaks should be.",
      "Send real line breaks. If the escapes are meant, end the content with a real line break.",
    );
  }
  const unnumbered = withoutLineNumbers(sent, file.text);
  if (!insisted) refuseLineNumbers(unnumbered, file.text, 1);
  refuseOmission(file.text, unnumbered);
  const text = keepTabs(file.text, withoutPageNotices(unnumbered, file.text));
  if (!insisted) {
    refuseMostlyEscaped(file.text, text);
    if (!mayDelete || !onlyDeletes(file.text, text)) refuseFragment(file.text, text);
    refuseRemark(file.text, text);
  }
  // A new file has no ways of its own to keep, so the content's line endings stand.
  const after = before?.length
    ? splice(file, [{ start: 0, end: file.text.length, text }])
    : Buffer.from(withoutPageNotices(content, ""));
  if (file.hasStrays && countStrays(decodeFile(after)) < countStrays(file)) {
    throw badEdit(
      "This file is not UTF-8, and that rewrite would lose some of its bytes.",
      "Edit only the lines that are to change.",
    );
  }
  if (!before?.equals(after)) return after;
  throw badEdit("That changes nothing.", "Send content that differs from the file.");
}

function planEdit(target: Target, edit: Edit, options: EditOptions): Replacement[] {
  const { text } = target;
  const sentOld = withoutPageNotices(normalize(edit.oldText), text);
  const located = locate(text, sentOld, normalize(edit.newText));
  const { oldText, matches } = located;
  const [first] = matches;
  if (!first || (matches.length > 1 && !options.replaceAll)) {
    throw badEdit(`${quote(oldText)} occurs ${matches.length} times.`, "Add the lines around it.");
  }
  const { lead, trail, lineNumber } = surroundingsOf(text, first);
  const matched = text.slice(first.start, first.end);
  // In the middle of a line, a number at the start of newText is not a line number.
  const mayBeNumbered = !located.wasNumbered && lead.trim() === "";
  const newText = mayBeNumbered
    ? withoutLineNumbers(located.newText, text, lineNumber)
    : located.newText;
  const oldLines = lead + matched + trail;
  const newLines = lead + newText + trail;
  if (!options.insisted) refuseLineNumbers(newLines, oldLines, lineNumber);
  if (!newText.includes("\n")) refuseEscapedBreaks(oldLines, newLines, matched, newText);
  refuseOmission(oldLines, newLines);
  if (!options.insisted) {
    refuseMostlyEscaped(oldLines, newLines);
    refuseRemark(oldLines, newLines);
  }
  const apart = matches.filter((match, at) => match.start >= (matches[at - 1]?.end ?? 0));
  const replacement = withoutPageNotices(newText, text);
  return apart.map((match) => place(target, match, oldText, replacement));
}

/** The rest of the lines in which a match starts and ends, and the number of the first. */
function surroundingsOf(text: string, { start, end }: Match) {
  const starts = lineStartsOf(text);
  const line = lastAtMost(starts, start);
  const lineEnd = text[end - 1] === "\n" ? end : text.indexOf("\n", end);
  return {
    lead: text.slice(starts[line], start),
    trail: text.slice(end, lineEnd < 0 ? text.length : lineEnd),
    lineNumber: line + 1,
  };
}

function openText(bytes: Buffer): TextFile {
  const file = decodeFile(bytes);
  if (!file.text.slice(0, SNIFFED_CHARS).includes("\0")) return file;
  throw badEdit("This file is binary (it holds NUL bytes).", "Change text files only.");
}

/** A model's text in the form of `textOf`. Encoding it replaces any lone surrogate. */
function normalize(sent: string): string {
  const wellFormed = Buffer.from(sent).toString();
  return wellFormed.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
}

/** A model that retypes a file with tabs often sends spaces, which would break a Makefile. */
function keepTabs(before: string, after: string): string {
  const oldLines = before.split("\n");
  if (!findStyle(oldLines)?.usesTabs || /^\t/m.test(after)) return after;
  const kept = new Set(oldLines);
  const lines = after.split("\n");
  // Spaces that the file already had say nothing of how many stand for a tab.
  const tabbed = toTabs(lines.map((line) => (kept.has(line) ? "" : line)));
  const converted = lines.map((line, at) => (kept.has(line) ? line : tabbed[at])).join("\n");
  // A rewrite that does nothing but turn tabs into spaces means just that.
  return converted === before ? after : converted;
}

function countStrays({ exact }: TextFile): number {
  return exact.match(STRAYS)?.join("").length ?? 0;
}

function refuseLineNumbers(text: string, original: string, firstLine: number): void {
  const line = findDoubtfulLine(text, original, firstLine);
  if (line === undefined) return;
  throw badEdit(
    `${quote(line)} seems to start with a line number.`,
    "Send the text without line numbers. If they belong in the file, send the same again.",
  );
}

/** The whole lines show whether the edit stands inside a string, where an escape is at home. */
function refuseEscapedBreaks(oldLines: string, newLines: string, matched: string, newText: string) {
  if (!newText.includes("\\n") || countEscapedBreaks(matched) > 0) return;
  if (countEscapedBreaks(newLines) <= countEscapedBreaks(oldLines)) return;
  throw badEdit(
    "newText is one line, with \\n where its line breaks should be.",
    "Send real line breaks. If the escapes are meant, add a neighbouring line to both texts.",
  );
}

/** A real line break or two, such as the one that ends a fence, do not prove the escapes meant. */
function refuseMostlyEscaped(before: string, after: string): void {
  const addedEscapes = countEscapedBreaks(after) - countEscapedBreaks(before);
  if (addedEscapes <= after.trimEnd().split("\n").length) return;
  throw badEdit(
    "That has \\n where most of its line breaks should be.",
    "Send real line breaks. If the escapes are meant, send the same again.",
  );
}

function refuseRemark(before: string, after: string): void {
  const remark = findDoubtfulRemark(before, after);
  if (remark === undefined) return;
  throw badEdit(
    `${quote(remark)} is a comment in the place of code, which would be lost.`,
    "Write that code out, or edit only what changes. If it is to go, send the same again.",
  );
}

function refuseOmission(before: string, after: string): void {
  if (holdsCutLine(after, before)) {
    throw badEdit(
      "That holds a line that read cut short.",
      "Edit only the part that is to change.",
    );
  }
  const placeholder = findPlaceholder(before, after);
  if (placeholder === undefined) return;
  throw badEdit(
    `${quote(placeholder)} stands where lines of the file would be lost.`,
    "Write those lines out, or edit only what changes. To delete them, leave that line out.",
  );
}

function refuseFragment(before: string, after: string): void {
  const loss = findLoss(before, after);
  if (!loss) return;
  const examples = loss.definitions.length > 0 ? loss.definitions.slice(0, 3) : [loss.firstLine];
  const size = formatPlural(loss.lineCount, "line");
  throw badEdit(
    `That replaces the whole file and would lose ${size}, with ${examples.map(quote).join(", ")}.`,
    "Send the whole file, or edit only what changes. If they are to go, send the same again.",
  );
}
