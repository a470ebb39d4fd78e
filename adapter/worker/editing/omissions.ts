// Finds code that a change would lose without meaning to.
import { findHunks } from "./align.ts";
import { closesBlock, countEach, depthOf, hasText, subtract, wordsOf } from "./lines.ts";
import { remarkOf, suspect } from "./placeholders.ts";

/** What a fragment would lose if it replaced the whole file. */
export interface Loss {
  lineCount: number;
  /** The first line of each top-level definition that would go. */
  definitions: string[];
  firstLine: string;
}

const MIN_LOST_LINES = 4;
const MIN_REMARKED_LINES = 2;
const EMPTY_BODY = /^(pass|raise NotImplementedError.*)$/;

/** Whether `after` is `before` less some lines, with nothing new. */
export function onlyDeletes(before: string, after: string): boolean {
  return subtract(filledLines(after), filledLines(before)).length === 0;
}

/** What `after` loses, if it is a fragment. */
export function findLoss(before: string, after: string): Loss | undefined {
  const oldLines = filledLines(before);
  const newLines = filledLines(after);
  const removed = subtract(trimEach(oldLines), trimEach(newLines));
  const added = subtract(trimEach(newLines), trimEach(oldLines));
  const definitions = findLostDefinitions(oldLines, newLines, removed);
  const vanished = findVanished(removed, added);
  const lineCount = Math.max(
    removed.length - added.length,
    vanished.length,
    definitions.flat().length,
  );
  const isMuch = lineCount * 2 > oldLines.length || definitions.length > 0;
  if (lineCount < MIN_LOST_LINES || !isMuch) return undefined;
  const firstLine = vanished[0] ?? removed[0] ?? "";
  return { lineCount, definitions: definitions.map(([header = ""]) => header), firstLine };
}

/**
 * A new line of `after`, such as `// ... as before`, that stands for vanished lines of `before`.
 */
export function findPlaceholder(before: string, after: string): string | undefined {
  const oldLines = tellingLines(before);
  const newLines = tellingLines(after);
  const suspects = new Set(subtract(newLines, oldLines).filter(suspect));
  if (suspects.size === 0) return undefined;
  const shrinks = newLines.filter((line) => !suspects.has(line)).length < oldLines.length - 1;
  for (const { removed, added } of findChanges(oldLines, newLines)) {
    const isPlaceholder = makeJudge(removed, added, shrinks);
    const found = added.find((line, at) => suspects.has(line) && isPlaceholder(at));
    if (found) return found;
  }
  return undefined;
}

/**
 * A new comment, in any words, with no new code under it and several lines of code gone from its
 * place. It may stand for those lines, or explain why they were deleted.
 */
export function findDoubtfulRemark(before: string, after: string): string | undefined {
  for (const { removed, added } of findChanges(tellingLines(before), tellingLines(after))) {
    const last = added.at(-1);
    if (last === undefined || remarkOf(last) === undefined) continue;
    const remarks = new Set(added.map(remarkOf));
    const codeIn = (lines: string[]) =>
      lines.filter((line) => remarkOf(line) === undefined && !remarks.has(line));
    if (codeIn(removed).length - codeIn(added).length >= MIN_REMARKED_LINES) return last;
  }
  return undefined;
}

/** The lines that each hunk removes and adds. A line that only moved is in neither list. */
function findChanges(oldLines: string[], newLines: string[]) {
  const gone = new Set(subtract(oldLines, newLines));
  const fresh = new Set(subtract(newLines, oldLines));
  return findHunks(oldLines, newLines).map(({ oldFrom, oldTo, from, to }) => ({
    removed: oldLines.slice(oldFrom, oldTo).filter((line) => gone.has(line)),
    added: newLines.slice(from, to).filter((line) => fresh.has(line)),
  }));
}

/** Lines of mere punctuation pair up by chance, and would part a placeholder from its gap. */
function tellingLines(text: string): string[] {
  const isTelling = (line: string) => /[\p{L}\p{N}]/u.test(line) || suspect(line) !== undefined;
  return trimEach(filledLines(text)).filter(isTelling);
}

