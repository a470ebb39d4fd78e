// Sets of letters, with one bit for each letter from a. The vowels include y, and the scarce
// letters are j, q and z.
const VOWELS = 0x1104111;
const SCARCE = 0x2010200;

const LINE_FEED = 10;
const SPACE = 32;
const ZERO = 48;
const NINE = 57;
const SMALL_A = 97;
const SMALL_Z = 122;
/** Setting this bit turns an ASCII capital into its small letter. */
const SMALL_BIT = 32;

/**
 * A cautious count of the tokens in `text`, fitted to the small vocabularies of local models: a
 * token for each digit, each word and each change of case, and up to one for each byte of other
 * scripts. The counts of lines can be summed, with one more for each line.
 */
export function estimateTokens(text: string): number {
  let tokens = 0;
  let last = LINE_FEED;
  // How many letters the word has so far, and how many of the latest are consonants.
  let letters = 0;
  let consonants = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const small = code | SMALL_BIT;
    if (small >= SMALL_A && small <= SMALL_Z) {
      const isCapital = code < SMALL_A;
      const changesCase = isCapital && last >= SMALL_A;
      if (changesCase) {
        letters = 0;
        consonants = 0;
      }
      const letterBit = 1 << (small - SMALL_A);
      letters += 1;
      consonants = VOWELS & letterBit ? 0 : consonants + 1;
      // Scarce letters, long words and piles of consonants mean a rare word, or something that is
      // no word at all, such as base64 or a hash.
      if (SCARCE & letterBit) tokens += 0.6;
      if (letters === 1) tokens += firstLetterCost(last, changesCase);
      else tokens += laterLetterCost(letters, consonants, isCapital);
    } else {
      letters = 0;
      consonants = 0;
      if (code > 127) tokens += nonAsciiCost(code);
      else if (isDigit(code)) tokens += last === SPACE ? 2 : 1;
      else if (code === SPACE) tokens += spaceCost(text, at, last);
      else tokens += markCost(code, last);
    }
    last = code;
  }
  return Math.ceil(tokens);
}

/**
 * The length of a start of `text` that nearly fills `budgetTokens`, never ending in half a
 * character.
 */
export function fittingLength(text: string, budgetTokens: number): number {
  if (budgetTokens < 1) return 0;
  let length = Math.min(text.length, Math.floor(budgetTokens * 8));
  let tokens = estimateTokens(text.slice(0, length));
  while (tokens > budgetTokens) {
    length = Math.floor((length * budgetTokens) / tokens);
    tokens = estimateTokens(text.slice(0, length));
  }
  const splitsCharacter = (text.codePointAt(length - 1) ?? 0) > 0xffff;
  return splitsCharacter ? length - 1 : length;
}

function firstLetterCost(last: number, changesCase: boolean): number {
  if (isDigit(last)) return 1.5;
  return changesCase ? 1.45 : 1;
}

function laterLetterCost(letters: number, consonants: number, isCapital: boolean): number {
  if (letters > 11 || consonants > 2) return 0.7;
  if (isCapital) return 0.55;
  return letters > 5 ? 0.2 : 0.04;
}

function nonAsciiCost(code: number): number {
  const isSurrogate = code >= 0xd800 && code < 0xe000;
  if (isSurrogate) return 2;
  const takesThreeBytes = code >= 0x800;
  if (takesThreeBytes) return 2.7;
  const isCyrillic = code >= 0x400 && code < 0x500;
  return isCyrillic ? 1 : 2;
}

/** One space is part of the next word. A second starts a token, which further ones barely grow. */
function spaceCost(text: string, at: number, last: number): number {
  if (last !== SPACE) return 0;
  return text.charCodeAt(at - 2) === SPACE ? 0.06 : 1;
}

/** A mark often shares a token with a mark before it, above all with the same one. */
function markCost(code: number, last: number): number {
  const isControl = code < SPACE;
  if (isControl) return 1;
  if (code === last) return 0.4;
  const followsMark = last > SPACE && last < ZERO;
  return followsMark ? 0.6 : 1;
}

function isDigit(code: number): boolean {
  return code >= ZERO && code <= NINE;
}
