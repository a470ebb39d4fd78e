import { findOrigins } from "./align.ts";
import { badEdit } from "./bad-edit.ts";
import { encodeLike, STRAYS, type TextFile } from "./encoding.ts";
import { lastAtMost, lineStartsOf } from "./lines.ts";

/** The characters of a file's text from `start` up to `end` are to become `text`. */
export interface Replacement {
  start: number;
  end: number;
  text: string;
}

const UNREADABLE = /\uFFFD+/g;

/** The bytes of a file after the replacements. Whatever a model cannot see is carried over. */
export function splice(file: TextFile, replacements: Replacement[]): Buffer {
  const lineStarts = lineStartsOf(file.text);
  const keep = (start: number, end: number) => {
    let line = lastAtMost(lineStarts, start);
    return file.exact.slice(start, end).replace(/\n/g, () => file.endings[line++] ?? "\n");
  };
  let content = "";
  let done = 0;
  for (const replacement of replacements.toSorted((a, b) => a.start - b.start)) {
    if (replacement.start < done) throw badEdit("Two edits overlap.", "Merge them into one.");
    content += keep(done, replacement.start);
    content += render(file, replacement, lastAtMost(lineStarts, replacement.start));
    done = replacement.end;
  }
  return encodeLike(file, content + keep(done, file.text.length));
}

/** Each new line ends as the line that it keeps or replaces did, or else as its neighbour does. */
function render(file: TextFile, { start, end, text }: Replacement, firstLine: number): string {
  const exactLines = file.exact.slice(start, end).split("\n");
  const oldLines = file.text.slice(start, end).split("\n").map(shortenUnreadable);
  const newLines = text.split("\n");
  const origins = findOrigins(oldLines, newLines.map(shortenUnreadable));
  let ending = file.endings[firstLine] ?? file.endings.at(-1) ?? "\n";
  const rendered = newLines.map((line, at) => {
    const origin = origins[at] ?? -1;
    if (origin >= 0 && origin < oldLines.length - 1) {
      ending = file.endings[firstLine + origin] ?? ending;
    }
    const isKept = shortenUnreadable(line) === oldLines[origin];
    const exactLine = exactLines[origin] ?? "";
    const changed = () => (file.hasStrays ? restoreStrays(line, exactLine) : line);
    const body = isKept && file.hasStrays ? exactLine : changed();
    return at < newLines.length - 1 ? body + ending : body;
  });
  return rendered.join("");
}

/** Decoders differ in how many replacement characters they show for a run of stray bytes. */
function shortenUnreadable(line: string): string {
  return line.replace(UNREADABLE, "\uFFFD");
}

/** Puts the old line's stray bytes where the model copied their replacement characters. */
function restoreStrays(line: string, oldLine: string): string {
  const strays = oldLine.match(STRAYS) ?? [];
  const copied = line.match(UNREADABLE) ?? [];
  const isPlain = copied.length === 0 || copied.length === strays.length;
  const added = line.replace(UNREADABLE, "").match(/\P{ASCII}/gu) ?? [];
  if (!isPlain || added.some((character) => !oldLine.includes(character))) {
    throw badEdit("This file is not UTF-8.", "Write only ASCII, and edit around other characters.");
  }
  let next = 0;
  return line.replace(UNREADABLE, () => strays[next++] ?? "");
}
