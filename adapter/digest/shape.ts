import { stripVTControlCharacters } from "node:util";
import {
  DIGIT,
  HEX,
  kindOf,
  LETTER,
  LETTER_OR_DIGIT,
  mix,
  readWord,
  SPACE,
  Word,
} from "./words.ts";

/**
 * What is left of a line without its values, which are its times, ids and numbers. A log has
 * millions of lines, so one object is filled again for each.
 */
export interface Shape {
  /**
   * The sum of `words` and of a hash of the punctuation, so that one word can be taken out again.
   */
  hash: number;
  wordCount: number;
  /**
   * A hash of each word with its position. It is 0 for a word that may never become a wildcard: in
   * another script a word may be a whole sentence, and we cannot tell whether that is an error.
   */
  words: Int32Array;
  valueCount: number;
  /** `VALUE_FIELDS` numbers for each value: its hash, its size, its start and its end. */
  values: Int32Array;
}

export const VALUE_FIELDS = 4;
const MAX_WORDS = 256;
const DOUBLINGS_PER_DIGIT = 3.32;
const DURATION = /^(\d+h)?(\d+m)?([\d.]+s)?$/;
/** What stands in a shape for a value that has no letters worth keeping. */
const ANY_VALUE = 1;

/** Returns a function that finds the shape of a line. Each call overwrites the last result. */
export function makeShaper(): (line: string) => Shape {
  const words = new Int32Array(MAX_WORDS);
  const values = new Int32Array(MAX_WORDS * VALUE_FIELDS);
  const shape: Shape = { hash: 0, wordCount: 0, words, valueCount: 0, values };
  const word = new Word();
  return (line) => {
    fillShape(shape, line, word);
    return shape;
  };
}

/**
 * A log line without colour codes. A progress bar redraws its line many times, and of the redraws
 * that have the same words, only the last is kept.
 */
export function cleanLine(line: string): string {
  const plain = line.includes("\x1b") ? stripVTControlCharacters(line) : line;
  if (!plain.includes("\r")) return plain;
  const drawsByLetters = new Map<string, string>();
  for (const draw of plain.split("\r")) {
    if (draw.trim()) drawsByLetters.set(draw.replace(/\P{L}/gu, ""), draw);
  }
  return [...drawsByLetters.values()].join(" ");
}

function fillShape(shape: Shape, line: string, word: Word): void {
  shape.hash = 0;
  shape.wordCount = 0;
  shape.valueCount = 0;
  let marksHash = 0;
  let hasTimestamp = false;
  let at = 0;
  while (at < line.length) {
    const code = line.charCodeAt(at);
    const kind = kindOf(code);
    if (!(kind & LETTER_OR_DIGIT)) {
      at += 1;
      // A run of one mark, such as a row of dashes, counts once whatever its length.
      const endsRun = line.charCodeAt(at) !== code;
      if (endsRun && kind !== SPACE) marksHash = mix(marksHash, code + (shape.wordCount << 7));
      continue;
    }
    readWord(line, at, word);
    at = word.end;
    const isValue = looksLikeValue(word) && shape.valueCount < MAX_WORDS;
    addWord(shape, word, isValue ? maskValue(word) : word.hash);
    if (!isValue) continue;
    // Every timestamp counts as the same value. A later clock on the line may be a stopwatch.
    if (word.colons > 1 && !hasTimestamp) {
      hasTimestamp = true;
      addValue(shape, word, 0, 0);
    } else {
      addValue(shape, word, word.hash, sizeOf(word, line));
    }
  }
  shape.hash = (shape.hash + marksHash) | 0;
}

/** A value has a digit, or else is a run of the letters a to f that is too long to be a word. */
function looksLikeValue({ kinds, start, end }: Word): boolean {
  return (kinds & DIGIT) !== 0 || (kinds === HEX && end - start > 6);
}

/** The letters of `12ms` or `worker3` mean something. Those of a hash or a random id do not. */
function maskValue({ kinds, switches, lettersHash }: Word): number {
  return kinds & LETTER && switches < 2 ? ~lettersHash : ANY_VALUE;
}

function addWord(shape: Shape, { isAscii }: Word, hash: number): void {
  const hashWithPosition = mix(mix(hash, shape.wordCount), 0);
  if (shape.wordCount < MAX_WORDS) shape.words[shape.wordCount] = isAscii ? hashWithPosition : 0;
  shape.wordCount += 1;
  shape.hash = (shape.hash + hashWithPosition) | 0;
}

function addValue(shape: Shape, { start, end }: Word, hash: number, size: number): void {
  const offset = shape.valueCount * VALUE_FIELDS;
  shape.values[offset] = hash;
  shape.values[offset + 1] = size;
  shape.values[offset + 2] = start;
  shape.values[offset + 3] = end;
  shape.valueCount += 1;
}

/** How large a value is, on a scale that rises by four each time that the value doubles. */
function sizeOf(word: Word, line: string): number {
  // An id counts as the largest number of its length, so that one which happens to have no letter
  // lies near the others.
  const idLength = word.firstPartLength || word.end - word.start;
  const doublings = isMeasure(word, line)
    ? Math.log2(word.digits / (word.divisor || 1))
    : idLength * DOUBLINGS_PER_DIGIT;
  const bounded = Math.min(Math.max(doublings, -20), 64);
  return Math.floor(4 * bounded);
}

/** Whether a value is an amount, such as `12`, `1.5ms`, `00:01:30` or `1m30s`, and not an id. */
function isMeasure(word: Word, line: string): boolean {
  const points = word.divisor ? 1 : 0;
  const clockColons = word.colons === 2 ? 2 : 0;
  if (word.switches < 2 && word.joiners === points + clockColons) return true;
  return word.lastKind === LETTER && DURATION.test(line.slice(word.start, word.end));
}
