// Git's regexes are not JavaScript's, and differ from one build of git to the next. So git is only
// asked for plain text that every match must hold, and the regex itself never leaves this process.

/** The regex source that is still to be read, as tokens in reverse order. */
type Tokens = string[];

const ESCAPE = /\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|c[a-zA-Z]|k<[\p{L}\p{N}_$]+>|\d+|.)/u;
const CLASS = /\[(?:\\.|[^\]\\])*\]/u;
const GROUP_START = /\((?:\?(?:<?[=!]|<[^>]+>|[a-z-]*:))?/u;
const QUANTIFIER = /(?:[*+?]|\{\d+(?:,\d*)?\})\??/u;
const PARTS = [ESCAPE, CLASS, GROUP_START, QUANTIFIER];
const TOKEN = new RegExp(`${PARTS.map(({ source }) => source).join("|")}|.`, "gsu");
const IS_QUANTIFIER = new RegExp(`^${QUANTIFIER.source}$`);

/** Texts of which every match of a valid regex holds at least one. Empty if none is certain. */
export function findRequiredTexts({ source, ignoreCase }: RegExp): string[] {
  const tokens: Tokens = source.match(TOKEN) ?? [];
  return readAlternatives(tokens.reverse(), ignoreCase);
}

/** Reads up to the end of a group. Each of its alternatives has to require something. */
function readAlternatives(tokens: Tokens, ignoreCase: boolean): string[] {
  const alternatives = [readSequence(tokens, ignoreCase)];
  while (tokens.pop() === "|") alternatives.push(readSequence(tokens, ignoreCase));
  return alternatives.every((texts) => texts.length > 0) ? alternatives.flat() : [];
}

/** Of all that one alternative requires, the longest text is taken as the rarest. */
function readSequence(tokens: Tokens, ignoreCase: boolean): string[] {
  const choices: string[][] = [];
  let run = "";
  while (!["|", ")", undefined].includes(tokens.at(-1))) {
    const token = tokens.pop() ?? "";
    const inner = token.startsWith("(") ? readAlternatives(tokens, ignoreCase) : [];
    const quantifier = IS_QUANTIFIER.test(tokens.at(-1) ?? "") ? (tokens.pop() ?? "") : "";
    const isRequired = !/^([*?]|\{0)/.test(quantifier);
    const isPlainGroup = /^\((\?:|\?<[^=!].*)?$/.test(token);
    if (isRequired && isPlainGroup) choices.push(inner);
    const character = isRequired ? characterOf(token, ignoreCase) : "";
    run += character;
    if (character && !quantifier) continue;
    if (run) choices.push([run]);
    run = "";
  }
  if (run) choices.push([run]);
  const shortest = (texts: string[]) => Math.min(...texts.map(({ length }) => length));
  const usable = choices.filter((texts) => texts.length > 0);
  return usable.sort((a, b) => shortest(b) - shortest(a))[0] ?? [];
}

/** The one character that a token stands for, where git would find it as we do. Otherwise "". */
function characterOf(token: string, ignoreCase: boolean): string {
  if (/^\\[^\p{L}\p{N}\P{ASCII}\p{Cc}]$/u.test(token)) return token.slice(1);
  // A replacement character stands for other bytes than its own.
  if (token.length > 1 || /[.^$(\uFFFD\p{Cc}\p{Cs}]/u.test(token)) return "";
  // Git is run without a locale, so it knows the other case of ASCII letters only.
  const hasCases = token.toLowerCase() !== token.toUpperCase();
  return ignoreCase && hasCases && token > "\x7f" ? "" : token;
}
