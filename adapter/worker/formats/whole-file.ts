import { subtract, wordsOf } from "../editing/lines.ts";
import { findVanished } from "../editing/omissions.ts";
import type { Block } from "./blocks.ts";
import { codeLines, filledLines } from "./code.ts";
import { isExcerpt, isStub } from "./definition.ts";
import { type Format, type Project, propose, unclear } from "./format.ts";
import { isImport, isPreamble } from "./imports.ts";
import { byName, isContainer, membersOf, outline, type Statement, shortName } from "./outline.ts";

/** A text, with each class taken apart into its members. */
interface Parts {
  definitions: Statement[];
  imports: Statement[];
  /** The lines that are in neither. In a file that is not code, that is all of them. */
  rest: string[];
}

/** A text that is this many times shorter than a file is not worth a closer look. */
const LARGEST_SHRINKING = 20;

/** A named file in a fence. A fragment is never taken for the whole. */
export const wholeFile: Format = (block, project) => {
  const { path, text } = block;
  const old = path && project.read(path);
  if (path && old === undefined) return createFile(path, text, project);
  return replaceFile(block, project, (old) => isWhole(text, old));
};

/**
 * A named file that is retyped from its start to its end, with its comments. That can reorder,
 * rename or change a script's own statements, which replacing definitions one by one cannot.
 */
export const retypedFile: Format = (block, project) => {
  const { text } = block;
  const countRemarks = (some: string) => filledLines(some).length - codeLines(some).length;
  const isScript = (old: string) =>
    outline(old.split("\n")).some((one) => !one.name && !isImport(one) && !isPreamble(one));
  const isRetyped = (old: string) =>
    countRemarks(text) >= countRemarks(old) && (hasSameEnds(text, old) || isScript(old));
  return replaceFile(block, project, (old) => isWhole(text, old) && isRetyped(old));
};

function createFile(path: string, content: string, project: Project) {
  const [meant] = project.find((_, other) => other.endsWith(`/${path}`));
  const defined = byName(takeApart(content).definitions);
  const olds = takeApart((meant && project.read(meant)) || "").definitions;
  const isMisnamed = olds.some(({ name }) => name !== "main" && defined.has(name));
  if (!isMisnamed) return propose({ path, content });
  return unclear(`There is no ${path}. If you mean ${meant}, send that path with the code.`);
}

/** A file that is only mentioned may be beside the point, so the block must also look like it. */
function replaceFile(block: Block, project: Project, mayReplace: (old: string) => boolean) {
  const { text, path: label, mentioned } = block;
  const path = (label ? [label] : mentioned).find((name) => {
    const old = project.read(name);
    if (old === undefined) return false;
    const looksAlike = filledLines(text)[0] === filledLines(old)[0];
    return (label || looksAlike) && mayReplace(old);
  });
  return path ? propose({ path, content: text }) : undefined;
}

/** Whether a text accounts for all that the old one has. */
function isWhole(text: string, old: string): boolean {
  if (LARGEST_SHRINKING * filledLines(text).length < filledLines(old).length) return false;
  const [parts, oldParts] = [takeApart(text), takeApart(old)];
  if (!keepsDefinitions(text, parts, oldParts) || !keepsImports(parts, oldParts)) return false;
  const isCode = oldParts.definitions.length > 0;
  const oldLines = isCode ? oldParts.rest : filledLines(old);
  const lines = isCode ? parts.rest : filledLines(text);
  const removed = subtract(oldLines, lines);
  const added = subtract(lines, oldLines);
  if (removed.length <= added.length && findVanished(removed, added).length === 0) return true;
  if (isCode) return false;
  // A single line has no smaller part. In a longer text, a few lines may go from the middle.
  return oldLines.length === 1 || (hasSameEnds(text, old) && 4 * removed.length <= oldLines.length);
}

function keepsDefinitions(text: string, { definitions }: Parts, old: Parts): boolean {
  const named = byName(definitions);
  const oldNamed = byName(old.definitions);
  const words = new Set(wordsOf(text));
  const newcomers = definitions.filter(({ name }) => !oldNamed.has(name));
  const newLines = new Set(newcomers.flatMap(bodyOf));
  const wasRenamed = (one: Statement) => {
    const body = bodyOf(one);
    const keptCount = body.filter((line) => newLines.has(line)).length;
    return !words.has(shortName(one.name ?? "")) && 2 * keptCount > body.length;
  };
  return [...oldNamed].every(([name, olds]) =>
    olds.every((one, at) => {
      const given = named.get(name)?.[at];
      if (!given) return wasRenamed(one);
      return isStub(given) === isStub(one) && !isExcerpt(given, one);
    }),
  );
}

/** An import may go where others are given, and the name that it brought in is no longer used. */
function keepsImports({ imports, definitions, rest }: Parts, old: Parts): boolean {
  if (imports.length === 0) return old.imports.length === 0;
  const linesIn = (statements: Statement[]) => statements.flatMap(({ lines }) => lines);
  const imported = new Set(linesIn(imports).flatMap(wordsOf));
  const used = new Set([...linesIn(definitions), ...rest].flatMap(wordsOf));
  const oldWords = linesIn(old.imports).flatMap(wordsOf);
  return oldWords.every((word) => imported.has(word) || !used.has(word));
}

function hasSameEnds(text: string, old: string): boolean {
  const [lines, oldLines] = [filledLines(text), filledLines(old)];
  return lines.at(0) === oldLines.at(0) && lines.at(-1) === oldLines.at(-1);
}

function takeApart(text: string): Parts {
  const top = outline(text.split("\n"));
  const statements = top.flatMap((statement) => {
    if (!isContainer(statement)) return isImport(statement) ? [] : statement;
    const head = { ...statement, lines: statement.lines.slice(0, statement.bodyAt) };
    return [head, ...membersOf(statement)];
  });
  const loose = statements.filter(({ name }) => !name);
  return {
    definitions: statements.filter(({ name }) => name),
    imports: top.filter(isImport),
    rest: loose.flatMap(({ lines }) => codeLines(lines.join("\n"))),
  };
}

function bodyOf({ lines, bodyAt }: Statement): string[] {
  return codeLines(lines.slice(bodyAt).join("\n")).filter((line) => /\w/.test(line));
}