/** A test for whether an added line of one hunk stands for its removed lines. */
function makeJudge(allRemoved: string[], added: string[], shrinks: boolean) {
  const remarks = new Set(added.map(remarkOf));
  // A line that was commented out is still there, and a reworded comment loses no code.
  const removed = allRemoved.filter((line) => !remarks.has(line) && !EMPTY_BODY.test(line));
  const removedCode = removed.filter((line) => remarkOf(line) === undefined);
  const isCode = (line: string) =>
    remarkOf(line) === undefined && [undefined, "inline"].includes(suspect(line));
  const addedCode = added.filter(isCode);
  const shortfall = Math.max(removedCode.length - addedCode.length, removed.length - added.length);
  const hasVanished = shortfall > 0 || findVanished(removedCode, addedCode).length > 0;
  const removedNames = new Set(removed.map(nameOf));
  const removedLines = new Set(allRemoved);

  return (at: number): boolean => {
    const [previous = "", line = "", next] = [added[at - 1], added[at], added[at + 1]];
    if (removedLines.has(remarkOf(line) ?? "")) return false;
    const isNewStub = previous.endsWith(":") && !removedNames.has(nameOf(previous));
    // An ordinary comment introduces new code, and not a touched-up form of an old line.
    const headsNewCode = () =>
      next !== undefined && isCode(next) && !removed.some((old) => areAlike(old, next));
    switch (suspect(line)) {
      case "gap":
        return hasVanished || shrinks;
      case "notice":
        return shortfall > 0 || shrinks;
      case "bare":
        return hasVanished && !isNewStub;
      case "phrase":
        return shortfall > 0 || (hasVanished && next === undefined);
      case "hint":
        return addedCode.length === 0 ? shortfall > 0 : shortfall > 1 && !headsNewCode();
      case "inline":
        return shortfall > 0 && removedNames.has(nameOf(line));
      default:
        return false;
    }
  };
}

function areAlike(one: string, other: string): boolean {
  return isMadeOf(one, new Set(wordsOf(other))) && isMadeOf(other, new Set(wordsOf(one)));
}

/** The removed lines of which no changed form is among the added ones. */
export function findVanished(removed: string[], added: string[]): string[] {
  const addedWords = new Set(added.flatMap(wordsOf));
  return removed.filter((line) => !isMadeOf(line, addedWords));
}

/** Whether at least half of a line's words are among `words`. */
function isMadeOf(line: string, words: Set<string>): boolean {
  const own = wordsOf(line);
  return own.filter((word) => words.has(word)).length * 2 >= own.length;
}

/** The definitions whose name and body are both gone. One that was renamed keeps its body. */
function findLostDefinitions(oldLines: string[], newLines: string[], removed: string[]) {
  const names = new Set(newLines.map(nameOf));
  const gone = countEach(removed);
  return splitDefinitions(oldLines).filter(([header = "", ...rest]) => {
    const body = trimEach(rest).filter((line) => !closesBlock(line));
    const lost = body.filter((line) => gone.has(line));
    return !names.has(nameOf(header)) && lost.length * 2 > body.length;
  });
}

/** In any language, a top-level definition is a line at the margin with indented lines under it. */
function splitDefinitions(lines: string[]): string[][] {
  const blocks: string[][] = [];
  for (const line of lines) {
    const continues = depthOf(line) > 0 || closesBlock(line) || line === "{";
    if (continues) blocks.at(-1)?.push(line);
    else blocks.push([line]);
  }
  return blocks.filter(([header = "", ...body]) => {
    return body.length > 0 && remarkOf(header) === undefined;
  });
}

/** The last word before a line's parameters, value or body. */
function nameOf(line: string): string {
  const withoutReceiver = line.replace(/^func \([^)]*\)/, "");
  const [head = ""] = withoutReceiver.split(/[(=:{<]| (?:extends|implements) /, 1);
  return wordsOf(head).at(-1) ?? line.trim();
}

function filledLines(text: string): string[] {
  const lines = text.split("\n").filter(hasText);
  return lines.map((line) => line.trimEnd());
}

function trimEach(lines: string[]): string[] {
  return lines.map((line) => line.trim());
}
