import { wordsOf } from "../editing/lines.ts";
import { opensDocstring } from "./code.ts";
import type { Statement } from "./outline.ts";
import { inserting, replacing, type Splice } from "./splices.ts";

const IMPORT = /^(import\b|from \S+ import\b|#include\b|use \S|(const|let|var) .*\brequire\()/;
/** The module that an import takes names from, in JavaScript, Python or Rust. */
const SOURCE = /(?:\bfrom |\brequire\()["']([^"'\n]+)|^from (\S+)|^use ([\w:]+)::/;
const KEYWORDS = new Set(["import", "from", "use", "const", "let", "var", "require", "type", "as"]);

/** Whether a statement brings in names from elsewhere. */
export function isImport({ head }: Statement): boolean {
  return IMPORT.test(head);
}

/** Whether a statement is of a kind that comes before a file's imports. */
export function isPreamble({ head }: Statement): boolean {
  return opensDocstring(head) || /^(["']use |package\b)/.test(head);
}

/** Gives a file the imports that it lacks. Nothing, if one would declare a name a second time. */
export function placeImports(given: Statement[], file: Statement[]): Splice[] | undefined {
  const existing = file.filter(isImport);
  const known = new Set(existing.flatMap(singleImports).map(spellingOf));
  const bySource = new Map(existing.map((old) => [sourceOf(old.lines.join("\n")), old]));
  const splices: Splice[] = [];
  const added: string[] = [];
  for (const text of new Set(given.flatMap(singleImports))) {
    if (known.has(spellingOf(text))) continue;
    const source = sourceOf(text);
    const old = source ? bySource.get(source) : undefined;
    const names = namesIn(text);
    const oldNames = namesIn(old?.lines.join("\n") ?? "");
    const sharedCount = [...names].filter((name) => oldNames.has(name)).length;
    if (old && sharedCount === names.size) continue;
    // Python alone lets a name be imported twice.
    if (!old || sharedCount === 0) added.push(text);
    else if (sharedCount === oldNames.size) splices.push(replacing(old, [text]));
    else if (text.startsWith("from ")) added.push(text);
    else return undefined;
  }
  return added.length > 0 ? [...splices, insertAtTop(added, file)] : splices;
}

/** New imports go after the file's opening ones, or else before its first statement. */
function insertAtTop(imports: string[], file: Statement[]): Splice {
  const firstAt = file.findIndex((statement) => !isPreamble(statement) && !isImport(statement));
  const lastImport = file.slice(0, firstAt < 0 ? undefined : firstAt).findLast(isImport);
  if (lastImport) return inserting(lastImport.start + lastImport.lines.length, imports);
  const { start = 0, comments = [] } = file[firstAt] ?? {};
  const ownComments = comments.filter((line) => !/^#!|coding[:=]/.test(line));
  return inserting(start - ownComments.length, [...imports, ""]);
}

/** Go groups its imports in parentheses, and takes them one by one as well. */
function singleImports({ head, lines }: Statement): string[] {
  if (head !== "import (") return [lines.join("\n").trim()];
  return lines.filter((line) => line.includes('"')).map((line) => `import ${line.trim()}`);
}

function spellingOf(text: string): string {
  return wordsOf(text).join(" ");
}

function sourceOf(text: string): string | undefined {
  return SOURCE.exec(text)?.slice(1).find(Boolean);
}

function namesIn(text: string): Set<string> {
  const words = text.replace(SOURCE, "").match(/[\w$]+|\*/g) ?? [];
  return new Set(words.filter((word) => !KEYWORDS.has(word)));
}
