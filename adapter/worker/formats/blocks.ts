import { hasText } from "../editing/lines.ts";
import { MOST_EDITS, type Project, type Unclear, unclear } from "./format.ts";
import { labelIn, pathsIn } from "./labels.ts";

/** A piece of code in a reply. */
export interface Block {
  text: string;
  /** The word after the opening fence, such as `python`. */
  language: string;
  /** The file that labels it: on a line of its own, on the fence, or in its first line. */
  path: string | undefined;
  /** The file names in the sentence before it, which may be about something else. */
  mentioned: string[];
}

/** A block as it stands in the reply. `end` is its last line there, if it has one. */
interface Span {
  lines: string[];
  info: string;
  end: number | undefined;
}

export const SEARCH = /^<{5,9} ?SEARCH\b/;
export const REPLACE = /^>{5,9} ?REPLACE\b/;
const FENCE = /^([ \t]*)(`{3,}(?!`)|~{3,}(?!~))([^`]*)$/;
const COMMENT = /^\s*(#(?!!)|\/\/|\/\*|<!--|--|==>)/;
const COMMANDS = /^(sh|bash|shell|zsh|console|output|log)$/;
const KNOWN_ENDING = /^(py|[cm]?[jt]sx?|json|go|rs|java|rb|c|h|cpp|sh|md|txt|html|css|ya?ml|toml)$/;
const UNFINISHED =
  "A code block there has no plain end, so nothing was used. Close each one. For a file that has fences of its own, use four backticks.";

/** The fences of a reply, and its diffs and search-and-replace blocks that have no fence. */
export function findBlocks(reply: string, project: Project): Block[] | Unclear {
  const lines = reply.split(/\r?\n/);
  const blocks: Block[] = [];
  let before = "";
  for (let at = 0; at < lines.length; at++) {
    const span = readFence(lines, at) ?? readReplacement(lines, at) ?? readDiff(lines, at);
    if (!span) {
      before = lines[at]?.trim() || before;
      continue;
    }
    if (span.end === undefined) return span.lines.some(hasText) ? unclear(UNFINISHED) : blocks;
    const found = describe(span, before, project);
    // The first bare fence inside a Markdown file looks like its end, and the second like a start.
    const followsMarkdown = blocks.at(-1)?.path?.endsWith(".md") && !span.info && !found[0]?.path;
    if (followsMarkdown) return unclear(UNFINISHED);
    if (blocks.length + found.length > MOST_EDITS) {
      return unclear("That is too many code blocks, so none was used. Send only the changes.");
    }
    blocks.push(...found);
    // Several replacements may follow one label, but a label is for one whole file.
    if (!span.lines.some((line) => SEARCH.test(line))) before = "";
    at = span.end;
  }
  return blocks;
}

function readFence(lines: string[], start: number): Span | undefined {
  const [, indent = "", marks, info = ""] = FENCE.exec(lines[start] ?? "") ?? [];
  if (!marks) return undefined;
  const end = findClosing(lines, start, marks);
  const flush = (line: string) => (line.startsWith(indent) ? line.slice(indent.length) : line);
  return { lines: lines.slice(start + 1, end).map(flush), info: info.trim(), end };
}

/** A file such as a README has fences of its own, which name a language when they open. */
function findClosing(lines: string[], start: number, marks: string): number | undefined {
  let depth = 0;
  let isInReplacement = false;
  for (let at = start + 1; at < lines.length; at++) {
    const line = lines[at] ?? "";
    if (SEARCH.test(line) || REPLACE.test(line)) isInReplacement = SEARCH.test(line);
    const [, , found = "", info = ""] = FENCE.exec(line) ?? [];
    if (isInReplacement || !found.startsWith(marks)) continue;
    if (info.trim()) depth++;
    else if (depth-- === 0) return at;
  }
  return undefined;
}

function readReplacement(lines: string[], start: number): Span | undefined {
  if (!SEARCH.test(lines[start] ?? "")) return undefined;
  let end = start;
  while (end < lines.length && !REPLACE.test(lines[end] ?? "")) end++;
  return { lines: lines.slice(start, end + 1), info: "", end: Math.min(end, lines.length - 1) };
}

function readDiff(lines: string[], start: number): Span | undefined {
  if (!lines[start]?.startsWith("--- ") || !lines[start + 1]?.startsWith("+++ ")) return undefined;
  // After a blank line, a dash is more likely to start an item of a list than a removed line.
  const belongs = (at: number) =>
    lines[at] === "" ? /^[ +@]/.test(lines[at + 1] ?? "") : /^[ +@\\-]/.test(lines[at] ?? "");
  let end = start;
  while (belongs(end + 1)) end++;
  return { lines: lines.slice(start, end + 1), info: "diff", end };
}

/** One fence is one block, unless it has a label inside for each of several files. */
function describe({ lines, info }: Span, before: string, project: Project): Block[] {
  const words = info.split(/[\s:="']+/, 8);
  const language = words[0]?.toLowerCase() ?? "";
  const isFile = (path: string | undefined) => isFileFor(path, lines, language, project);
  const outer = [...words, before].map(labelIn).find(isFile);
  const mentioned = pathsIn(before);

  const blocks: Block[] = [];
  const open = (path: string | undefined) => blocks.push({ text: "", language, path, mentioned });
  const first = labelInside(lines[0] ?? "", lines[1] ?? "", project);
  const startsWithLabel =
    isFile(first) && (!outer || outer.endsWith(`${first}`) || !!first?.endsWith(outer));
  open(outer ?? (startsWithLabel ? first : undefined));
  for (const [at, line] of lines.entries()) {
    const mayLabel = startsWithLabel && blocks.length <= MOST_EDITS && !lines[at - 1]?.trim();
    const label = mayLabel ? labelInside(line, lines[at + 1] ?? "", project) : undefined;
    const isLabel = isFile(label) && (at === 0 || label !== blocks.at(-1)?.path);
    if (isLabel && at > 0) open(label);
    const block = blocks.at(-1) as Block;
    const isFilesOwn = () => project.read(block.path ?? "")?.startsWith(`${line}\n`);
    if (!isLabel || isFilesOwn()) block.text += `${line}\n`;
  }
  return blocks.map((block) => ({ ...block, text: `${block.text.trimEnd()}\n` }));
}

/** A bare path in a fence may be code, so it counts only where it plainly is not. */
function labelInside(line: string, next: string, project: Project): string | undefined {
  const path = next.startsWith("+++ ") ? undefined : labelIn(line);
  if (!path || COMMENT.test(line) || SEARCH.test(next)) return path;
  return project.read(path) === undefined ? undefined : path;
}

/** A heading such as `Stack.push` names no file, and a command is not the file that it runs. */
function isFileFor(path: string | undefined, lines: string[], language: string, project: Project) {
  if (!path) return false;
  if (COMMANDS.test(language) && !/(sh|rc|env|file|\.log)$/.test(path)) return false;
  if (path.includes("/") || project.read(path) !== undefined) return true;
  const ending = path.slice(path.lastIndexOf(".") + 1);
  const isMember = (line: string) => line.includes(`${ending}(`) || line.includes(`${path} `);
  return path.startsWith(".") || KNOWN_ENDING.test(ending) || !lines.some(isMember);
}
