import { createContext, Script } from "node:vm";
import { FrontierError, hasCode } from "../../base/errors.ts";
import { escapeRegex } from "../../base/format.ts";
import { estimateTokens } from "../../digest/tokens.ts";
import { expand, listFiles } from "../../files/list.ts";
import { kindOf, resolvePath } from "../../files/paths.ts";
import { type Attachment, attachEach, attachFile } from "../../files/resolve.ts";
import { readLines } from "../../files/text.ts";
import type { ToolScope } from "./read.ts";

type Scope = ToolScope & { path?: string | undefined };

interface Batch {
  name: string;
  from: number;
  lines: string[];
}

const MAX_MATCHES = 100;
const SHOWN_CHARS = 240;
const LINES_PER_SEARCH = 10_000;
const SEARCH_MS = 1000;
const NOTICE_TOKENS = 60;

/** Matching lines as `path:line: text`, from the attachments and the workspace, or from `path` alone. */
export async function grepFiles(pattern: string, scope: Scope): Promise<string> {
  const notices: string[] = [];
  const search = makeSearch(compile(pattern, notices));
  const shown: string[] = [];
  let room = scope.budgetTokens - NOTICE_TOKENS;
  for await (const batches of readBatches(scope, notices)) {
    for (const match of search(batches)) {
      room -= estimateTokens(match) + 1;
      if (room < 0 || shown.length === MAX_MATCHES) {
        return [
          ...shown,
          ...notices,
          `[Cut after ${shown.length} matches. Use a narrower pattern.]`,
        ].join("\n");
      }
      shown.push(match);
    }
  }
  return [
    ...(shown.length
      ? shown
      : ["No matches. Use the grep function with a shorter or different word."]),
    ...notices,
  ].join("\n");
}

/** A pattern without capitals matches either case. Models also write `(?i)`, which JavaScript lacks. */
function compile(pattern: string, notices: string[]): RegExp {
  const source = pattern.replace(/^\(\?i\)/, "");
  const flags = source === pattern && /(?<!\\)[A-Z]/.test(source) ? "" : "i";
  try {
    return new RegExp(source, flags);
  } catch {
    notices.push("[Not a valid regex, so searched as plain text.]");
    return new RegExp(escapeRegex(source), flags);
  }
}

/** A script's timeout is the one thing that interrupts a regex on this thread. */
function makeSearch(regex: RegExp): (batches: Batch[]) => string[] {
  const script = new Script("run()");
  const context = createContext();
  return (batches) => {
    context.run = () => findMatches(regex, batches);
    try {
      return script.runInContext(context, { timeout: SEARCH_MS });
    } catch (cause) {
      if ((cause as { code?: string }).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw cause;
      throw new FrontierError(
        "slow_pattern",
        "That pattern takes too long. Use a simpler one, without nested repeats.",
      );
    }
  };
}

function findMatches(regex: RegExp, batches: Batch[]): string[] {
  const matches: string[] = [];
  for (const { name, from, lines } of batches) {
    for (const [at, line] of lines.entries()) {
      const index = line.search(regex);
      if (index < 0) continue;
      const start = line.length > SHOWN_CHARS ? Math.max(0, index - SHOWN_CHARS / 3) : 0;
      const end = start + SHOWN_CHARS;
      const text = `${start ? "…" : ""}${line.slice(start, end)}${end < line.length ? "…" : ""}`;
      if (matches.push(`${name}:${from + at}: ${text}`) > MAX_MATCHES) return matches;
    }
  }
  return matches;
}

/** Lines of many files at a time, since each timed search has a fixed cost. */
async function* readBatches(scope: Scope, notices: string[]): AsyncGenerator<Batch[]> {
  let batches: Batch[] = [];
  let size = 0;
  const unread: string[] = [];
  for await (const { name, path } of findFiles(scope)) {
    let from = 1;
    try {
      for await (const lines of readLines({ path }, scope.signal)) {
        batches.push({ name, from, lines });
        from += lines.length;
        size += lines.reduce((sum, line) => sum + 1 + (line.length >> 7), 0);
        if (size < LINES_PER_SEARCH) continue;
        yield batches;
        [batches, size] = [[], 0];
      }
    } catch (error) {
      if (!hasCode(error, "line_too_long", "EACCES", "ENOENT")) throw error;
      unread.push(name);
    }
  }
  if (unread.length)
    notices.push(`[Could not search all of ${unread.length} file(s), such as ${unread[0]}.]`);
  yield batches;
}

async function* findFiles({ reach, attachments, path }: Scope): AsyncGenerator<Attachment> {
  const named = attachments.find(({ name }) => name === path);
  if (path && (named || kindOf(resolvePath(path, reach)) === "file"))
    return yield named ?? attachFile(path, reach);
  const paths = path ? (await expand(path, reach)).kept : await listFiles(reach.cwd);
  if (path && !paths.length)
    throw new FrontierError("file_not_found", `No file matches ${path}. Leave the path out.`);
  const first = new Map(path ? [] : attachments.map((file) => [file.name, file]));
  yield* first.values();
  for await (const file of attachEach(paths, reach)) if (!first.has(file.name)) yield file;
}
