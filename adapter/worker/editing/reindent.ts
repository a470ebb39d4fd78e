import { findOrigins } from "./align.ts";
import { findStep, type IndentStyle, makeIndent } from "./indent-style.ts";
import { closesBlock, depthOf, hasText, indentOf, leavesBlock, opensBlock } from "./lines.ts";

/** The lines of an edit, beside the file's lines that `oldLines` matched one for one. */
export interface LineEdit {
  fileLines: string[];
  oldLines: string[];
  newLines: string[];
}

/** Gives new lines the file's indentation, by learning how the model wrote the old ones. */
export function reindent(edit: LineEdit, style: IndentStyle): string[] {
  const { fileLines, oldLines, newLines } = edit;
  const isFlat = (lines: string[]) => lines.every((line) => !hasText(line) || !indentOf(line));
  if (isFlat(oldLines) && isFlat(newLines) && oldLines.length > 1) return indentFlat(edit, style);
  if (!isFlat(oldLines) || oldLines.length === 1) return translate(edit, style);
  // Unindented old lines teach only where the first line stands.
  const first = { fileLines: fileLines.slice(0, 1), oldLines: oldLines.slice(0, 1) };
  return translate({ ...first, newLines }, style);
}

function translate(edit: LineEdit, style: IndentStyle): string[] {
  const { fileLines, oldLines, newLines } = edit;
  // The file's indentation for each depth that the model used.
  const known = new Map<number, string>();
  const learn = (at: number) => {
    const oldLine = oldLines[at] ?? "";
    if (hasText(oldLine)) known.set(depthOf(oldLine), indentOf(fileLines[at] ?? ""));
  };
  for (let at = oldLines.length - 1; at >= 0; at--) learn(at);
  const depths = [...known.keys()].sort((a, b) => b - a);
  const scale = findScale(edit, known, style);
  const origins = originsOf(edit);
  return newLines.map((line, at) => {
    learn(origins[at] ?? -1);
    if (!hasText(line)) return "";
    const depth = depthOf(line);
    const distance = (other: number) => Math.abs(other - depth);
    const nearest = depths.reduce((a, b) => (distance(b) < distance(a) ? b : a), Infinity);
    const base = known.get(nearest) ?? "";
    if (nearest === depth) return base + line.trimStart();
    return makeIndent(depthOf(base) + (depth - nearest) * scale, style) + line.trimStart();
  });
}

/** How many of the file's columns one of the model's stands for. */
function findScale(edit: LineEdit, known: Map<number, string>, style: IndentStyle): number {
  const [deepest, next] = [...known].sort((a, b) => b[0] - a[0]);
  // A depth of 0 may only mean that the model began to copy at the first word.
  if (deepest && next && next[0] > 0) {
    const scale = (depthOf(deepest[1]) - depthOf(next[1])) / (deepest[0] - next[0]);
    if (scale > 0) return scale;
  }
  const step = findStep(edit.newLines) ?? findStep(edit.oldLines) ?? style.step;
  return style.step / step;
}

/** With no indentation to go by, a line stands where its old self did, or where its blocks say. */
function indentFlat(edit: LineEdit, style: IndentStyle): string[] {
  const { fileLines, oldLines, newLines } = edit;
  const origins = originsOf(edit);
  const usesBraces = [...fileLines, ...newLines].some((line) => /[{};]$/.test(line));
  const isOneForOne = newLines.length === oldLines.length;
  let expected = depthOf(fileLines[0] ?? "");
  // The depths of the blocks that new lines opened and have not closed.
  const opened: number[] = [];
  return newLines.map((line, at) => {
    if (!hasText(line)) return "";
    const origin = origins[at] ?? -1;
    const fileLine = fileLines[origin] ?? "";
    const isKept = oldLines[origin]?.trim() === line.trim();
    const isInPlace = isKept || (isOneForOne && opensBlock(line) === opensBlock(fileLine));
    const followsOrigin = isInPlace && hasText(fileLine) && opened.length === 0;
    const goesBack = closesBlock(line) || /^(else|elif|except|finally)\b.*:$/.test(line);
    const ownDepth = goesBack ? (opened.pop() ?? expected - style.step) : expected;
    const indent = followsOrigin ? indentOf(fileLine) : makeIndent(ownDepth, style);
    expected = depthOf(indent);
    if (opensBlock(line)) {
      if (!followsOrigin) opened.push(expected);
      expected += style.step;
    } else if (!usesBraces && leavesBlock(line)) {
      expected = opened.pop() ?? expected - style.step;
    }
    return indent + line;
  });
}

function originsOf({ oldLines, newLines }: LineEdit): (number | undefined)[] {
  const trim = (lines: string[]) => lines.map((line) => line.trim());
  return findOrigins(trim(oldLines), trim(newLines));
}
