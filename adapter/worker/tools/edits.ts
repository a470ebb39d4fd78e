import { isUtf8 } from "node:buffer";
import { escapeRegex } from "../../base/format.ts";

/** One replacement, as pi's `edit` tool takes it. */
export interface Edit {
  oldText: string;
  newText: string;
}

const LOOK_ALIKES = ["'‘’", '"“”', "-–—−", " \u00a0\u202f\u3000"];

/**
 * Makes the replacements and keeps every other byte. pi's own edit rewrites the whole file: after an inexact match it
 * normalises each line (`m²` becomes `m2`), and it always loses bytes that are not UTF-8. Throws what the model is to see.
 */
export function applyEdits(file: Buffer, edits: Edit[]): Buffer {
  // One character for each byte.
  const text = file.toString("latin1");
  const places = edits.map((edit) => locate(text, edit)).sort((a, b) => a.start - b.start);
  let [result, done] = ["", 0];
  for (const { start, end, replacement } of places) {
    if (start < done) throw new Error("Two edits overlap. Merge them into one.");
    if (/[\x80-\xff]/.test(replacement) && !isUtf8(file))
      throw new Error("This file is not UTF-8. Write only ASCII.");
    result += text.slice(done, start) + replacement;
    done = end;
  }
  result += text.slice(done);
  if (result === text)
    throw new Error("That changes nothing. Give a newText that differs from oldText.");
  return Buffer.from(result, "latin1");
}

function locate(text: string, { oldText, newText }: Edit) {
  const shown = JSON.stringify(oldText.slice(0, 60));
  const [match, ...others] = oldText ? findMatches(text, oldText) : [];
  if (!match) throw new Error(`Could not find ${shown}. Read the file, and copy oldText exactly.`);
  if (others.length > 0)
    throw new Error(`${shown} occurs ${others.length + 1} times. Add the lines around it.`);
  const ending = /\r?\n/.exec(text.slice(match.start) + text)?.[0] ?? "\n";
  return { ...match, replacement: toBytes(newText).replace(/\r?\n/g, ending) };
}

/** Where the text stands exactly; failing that, where it differs only in what a model does not see. */
function findMatches(text: string, oldText: string): { start: number; end: number }[] {
  const exact = toBytes(oldText);
  const found = [];
  for (let at = text.indexOf(exact); at >= 0; at = text.indexOf(exact, at + exact.length)) {
    const splitsCrlf = text[at] === "\n" && text[at - 1] === "\r";
    found.push({ start: splitsCrlf ? at - 1 : at, end: at + exact.length });
  }
  if (found.length > 0) return found;
  const lines = oldText.normalize().split(/[ \t]*\r?\n/);
  const pattern = lines.map((line) => [...line].map(spellingsOf).join("")).join("[ \\t]*\\r?\\n");
  try {
    return [...text.matchAll(new RegExp(pattern, "g"))].map(({ index, 0: all }) => ({
      start: index,
      end: index + all.length,
    }));
  } catch {
    throw new Error("oldText is too long to match. Make smaller edits.");
  }
}

function spellingsOf(character: string): string {
  const alike = [
    ...(LOOK_ALIKES.find((group) => group.includes(character)) ?? character),
    character.normalize("NFD"),
  ];
  const spellings = [...new Set(alike)].map((spelling) => escapeRegex(toBytes(spelling)));
  return spellings.length > 1 ? `(?:${spellings.join("|")})` : `${spellings[0]}`;
}

function toBytes(text: string): string {
  return Buffer.from(text).toString("latin1");
}
