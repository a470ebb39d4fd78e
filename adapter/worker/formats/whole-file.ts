import type { Block } from "./blocks.ts";
import { type Format, type Project, propose } from "./format.ts";
import { outline } from "./outline.ts";

/** A named file in a fence. A fragment is never taken for the whole. */
export const wholeFile: Format = (block, project) => {
  const path = spannedFile(block, project) ?? block.path;
  if (!path) return undefined;
  const old = project.read(path);
  const isWhole = old === undefined || spans(block.text, old) || supersedes(block.text, old);
  return isWhole ? propose({ path, content: block.text }) : undefined;
};

/** The file that a block names or mentions, if the block runs from that file's start to its end. */
export function spannedFile(
  { text, path, mentioned }: Block,
  project: Project,
): string | undefined {
  return (path ? [path] : mentioned).find((name) => spans(text, project.read(name) ?? ""));
}

function spans(text: string, old: string): boolean {
  const lines = new Set(codeLines(text));
  const oldLines = codeLines(old);
  const oldNames = definedIn(old);
  const names = definedIn(text);
  // A closing brace ends every function, so the last line alone proves little.
  const hasOuterDefinitions = [oldNames.at(0), oldNames.at(-1)].every(
    (name) => !name || names.includes(name),
  );
  const hasEnds = lines.has(oldLines.at(0) ?? "") && lines.has(oldLines.at(-1) ?? "");
  return hasEnds && hasOuterDefinitions && 2 * lines.size >= new Set(oldLines).size;
}

/** A text that is no shorter, and that keeps every definition, replaces even the first line. */
function supersedes(text: string, old: string): boolean {
  const names = definedIn(text);
  const keepsDefinitions = definedIn(old).every((name) => names.includes(name));
  return keepsDefinitions && codeLines(text).length >= codeLines(old).length;
}

function definedIn(text: string): string[] {
  return outline(text.split("\n")).flatMap(({ name }) => name ?? []);
}

/** The lines that are not blank, without their indentation. */
export function codeLines(text: string): string[] {
  return text.split("\n").flatMap((line) => line.trim() || []);
}
