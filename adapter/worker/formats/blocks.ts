/** A piece of code in a reply. */
export interface Block {
  text: string;
  /** The word after the opening fence, such as `python`. */
  language: string;
  /** The file that it is labelled with: on a line of its own, on the fence, or in a first comment. */
  path: string | undefined;
  /** The file names in the sentence before it, which may be about something else. */
  mentioned: string[];
}

const OPENING = /^([ \t]*)(`{3,}|~{3,})[ \t]*([^`]*)$/;
const SEARCH = /^<{5,9} ?SEARCH\b/;
const REPLACE = /^>{5,9} ?REPLACE\b/;
const PATH = String.raw`[\p{L}\d_@./()[\]+-]*(?:\.[a-zA-Z]\w{0,9}|[a-z]file)`;
/** A line that holds a path and only decoration, such as `**File: a.py**` or `==> a.py <==`. */
const LABEL = new RegExp(
  String.raw`^[\s#*>=\x60/<!-]*?(?:(?:file ?(?:name|path)?|path)[\s:*]+)?[*\x60]*(${PATH})[\s*\x60:<=>/-]*$`,
  "iu",
);
const LONGEST_LABEL = 300;

/** The closed fences of a reply, and its search-and-replace blocks that have no fence. */
export function findBlocks(reply: string): Block[] {
  const lines = reply.split(/\r?\n/);
  const blocks: Block[] = [];
  let before = "";
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at] ?? "";
    const fence = OPENING.exec(line);
    if (!fence && !SEARCH.test(line)) {
      before = line.trim() ? line : before;
      continue;
    }
    const end = fence ? findClosing(lines, at, `${fence[2]}`) : findReplace(lines, at);
    // What follows a fence that never closes is not whole, and so is no fix.
    if (end === undefined) break;
    const [, indent = "", , info = ""] = fence ?? [];
    const inside = fence ? lines.slice(at + 1, end) : lines.slice(at, end + 1);
    const flush = inside.map((text) =>
      text.startsWith(indent) ? text.slice(indent.length) : text,
    );
    blocks.push(describeBlock(flush, info.trim(), before));
    // Several replacements may follow one label, but a label is for one whole file.
    if (!flush.some((text) => SEARCH.test(text))) before = "";
    at = end;
  }
  return blocks;
}

/** A file such as a README has fences of its own, which name a language when they open. */
function findClosing(lines: string[], start: number, marks: string): number | undefined {
  let depth = 0;
  let isInReplacement = false;
  for (let at = start + 1; at < lines.length; at++) {
    const line = lines[at] ?? "";
    if (SEARCH.test(line) || REPLACE.test(line)) isInReplacement = SEARCH.test(line);
    const [, , found = "", info = ""] = OPENING.exec(line) ?? [];
    if (isInReplacement || !found.startsWith(marks)) continue;
    if (info.trim()) depth++;
    else if (depth-- === 0) return at;
  }
  return undefined;
}

function findReplace(lines: string[], start: number): number | undefined {
  const end = lines.findIndex((line, at) => at > start && REPLACE.test(line));
  return end < 0 ? undefined : end;
}

function describeBlock(lines: string[], info: string, before: string): Block {
  const [language = "", ...rest] = info.split(/[\s:="']+/);
  const onFence = [language, ...rest].map(labelIn).find(Boolean);
  const [first = ""] = lines;
  const isComment = /^\s*(#|\/\/|\/\*|<!--|--)/.test(first) && !first.startsWith("#!");
  const leadsReplacement = SEARCH.test(lines[1] ?? "");
  const inFirstLine = isComment || leadsReplacement ? labelIn(first) : undefined;
  const path = onFence ?? labelIn(before) ?? inFirstLine;
  const body = inFirstLine && inFirstLine === path ? lines.slice(1) : lines;
  const mentioned = before.slice(-LONGEST_LABEL).match(new RegExp(PATH, "gu")) ?? [];
  return { text: `${body.join("\n")}\n`, language: language.toLowerCase(), path, mentioned };
}

function labelIn(line: string): string | undefined {
  return line.length <= LONGEST_LABEL ? LABEL.exec(line)?.[1] : undefined;
}
