// What a worker that edits is shown of its project, beyond the attachments, while there is room.
import { statSync } from "node:fs";
import { posix } from "node:path";
import { FrontierError, hasCode } from "../../base/errors.ts";
import { estimateTokens, fittingLength } from "../../digest/tokens.ts";
import { attachFile } from "../../files/resolve.ts";
import { readLines } from "../../files/text.ts";
import { reachOf, type Workplace } from "../tools/workplace.ts";
import { renderFile } from "./attachments.ts";

interface ProjectContext {
  /** The project's own instructions, a map of it, and the files that seem to matter. */
  sections: string[];
  /** The names of those files. */
  shown: string[];
}

interface Sources {
  /** The task and the failure, whose file names are followed. */
  clues: string;
  /** Every file of the project, from the worker's current folder. */
  listed: string[];
  attached: string[];
  /** Whether the worker has a tool with which to read the files that it is not shown. */
  canRead: boolean;
  budgetTokens: number;
}

const MOST_FILES = 6;
const MOST_TRIED = 30;
const LARGEST_BYTES = 2 ** 20;
/** How many lines an excerpt has on each side of the one that the failure names. */
const NEARBY_LINES = [20, 10, 5];
const MAP_TOKENS = 150;
const SHARE_FOR_INSTRUCTIONS = 0.3;
const SHARE_FOR_ONE_FILE = 0.6;
const PATH_AND_LINE = /([\p{L}\d_@./-]+\.[a-zA-Z]\w*)(?:(?::|\(|", line )(\d+))?/uy;
const IMPORT_LINE = /\b(import|require|include|use|from)\b/;

/** Gathers the context within `budgetTokens`: `AGENTS.md`, then the named files, then the map. */
export async function gatherContext(place: Workplace, sources: Sources): Promise<ProjectContext> {
  const { listed, attached } = sources;
  const sections: string[] = [];
  const shown: string[] = [];
  const tokensLeft = () => sources.budgetTokens - estimateTokens(sections.join("\n\n"));

  const instructions = listed.filter((path) => /^(\.\.\/)*AGENTS\.md$/.test(path));
  for (const name of instructions.filter((name) => !attached.includes(name))) {
    const lines = await readFile(name, place);
    const section = lines && renderInstructions(name, lines, SHARE_FOR_INSTRUCTIONS * tokensLeft());
    if (section) sections.push(section);
  }

  for await (const { name, lines, line } of findRelevant(place, sources)) {
    if (attached.includes(name) || instructions.includes(name)) continue;
    const section = renderToFit(name, lines, line, SHARE_FOR_ONE_FILE * tokensLeft());
    if (!section) continue;
    sections.push(section);
    shown.push(name);
    if (shown.length === MOST_FILES) break;
  }

  const seen = new Set([...attached, ...shown, ...instructions]);
  const others = listed.filter((path) => !seen.has(path));
  const map = `Other files: ${drawMap(others)}`;
  if (others.length > 0 && estimateTokens(map) <= tokensLeft()) sections.push(map);
  return { sections, shown };
}

/** The files that seem to matter, the likeliest first, each with the line that a clue names. */
async function* findRelevant(place: Workplace, { clues, listed, attached, canRead }: Sources) {
  const named = findNamedFiles(clues, listed);
  const hasOnlyClues = attached.length === 0;
  const more = new Set(hasOnlyClues && !canRead && listed.length <= MOST_FILES ? listed : []);
  for (const [name, line] of [...named].slice(0, MOST_TRIED)) {
    const lines = await readFile(name, place);
    if (!lines) continue;
    yield { name, lines, line };
    // A failing test often names only itself, and the code under test is what it imports.
    if (hasOnlyClues) for (const path of findImported(lines, listed)) more.add(path);
  }
  for (const name of [...more].filter((name) => !named.has(name)).slice(0, MOST_TRIED)) {
    const lines = await readFile(name, place);
    if (lines) yield { name, lines, line: undefined };
  }
}

/** The start of a file of instructions, as far as it fits. */
function renderInstructions(name: string, lines: string[], roomTokens: number): string | undefined {
  const whole = `Follow ${renderFile(name, lines)}`;
  const length = fittingLength(whole, roomTokens);
  if (length === whole.length) return whole;
  const start = whole.slice(0, length).split("\n").slice(2, -1);
  if (start.length === 0) return undefined;
  return `Follow ${renderFile(name, [...start, `[Cut. The rest is in ${name}.]`])}`;
}

/** A whole file if that fits, or else the widest excerpt around `line` that does. */
function renderToFit(name: string, lines: string[], line: number | undefined, roomTokens: number) {
  const excerpt = (around: number, nearby: number) => {
    const from = Math.max(1, around - nearby);
    return renderFile(name, lines.slice(from - 1, around + nearby), from);
  };
  const canExcerpt = line !== undefined && line <= lines.length;
  const excerpts = canExcerpt ? NEARBY_LINES.map((nearby) => excerpt(line, nearby)) : [];
  return [renderFile(name, lines), ...excerpts].find((text) => estimateTokens(text) <= roomTokens);
}

/** The project's files that a text names, each with the first line that it gives for that file. */
export function findNamedFiles(text: string, listed: string[]): Map<string, number | undefined> {
  const byName = new Map<string, string[]>();
  for (const path of listed) {
    const name = posix.basename(path);
    if (!byName.get(name)?.push(path)) byName.set(name, [path]);
  }
  const named = new Map<string, number | undefined>();
  for (const word of text.matchAll(/[\p{L}\d_@./-]+/gu)) {
    PATH_AND_LINE.lastIndex = word.index;
    const [, given = "", line] = PATH_AND_LINE.exec(text) ?? [];
    const path = posix.normalize(given);
    const sameName = byName.get(posix.basename(path)) ?? [];
    const endingSo = sameName.filter((file) => file.endsWith(`/${path}`));
    const [file, rival] = sameName.includes(path) ? [path] : endingSo;
    if (file && !rival) named.set(file, named.get(file) ?? (Number(line) || undefined));
  }
  return named;
}

/** The files whose name, without its ending, is a word in one of these lines' imports. */
function findImported(lines: string[], listed: string[]): string[] {
  const imports = lines.filter((line) => IMPORT_LINE.test(line));
  const words = new Set(imports.flatMap((line) => line.match(/[\w-]+/g) ?? []));
  const stemOf = (path: string) => posix.parse(path).name;
  const matching = listed.filter((path) => words.has(stemOf(path)));
  const isOnlyOne = (path: string) =>
    matching.every((other) => other === path || stemOf(other) !== stemOf(path));
  return matching.slice(0, 100).filter(isOnlyOne);
}

/** Every path where they are few, else the top level with the number of files in each folder. */
function drawMap(paths: string[]): string {
  const all = paths.slice(0, MAP_TOKENS).join(", ");
  if (estimateTokens(all) <= MAP_TOKENS) return all;
  const counts = new Map<string, number>();
  for (const path of paths) {
    const top = path.replace(/\/.*/, "/");
    counts.set(top, (counts.get(top) ?? 0) + 1);
  }
  const entries = [...counts].sort(([, one], [, other]) => other - one);
  const top = entries.map(([name, count]) => (name.endsWith("/") ? `${name} (${count})` : name));
  const text = top.slice(0, MAP_TOKENS).join(", ");
  const length = fittingLength(text, MAP_TOKENS);
  return length < text.length ? `${text.slice(0, text.lastIndexOf(",", length))}, …` : text;
}

/** The lines of a file that the worker could read itself. Any other file is left out. */
export async function readFile(name: string, place: Workplace): Promise<string[] | undefined> {
  try {
    const file = attachFile(name, reachOf(place));
    if (statSync(file.path).size > LARGEST_BYTES) return undefined;
    const batches: string[][] = [];
    for await (const lines of readLines(file, place.signal)) batches.push(lines);
    return batches.flat();
  } catch (error) {
    place.signal.throwIfAborted();
    if (error instanceof FrontierError || hasCode(error, "EACCES")) return undefined;
    throw error;
  }
}
