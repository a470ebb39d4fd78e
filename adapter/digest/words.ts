// Reads the words of a log line. This runs for every character of a log that may be gigabytes long,
// so it works on character codes and allocates nothing.

/** What was found in one word. The caller owns one, which `readWord` fills again for each word. */
export class Word {
  start = 0;
  end = 0;
  isAscii = true;
  /** A hash of all its characters. */
  hash = 0;
  /** A hash of its letters alone. */
  lettersHash = 0;
  /** The kinds of its letters and digits, as a set of bits. */
  kinds = 0;
  lastKind = 0;
  /** How often it switches between digits and letters: once in `12ms`, and often in a random id. */
  switches = 0;
  /** How many marks join its parts, and how many of those are colons. */
  joiners = 0;
  colons = 0;
  /** The length up to its first joiner, or 0 if it has none. */
  firstPartLength = 0;
  /** All its digits, read as one whole number. */
  digits = 0;
  /** What to divide `digits` by for those after a decimal point, or 0 if it has no point. */
  divisor = 0;
}

// The kinds of character. HEX is a letter from a to f, and LETTER is any other, in any script.
export const DIGIT = 1;
export const HEX = 2;
export const LETTER = 4;
export const SPACE = 16;
export const LETTER_OR_DIGIT = DIGIT | HEX | LETTER;
const JOINER = 8;
const OTHER = 0;

const COMMA = 44;
const DASH = 45;
const POINT = 46;
const ZERO = 48;
const COLON = 58;

// A comma joins only in a time such as `10:56:20,123 INFO`. In a row of fields, the digits after a
// clock's comma are a value of their own.
const MILLISECONDS = /^:\d\d,\d{3}[^\d,]/;

const ASCII_KINDS = /* @__PURE__ */ Uint8Array.from({ length: 128 }, (_, code) => {
  const character = String.fromCharCode(code);
  if (/\d/.test(character)) return DIGIT;
  if (/[a-f]/i.test(character)) return HEX;
  if (/[a-z]/i.test(character)) return LETTER;
  if (/[.:-]/.test(character)) return JOINER;
  return /\s/.test(character) ? SPACE : OTHER;
});

/**
 * Fills `word` from the word that begins at `start`. A value's joined parts count as one word, as
 * in `10:56:20.123` or a UUID.
 */
export function readWord(line: string, start: number, word: Word): void {
  const isAscii = line.charCodeAt(start) < 128;
  clear(word, start, isAscii);
  let at = start;
  for (; at < line.length; at++) {
    const code = line.charCodeAt(at);
    // Chinese and Japanese put no space around a number, so a change of script ends a word.
    const isAsciiHere = code < 128;
    if (isAsciiHere !== isAscii) break;
    const kind = kindOf(code);
    if (kind & LETTER_OR_DIGIT) addCharacter(word, code, kind);
    else if (joinsParts(line, at, word)) addJoiner(word, code, at);
    else break;
    word.hash = mix(word.hash, code);
  }
  word.end = at;
}

/** The kind of the character with this code. All that is not ASCII counts as a letter. */
export function kindOf(code: number): number {
  return code < 128 ? (ASCII_KINDS[code] as number) : LETTER;
}

/** Folds a number into a 32-bit hash. */
export function mix(hash: number, code: number): number {
  const product = Math.imul(hash + code + 1, 0x9e3779b1);
  return product ^ (product >>> 15);
}

function clear(word: Word, start: number, isAscii: boolean): void {
  word.start = start;
  word.isAscii = isAscii;
  word.hash = 0;
  word.lettersHash = 0;
  word.kinds = 0;
  word.lastKind = 0;
  word.switches = 0;
  word.joiners = 0;
  word.colons = 0;
  word.firstPartLength = 0;
  word.digits = 0;
  word.divisor = 0;
}

function addCharacter(word: Word, code: number, kind: number): void {
  const isDigit = kind === DIGIT;
  if (isDigit) {
    word.digits = word.digits * 10 + code - ZERO;
    word.divisor *= 10;
  } else {
    word.lettersHash = mix(word.lettersHash, code);
  }
  const followsDigit = word.lastKind === DIGIT;
  if (word.lastKind !== 0 && isDigit !== followsDigit) word.switches += 1;
  word.kinds |= kind;
  word.lastKind = kind;
}

/** Whether the mark at `at` joins two parts of one value, where any other mark ends the word. */
function joinsParts(line: string, at: number, word: Word): boolean {
  const code = line.charCodeAt(at);
  const isClockComma =
    code === COMMA && word.colons > 1 && MILLISECONDS.test(line.slice(at - 3, at + 5));
  if (kindOf(code) !== JOINER && !isClockComma) return false;
  if (at + 1 === line.length) return false;
  const nextKind = kindOf(line.charCodeAt(at + 1));
  if (nextKind === DIGIT && word.kinds & DIGIT) return true;
  // A UUID starts with eight hexadecimal characters, and its parts need hold no digit.
  const startsLikeUuid = !(word.kinds & LETTER) && at - word.start >= 8;
  return code === DASH && startsLikeUuid && (nextKind === DIGIT || nextKind === HEX);
}

function addJoiner(word: Word, code: number, at: number): void {
  if (code === COLON) word.colons += 1;
  if (code === POINT) word.divisor = 1;
  if (word.joiners === 0) word.firstPartLength = at - word.start;
  word.joiners += 1;
}
