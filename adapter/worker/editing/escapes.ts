// Some models and servers escape a text twice, so that a line break arrives as a backslash and `n`.

// A quote after a letter is an apostrophe, unless that letter is a prefix such as Python's `r`.
const STRING = /"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`|(?<!\w\w|[^\Wbfru])'(?:\\.|[^'\\])*'/;
// A slash starts a regex only where a value may start, or after the `s` of sed and Perl.
const REGEX = /(?<=(?:^|[=(,:[!&|?~]|\breturn|\bs) ?)\/(?![/*])(?:\\.|[^/\\]){1,200}\//;
const LITERAL_OR_ESCAPE = new RegExp(`\\\\r\\\\n|\\\\.|${STRING.source}|${REGEX.source}`, "g");

const CHARACTERS: Record<string, string> = {
  "\\r\\n": "\n",
  "\\n": "\n",
  "\\t": "\t",
  '\\"': '"',
  "\\'": "'",
  "\\\\": "\\",
};

/** How many escaped line breaks a text has outside its string and regex literals. */
export function countEscapedBreaks(text: string): number {
  if (!text.includes("\\n")) return 0;
  const tokens = [...text.matchAll(LITERAL_OR_ESCAPE)];
  // A comment that speaks of the escape has it as a word of its own.
  const isWord = (at: number) => /^ \\n([.,)]| \S|$)/.test(text.slice(Math.max(0, at - 1), at + 4));
  const breaks = tokens.filter(({ 0: token, index }) => {
    return CHARACTERS[token] === "\n" && !isWord(index);
  });
  return breaks.length;
}

/** Restores line breaks and tabs, and leaves the escapes in string and regex literals. */
export function unescapeBreaks(text: string): string {
  const tokens: string[] = text.match(LITERAL_OR_ESCAPE) ?? [];
  // Where the quotes are escaped too, so is everything between them.
  if (tokens.includes('\\"')) return unescapeAll(text);
  return text.replace(LITERAL_OR_ESCAPE, (token) => {
    const character = CHARACTERS[token];
    return character === "\n" || character === "\t" ? character : token;
  });
}

/** Takes one whole level of escaping off a text. */
export function unescapeAll(text: string): string {
  return text.replace(/\\r\\n|\\./g, (token) => CHARACTERS[token] ?? token);
}
