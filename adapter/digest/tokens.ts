// One bit for each letter: a, e, i, o, u and y; then j, q and z.
const VOWELS = 0x1104111;
const SCARCE = 0x2010200;

/**
 * A cautious count of the tokens in `text`, fitted to the small vocabularies of local models: a token for each digit,
 * each word and each change of case, and up to one for each byte of other scripts. Lines can be summed, plus one each.
 */
export function estimateTokens(text: string): number {
  let tokens = 0;
  let last = 10;
  let letters = 0;
  let consonants = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const folded = code | 32;
    if (folded >= 97 && folded <= 122) {
      const isCapital = code < 97;
      if (isCapital && last >= 97) letters = consonants = 0;
      consonants = (VOWELS >> (folded - 97)) & 1 ? 0 : consonants + 1;
      // Scarce letters, long words and piles of consonants mean a rare word, or none at all: base64, a hash.
      if ((SCARCE >> (folded - 97)) & 1) tokens += 0.6;
      if (++letters === 1)
        tokens += last >= 48 && last <= 57 ? 1.5 : isCapital && last >= 97 ? 1.45 : 1;
      else
        tokens +=
          letters > 11 || consonants > 2 ? 0.7 : isCapital ? 0.55 : letters > 5 ? 0.2 : 0.04;
    } else {
      letters = consonants = 0;
      if (code > 127)
        tokens +=
          code >= 0xd800 && code < 0xe000 ? 2 : code >= 0x800 ? 2.7 : code >> 8 === 4 ? 1 : 2;
      else if (code >= 48 && code <= 57) tokens += last === 32 ? 2 : 1;
      else if (code === 32) tokens += last !== 32 ? 0 : text.charCodeAt(at - 2) === 32 ? 0.06 : 1;
      else
        tokens += code === last && code > 32 ? 0.4 : code > 32 && last > 32 && last < 48 ? 0.6 : 1;
    }
    last = code;
  }
  return Math.ceil(tokens);
}

/** The length of a start of `text` that nearly fills `budgetTokens`, never ending in half a character. */
export function fittingLength(text: string, budgetTokens: number): number {
  if (budgetTokens < 1) return 0;
  let length = Math.min(text.length, Math.floor(budgetTokens * 8));
  for (let tokens = estimateTokens(text.slice(0, length)); tokens > budgetTokens; ) {
    length = Math.floor((length * budgetTokens) / tokens);
    tokens = estimateTokens(text.slice(0, length));
  }
  return (text.codePointAt(length - 1) ?? 0) > 0xffff ? length - 1 : length;
}
