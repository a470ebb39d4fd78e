// What a worker that edits is shown of its project, beyond the attachments, while there is room.
import { statSync } from "node:fs";
import { posix } from "node:path";
import { FrontierError, hasCode } from "../../base/errors.ts";
import { estimateTokens, fittingLength } from "../../digest/tokens.ts";
import { attachFile } from "../../files/resolve.ts";
import { readLines } from "../../files/text.ts";
import { reachOf, type Workplace } from "../tools/workplace.ts";
import { renderFile } from "./attachments.ts";

export interface ProjectContext {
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
const LARGEST_BYTES = 2 ** 20;
/** Of a file that is too long, this many lines on each side of the one that the failure names. */
const NEARBY_LINES = 20;
const MAP_TOKENS = 150;
const SHARE_FOR_INSTRUCTIONS = 0.3;
const SHARE_FOR_ONE_FILE = 0.6;
const PATH_AND_LINE = /([\p{L}\d_@./-]+\.[a-zA-Z]\w*)(?:(?::|\(|", line )(\d+))?/uy;
const IMPORT_LINE = /\b(import|require|include|use|from)\b/;

/** Gathers the context within `budgetTokens`: `AGENTS.md`, then the named files, then the map. */
export async function gatherContext(place: Workplace, sources: Sources): Promise<ProjectContext> {
  const { clues, listed, attached } = sources;
  let left = sources.budgetTokens;
  const sections: string[] = [];
  const addIfFits = (section: string, share: number) => {
    const tokens = estimateTokens(section);
    if (tokens > share * left) return false;
    sections.push(section);
    left -= tokens;
    return true;
  };

  const instructions = listed.filter((path) => /^(\.\.\/)*AGENTS\.md$/.test(path));
  for (const name of instructions.filter((name) => !attached.includes(name))) {
    const whole = renderFile(name, (await readFile(name, place)) ?? []);
    const length = fittingLength(whole, SHARE_FOR_INSTRUCTIONS * left);
    const rest = length < whole.length ? `\n[Cut. The rest is in ${name}.]\n\`\`\`` : "";
    if (length > 0) addIfFits(`Follow ${whole.slice(0, length)}${rest}`, 1);
  }

  const shown: string[] = [];
  const named = findNamedFiles(clues, listed);
  if (!sources.canRead && attached.length === 0 && listed.length <= MOST_FILES) {
    for (const path of listed) named.set(path, named.get(path));
  }
  const direct = new Set([...attached, ...named.keys()]);
  // A failing test often names only itself, and the code under test is what it imports.
  for (const [name, line] of named) {
    const lines = shown.length < MOST_FILES ? await readFile(name, place) : undefined;
    if (!lines) continue;
    const imported = direct.has(name) && attached.length === 0 ? findImported(lines, listed) : [];
    for (const path of imported) named.set(path, named.get(path));
    if (attached.includes(name) || instructions.includes(name)) continue;
    const from = Math.max(1, (line ?? 1) - NEARBY_LINES);
    const excerpt = () => renderFile(name, lines.slice(from - 1, from + 2 * NEARBY_LINES), from);
    const isAdded =
      addIfFits(renderFile(name, lines), SHARE_FOR_ONE_FILE) ||
      (line !== undefined && addIfFits(excerpt(), SHARE_FOR_ONE_FILE));
    if (isAdded) shown.push(name);
  }

  const seen = new Set([...attached, ...shown, ...instructions]);
  const others = listed.filter((path) => !seen.has(path));
  if (others.length > 0) addIfFits(`Other files: ${drawMap(others)}`, 1);
  return { sections, shown };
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
