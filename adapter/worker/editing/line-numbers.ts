import { hasText } from "./lines.ts";

/** A line that starts as the lines of a listing do. */
interface Numbered {
  number: number;
  /** A colon, a tab, a bar or an arrow. */
  separator: string;
  /** The line without its number. */
  rest: string;
}

// `12: text`, `path:12: text`, `12<tab>text`, `12| text` and `12→text`. A colon after an indented
// number is far more often a key, as in a Python dictionary, so that form is not among them.
const PREFIX = /^(?:(?:[^\s:]+:)?(\d{1,7})(:)(?: |$|(?![\d:=]))| *(\d{1,7})(\t| ?\||→))/;

/** How far a model's idea of a line's number may be from the truth. */
const SLACK = 3;

/**
 * Takes off the line numbers that a model copied from a listing of `original`. Lines that really
 * start with a number stay. `firstLine` is where the text is to stand, if that is known.
 */
export function withoutLineNumbers(text: string, original: string, firstLine?: number): string {
  const lines = text.split("\n");
  if (!lines.some(parse) || !hasText(original)) return text;
  return isListing(lines, original, firstLine) ? stripListing(text, original) : text;
}

/** Takes the numbers off a text that is known to be a listing of `original`, or a change of one. */
export function stripListing(text: string, original: string): string {
  const { has, usesSeparator, isAllNumbered } = survey(original);
  const lines = text.split("\n");
  const parsed = lines.map(parse);
  const numbers = parsed.flatMap((numbered) => numbered?.number ?? []);
  let index = -1;
  const stripped = lines.map((line, at) => {
    const numbered = parsed[at];
    if (!numbered) return line;
    index++;
    const { number, separator, rest } = numbered;
    if (!usesSeparator(separator) || has(rest) || parse(rest)) return rest;
    // The file has such lines of its own, so this may be one that the model left unnumbered.
    if (has(line) || (isAllNumbered && hasText(rest))) return line;
    const neighbours = [numbers[index - 1], numbers[index + 1]].filter((n) => n !== undefined);
    const isInSeries = neighbours.some((other) => Math.abs(other - number) <= SLACK);
    return isInSeries || neighbours.length === 0 ? rest : line;
  });
  return stripped.join("\n");
}

/** Takes whatever looks like a line number off each line. */
export function stripEveryNumber(text: string): string {
  const lines = text.split("\n");
  return lines.map((line) => parse(line)?.rest ?? line).join("\n");
}

/**
 * A line that may carry one of our numbers, though nothing proves it: the lines count up as a
 * listing does, or one starts with its own line number. `original` is the text that they replace.
 */
export function findDoubtfulLine(
  text: string,
  original: string,
  firstLine = 1,
): string | undefined {
  const lines = text.split("\n");
  if (!lines.some(parse) || original.split("\n").some(parse)) return undefined;
  if (!hasText(original) && isMostlyNumbered(lines) && countsUp(lines)) return lines.find(parse);
  return lines.find((line, at) => parse(line)?.number === firstLine + at);
}

function isListing(lines: string[], original: string, firstLine: number | undefined): boolean {
  const { has, usesSeparator, lineCount, hasDoubleNumbers } = survey(original);
  // The best evidence is a line of the file, with a number before it or as it stands.
  const copied = lines.filter((line) => !has(line) && has(parse(line)?.rest ?? ""));
  const genuine = lines.filter((line) => has(line) && parse(line));
  if (copied.length > 0 || genuine.length > 0) return copied.length >= genuine.length;
  const numbered = lines.flatMap((line) => parse(line) ?? []);
  const [first] = numbered;
  if (!first) return false;
  if (usesSeparator(first.separator)) {
    return !hasDoubleNumbers && numbered.some(({ rest }) => parse(rest));
  }
  // A model that copies the file's lines without numbers is not copying a listing.
  if (lines.some(has) || !isMostlyNumbered(lines)) return false;
  if (firstLine === undefined) return first.number <= lineCount + 1;
  const startsAfresh = first.number === 1 && countsUp(lines);
  return startsAfresh || Math.abs(first.number - firstLine) <= SLACK;
}

function survey(original: string) {
  const lines = original.split("\n");
  const filled = lines.filter(hasText);
  const known = new Set(filled.map((line) => line.trim()));
  const numbered = filled.flatMap((line) => parse(line) ?? []);
  const separators = new Set(numbered.map(({ separator }) => separator));
  return {
    lineCount: lines.length,
    has: (line: string) => known.has(line.trim()),
    usesSeparator: (separator: string) => separators.has(separator),
    isAllNumbered: numbered.length === filled.length,
    hasDoubleNumbers: numbered.some(({ rest }) => parse(rest)),
  };
}

function isMostlyNumbered(lines: string[]): boolean {
  return lines.filter(parse).length * 2 >= lines.filter(hasText).length;
}

/** Whether there are several numbers, and most follow the one before. */
function countsUp(lines: string[]): boolean {
  const numbers = lines.flatMap((line) => parse(line)?.number ?? []);
  const followers = numbers.filter((number, at) => numbers[at - 1] === number - 1);
  return followers.length > 0 && followers.length * 2 >= numbers.length - 1;
}

function parse(line: string): Numbered | undefined {
  const match = PREFIX.exec(line);
  if (!match) return undefined;
  const separator = (match[2] ?? match[4] ?? "").slice(-1);
  const rest = line.slice(match[0].length);
  const number = Number(match[1] ?? match[3]);
  return { number, separator, rest: separator === "|" ? rest.replace(/^ /, "") : rest };
}
