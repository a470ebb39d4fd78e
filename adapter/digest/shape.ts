import { stripVTControlCharacters } from "node:util";

/** A line without its times, ids and numbers. One object is filled again for each line: a log has millions. */
export interface Shape {
  /** The sum of `words` and of a hash of the punctuation, so that one word can be taken out again. */
  hash: number;
  wordCount: number;
  /** 0 for a word that must stay: in another script it may be a whole sentence, and we cannot tell an error. */
  words: Int32Array;
  /** For each id or number: a hash of it, its size in quarters of a doubling, and where it starts and ends. */
  valueCount: number;
  values: Int32Array;
}

export const VALUE_FIELDS = 4;
const MAX_WORDS = 256;
const DOUBLINGS_PER_DIGIT = 3.32;
// As in `10:56:20,123 INFO`. In a row of fields, the digits after a clock's comma are a value of their own.
const MILLISECONDS = /^:\d\d,\d{3}[^\d,]/;
const DURATION = /^(\d+h)?(\d+m)?([\d.]+s)?$/;

const [DIGIT, HEX, LETTER, JOINER, SPACE] = [1, 2, 4, 8, 16];

/** Returns a function that finds the shape of a line. Each call overwrites the last result. */
export function makeShaper(): (line: string) => Shape {
  const kinds = Uint8Array.from({ length: 128 }, (_, code) => {
    const at = [/\d/, /[a-f]/i, /[a-z]/i, /[.:-]/, /\s/].findIndex((kind) =>
      kind.test(String.fromCharCode(code)),
    );
    return at < 0 ? 0 : 1 << at;
  });
  const [words, values] = [new Int32Array(MAX_WORDS), new Int32Array(MAX_WORDS * VALUE_FIELDS)];
  const shape: Shape = { hash: 0, wordCount: 0, words, valueCount: 0, values };
  let hasTimestamp = false;
  const kindAt = (line: string, at: number) =>
    at < line.length ? (kinds[line.charCodeAt(at)] ?? LETTER) : 0;

  /** Reads a word, or a value with its joined parts (`10:56:20.123`, a UUID), and returns where it ends. */
  function readWord(line: string, start: number): number {
    let [at, whole, letters, seen, last, changes, colons, length] = [start, 0, 0, 0, 0, 0, 0, 0];
    // The word's digits as one number, and what to divide it by for those after a decimal point.
    let [digits, divisor, joiners] = [0, 0, 0];
    const isAscii = line.charCodeAt(start) < 128;
    for (; at < line.length; at++) {
      const code = line.charCodeAt(at);
      // Chinese and Japanese put no space around a number.
      if (code < 128 !== isAscii) break;
      const kind = code < 128 ? (kinds[code] as number) : LETTER;
      if (kind & (DIGIT | HEX | LETTER)) {
        if (kind !== DIGIT) letters = mix(letters, code);
        else {
          digits = digits * 10 + code - 48;
          divisor *= 10;
        }
        if (last && (kind === DIGIT) !== (last === DIGIT)) changes++;
        seen |= last = kind;
      } else {
        const next =
          kind === JOINER ||
          (code === 44 && colons > 1 && MILLISECONDS.test(line.slice(at - 3, at + 5)))
            ? kindAt(line, at + 1)
            : 0;
        const isUuid = code === 45 && next & (DIGIT | HEX) && !(seen & LETTER) && at - start >= 8;
        if (!isUuid && !(next === DIGIT && seen & DIGIT)) break;
        if (code === 58) colons++;
        if (code === 46) divisor = 1;
        joiners++;
        length ||= at - start;
      }
      whole = mix(whole, code);
    }
    const isValue =
      (seen & DIGIT || (seen === HEX && at - start > 6)) && shape.valueCount < MAX_WORDS;
    // The letters of `12ms` or `worker3` mean something; those of a hash or a random id do not.
    const word = mix(
      mix(isValue ? (seen & LETTER && changes < 2 ? ~letters : 1) : whole, shape.wordCount),
      0,
    );
    if (shape.wordCount < MAX_WORDS) words[shape.wordCount] = isAscii ? word : 0;
    shape.wordCount++;
    shape.hash = (shape.hash + word) | 0;
    if (isValue) {
      const slot = shape.valueCount++ * VALUE_FIELDS;
      // Every timestamp counts as the same value. A later clock on the line may be a stopwatch.
      const isTimestamp = colons > 1 && !hasTimestamp;
      hasTimestamp ||= isTimestamp;
      const isPlain = changes < 2 && joiners === (divisor ? 1 : 0) + (colons === 2 ? 2 : 0);
      const isMeasure = isPlain || (last === LETTER && DURATION.test(line.slice(start, at)));
      // An id counts as the largest number of its length, so that one which has no letter lies near the others.
      const doublings = isMeasure
        ? Math.log2(digits / (divisor || 1))
        : (length || at - start) * DOUBLINGS_PER_DIGIT;
      values[slot] = isTimestamp ? 0 : whole;
      values[slot + 1] = isTimestamp ? 0 : Math.floor(4 * Math.min(Math.max(doublings, -20), 64));
      values[slot + 2] = start;
      values[slot + 3] = at;
    }
    return at;
  }

  return (line) => {
    shape.hash = shape.wordCount = shape.valueCount = 0;
    hasTimestamp = false;
    let marks = 0;
    for (let at = 0; at < line.length; ) {
      const code = line.charCodeAt(at);
      const kind = code < 128 ? (kinds[code] as number) : LETTER;
      if (kind & (DIGIT | HEX | LETTER)) at = readWord(line, at);
      else if (line.charCodeAt(++at) !== code && kind !== SPACE)
        marks = mix(marks, code + (shape.wordCount << 7));
    }
    shape.hash = (shape.hash + marks) | 0;
    return shape;
  };
}

/** A log line without colour codes, and with only the last of the redraws that say the same in words. */
export function cleanLine(line: string): string {
  const plain = line.includes("\x1b") ? stripVTControlCharacters(line) : line;
  if (!plain.includes("\r")) return plain;
  const draws = plain.split("\r").filter((draw) => draw.trim());
  return [...new Map(draws.map((draw) => [draw.replace(/\P{L}/gu, ""), draw])).values()].join(" ");
}

function mix(hash: number, code: number): number {
  const product = Math.imul(hash + code + 1, 0x9e3779b1);
  return product ^ (product >>> 15);
}
