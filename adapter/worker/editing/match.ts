import { hasText, lastAtMost, lineStartsOf } from "./lines.ts";

/** A place in a text that an `oldText` stands for. */
export interface Match {
  start: number;
  end: number;
  /**
   * Whether only the lines' words matched. It then spans whole lines, with no blank ones around.
   */
  ignoresIndentation: boolean;
}

const LOOK_ALIKES = ["'‘’", '"“”', "-–—−", " \u00a0\u202f\u3000"];
const FOLDABLE = /\P{M}\p{M}+|[ \t]+|\uFFFD+|\P{ASCII}/gu;
const INVISIBLE = /^[\u00ad\u200b-\u200f\u2060\ufeff]$/;

/** The places where `oldText` stands, by the strictest comparison that finds any. */
export function findMatches(text: string, oldText: string): Match[] {
  if (oldText === "") return text === "" ? [{ start: 0, end: 0, ignoresIndentation: false }] : [];
  for (const find of [findExactly, findAsSeen, findByLines]) {
    const matches = find(text, oldText);
    if (matches.length > 0) return matches;
  }
  return [];
}

function findExactly(text: string, oldText: string): Match[] {
  return findAll(text, oldText).map((start) => ({
    start,
    end: start + oldText.length,
    ignoresIndentation: false,
  }));
}

/** Ignores what a model does not see: spaces at line ends, and characters that look alike. */
function findAsSeen(text: string, oldText: string): Match[] {
  const { folded, offsetOf } = fold(text);
  const wanted = fold(oldText).folded;
  return findAll(folded, wanted).map((start) => ({
    start: offsetOf(start),
    end: offsetOf(start + wanted.length),
    ignoresIndentation: false,
  }));
}

function findByLines(text: string, oldText: string): Match[] {
  const toWords = (line: string) => fold(line).folded.trim();
  const oldLines = oldText.split("\n").map(toWords);
  const wanted = oldLines.slice(oldLines.findIndex(hasText), oldLines.findLastIndex(hasText) + 1);
  if (wanted.length === 0) return [];
  const trimmedLines = fold(text)
    .folded.split("\n")
    .map((line) => line.trim());
  // With a line feed on each side of every line, only whole lines can match.
  const frame = (lines: string[]) => lines.map((line) => `\n${line}\n`).join("");
  const framed = frame(trimmedLines);
  const framedStarts = lineStartsOf(framed);
  const starts = lineStartsOf(text);
  return findAll(framed, frame(wanted)).map((offset) => {
    const first = lastAtMost(framedStarts, offset) / 2;
    const nextStart = starts[first + wanted.length] ?? text.length + 1;
    return { start: starts[first] ?? 0, end: nextStart - 1, ignoresIndentation: true };
  });
}

/** The offsets of `wanted`. One that overlaps a sole match counts too, as it makes it ambiguous. */
function findAll(text: string, wanted: string): number[] {
  if (wanted === "") return [];
  const offsets: number[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + wanted.length)) {
    offsets.push(at);
  }
  const [first] = offsets;
  if (first === undefined || offsets.length > 1) return offsets;
  const overlapping = text.indexOf(wanted, first + 1);
  return overlapping < 0 ? offsets : [first, overlapping];
}

/** A text in one spelling, and the way back from an offset in it to one in the original. */
function fold(text: string): { folded: string; offsetOf: (offset: number) => number } {
  // From `points[n]` on, the original is `shifts[n]` characters ahead of the folded text.
  const points = [0];
  const shifts = [0];
  const folded = text.replace(FOLDABLE, (piece, offset: number) => {
    const end = offset + piece.length;
    const spelling = foldPiece(piece, text[end] === "\n");
    if (spelling.length === piece.length) return spelling;
    const shift = (shifts.at(-1) ?? 0) + piece.length - spelling.length;
    points.push(end - shift);
    shifts.push(shift);
    return spelling;
  });
  return { folded, offsetOf: (offset) => offset + (shifts[lastAtMost(points, offset)] ?? 0) };
}

function foldPiece(piece: string, endsLine: boolean): string {
  if (/^[ \t]+$/.test(piece)) return endsLine ? "" : piece;
  if (piece.startsWith("\uFFFD")) return "\uFFFD";
  if (INVISIBLE.test(piece)) return "";
  return LOOK_ALIKES.find((group) => group.includes(piece))?.[0] ?? piece.normalize();
}
