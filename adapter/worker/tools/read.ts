import { readdirSync } from "node:fs";
import { FrontierError } from "../../base/errors.ts";
import { estimateTokens, fittingLength } from "../../digest/tokens.ts";
import { kindOf, makeResolver, type Reach } from "../../files/paths.ts";
import { type Attachment, attachFile, splitRange } from "../../files/resolve.ts";
import { readLines } from "../../files/text.ts";

/** What a worker's tool may look at, and the room for its output. */
export interface ToolScope {
  reach: Reach;
  attachments: Attachment[];
  budgetTokens: number;
  signal?: AbortSignal | undefined;
}

/** Numbered lines of a file, or a folder's entries, from `path`, `path:FROM` or `path:FROM-TO`. A cut page says how to go on. */
export async function readPage(
  spec: string,
  { reach, attachments, budgetTokens, signal }: ToolScope,
): Promise<string> {
  const { path, from = 1, to = Infinity } = splitRange(spec, reach.cwd);
  const attached = attachments.find(({ name }) => name === path);
  const resolveOne = makeResolver(reach);
  const isFolder = !attached && kindOf(resolveOne(path)) === "folder";
  const batches = isFolder
    ? [listEntries(resolveOne(path)).slice(from - 1, to)]
    : readLines({ ...(attached ?? attachFile(path, reach, resolveOne)), from, to }, signal);
  const notice = (next: number) =>
    `[Cut. Continue with read ${JSON.stringify({ path: `${path}:${next}${to < Infinity ? `-${to}` : ""}` })}]`;
  let room = budgetTokens - estimateTokens(notice(1e9));
  const page: string[] = [];
  for await (const lines of batches) {
    for (const text of lines) {
      const number = from + page.length;
      const row = isFolder ? text : `${number}: ${text}`;
      const tokens = estimateTokens(row) + 1;
      if (tokens > room && page.length) return [...page, notice(number)].join("\n");
      page.push(tokens > room ? cutLine(row, room) : row);
      room -= tokens;
    }
  }
  if (page.length || from === 1) return page.join("\n") || `[${path} is empty.]`;
  throw new FrontierError("bad_range", `${path} ends before line ${from}. Read an earlier line.`);
}

function listEntries(folder: string): string[] {
  const entries = readdirSync(folder, { withFileTypes: true }).filter(
    ({ name }) => name !== ".git",
  );
  return entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : "")).sort();
}

function cutLine(row: string, room: number): string {
  const notice = (rest: number) =>
    ` [${rest} more characters on this line: grep shows the text around a match.]`;
  const length = fittingLength(row, room - estimateTokens(notice(row.length)) - 2);
  return row.slice(0, length) + notice(row.length - length);
}
