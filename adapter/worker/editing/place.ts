import { findOrigins } from "./align.ts";
import { findStyle, type IndentStyle, toTabs } from "./indent-style.ts";
import { depthOf, hasText, indentOf, opensBlock, TAB_WIDTH } from "./lines.ts";
import type { Match } from "./match.ts";
import { type LineEdit, reindent } from "./reindent.ts";
import { countRelativeLines } from "./relative.ts";
import type { Replacement } from "./splice.ts";

/** A file's text, and how it indents. */
export interface Target {
  text: string;
  style: IndentStyle | undefined;
}

/** What an edit puts in the place of one match: its new text, in the file's own indentation. */
export function place(target: Target, match: Match, oldText: string, newText: string): Replacement {
  const { text } = target;
  const fileLines = text.slice(match.start, match.end).split("\n");
  const edit = { fileLines, oldLines: oldText.split("\n"), newLines: newText.split("\n") };
  if (match.ignoresIndentation) return placeLines(target, match, edit);
  const margin = marginBefore(text, match.start);
  const isOneLine = hasText(edit.oldLines[0] ?? "") && !edit.oldLines.slice(1).some(hasText);
  if (margin && isOneLine && hasText(newText)) return placeInMargin(target, match, margin, edit);
  const wholeLines = [(margin ?? "") + fileLines[0], ...fileLines.slice(1)];
  const style = styleAt(target, findStyle(wholeLines) ? wholeLines : [lineAfter(text, match)]);
  const [first = "", ...later] = edit.newLines;
  const converted = margin === "" ? toTabs(edit.newLines) : [first, ...toTabs(later)];
  const lines = keepContext(edit, style.usesTabs ? converted : edit.newLines);
  // An edit that does nothing but turn tabs into spaces means just that.
  const isConversion = lines.join("\n") === oldText;
  return { ...match, text: isConversion ? newText : lines.join("\n") };
}

/** Places an edit whose lines matched only without their indentation. */
function placeLines(target: Target, match: Match, whole: LineEdit): Replacement {
  if (!whole.newLines.some(hasText)) {
    return { start: match.start, end: Math.min(match.end + 1, target.text.length), text: "" };
  }
  const edit = withoutBlankEdges(whole);
  const style = styleAt(target, edit.fileLines);
  const lines = isAlreadyIndented(edit) ? edit.newLines : reindent(edit, style);
  return { ...match, text: keepContext(edit, lines).join("\n") };
}

/** Places an edit of one line that the model quoted with less than its whole indentation. */
function placeInMargin(target: Target, match: Match, margin: string, part: LineEdit): Replacement {
  const fileLine = margin + part.fileLines[0];
  const edit = { ...part, fileLines: [fileLine], oldLines: part.oldLines.slice(0, 1) };
  const style = styleAt(target, [fileLine]);
  const depth = depthOf(fileLine);
  const absolute = style.usesTabs ? toTabs(edit.newLines, tabStep(edit, depth)) : edit.newLines;
  const start = match.start - margin.length;
  if (isAlreadyIndented({ ...edit, newLines: absolute })) {
    return { start, end: match.end, text: absolute.join("\n") };
  }
  const isUnindented = depthOf(edit.oldLines[0] ?? "") === 0;
  const count = isUnindented
    ? countRelativeLines(absolute, depth, depthOf(lineAfter(target.text, match)))
    : absolute.length;
  const relative = reindent({ ...edit, newLines: edit.newLines.slice(0, count) }, style);
  const lines = [...relative, ...absolute.slice(count)];
  // White space at the very end of both texts is the start of the next line's indentation.
  const last = part.newLines.at(-1) ?? "";
  if (!hasText(last)) lines[lines.length - 1] = last;
  return { start, end: match.end, text: lines.join("\n") };
}

/** Whether the model was careless with the old lines' indentation, but not with the new ones'. */
function isAlreadyIndented({ fileLines, oldLines, newLines }: LineEdit): boolean {
  const indent = indentOf(newLines.find(hasText) ?? "");
  const words = (lines: string[]) => lines.map((line) => line.trim()).join("");
  const onlyIndents = words(oldLines) === words(newLines);
  const isCorrected = indent !== indentOf(oldLines[0] ?? "");
  return indent === indentOf(fileLines[0] ?? "") && isCorrected && !onlyIndents;
}

/**
 * How many spaces stand for a tab, where the second new line is plainly the first one's sibling.
 */
function tabStep({ newLines }: LineEdit, depth: number): number | undefined {
  const [first = "", second = ""] = newLines;
  const step = depthOf(second) / (depth / TAB_WIDTH);
  return !opensBlock(first) && [2, 4, 8].includes(step) ? step : undefined;
}

/** A line that the edit repeats stays as the file has it, with all that the model did not see. */
function keepContext({ fileLines, oldLines, newLines }: LineEdit, placed: string[]): string[] {
  const origins = findOrigins(oldLines, newLines);
  return placed.map((line, at) => {
    const origin = origins[at] ?? -1;
    const fileLine = fileLines[origin];
    if (fileLine === undefined || oldLines[origin] !== newLines[at]) return line;
    // Only where the model gave no indentation at all can a repeated line have moved.
    const hasMoved = hasText(line) && !indentOf(newLines[at] ?? "") && indentOf(line) !== "";
    return hasMoved ? indentOf(line) + fileLine.trimStart() : fileLine;
  });
}

/** Drops the blank lines around the old lines, and as many from around the new ones. */
function withoutBlankEdges({ fileLines, oldLines, newLines }: LineEdit): LineEdit {
  const leading = (lines: string[]) => lines.findIndex(hasText);
  const trailing = (lines: string[]) => lines.length - 1 - lines.findLastIndex(hasText);
  const trim = (lines: string[]) => {
    const from = Math.min(leading(lines), leading(oldLines));
    return lines.slice(from, lines.length - Math.min(trailing(lines), trailing(oldLines)));
  };
  return { fileLines, oldLines: trim(oldLines), newLines: trim(newLines) };
}

/** The lines at hand say whether to use tabs, since a Makefile has both kinds. */
function styleAt({ style }: Target, lines: string[]): IndentStyle {
  const local = findStyle(lines);
  if (local && local.usesTabs !== style?.usesTabs) return local;
  return style ?? { usesTabs: false, step: TAB_WIDTH };
}

/** The indentation between the start of the line and `offset`, or `undefined` if text is there. */
function marginBefore(text: string, offset: number): string | undefined {
  let start = offset;
  while (text[start - 1] === " " || text[start - 1] === "\t") start--;
  return start === 0 || text[start - 1] === "\n" ? text.slice(start, offset) : undefined;
}

/** The first line with text after a match, up to its first character. */
function lineAfter(text: string, { end }: Match): string {
  const nextLine = /\n([ \t]*\S)/g;
  nextLine.lastIndex = end - 1;
  return nextLine.exec(text)?.[1] ?? "";
}
