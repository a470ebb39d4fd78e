import { FrontierError } from "../../base/errors.ts";
import { stripEveryNumber, withoutLineNumbers } from "../editing/line-numbers.ts";
import type { FileChange } from "../tools/editor.ts";
import { type Block, findBlocks } from "./blocks.ts";
import { codeLines, filledLines, holdsLines } from "./code.ts";
import { diff } from "./diff.ts";
import { type Format, type Project, propose, type Unclear, unclear } from "./format.ts";
import { namesake } from "./namesake.ts";
import { outline } from "./outline.ts";
import { settleRivals } from "./rivals.ts";
import { SEARCH_REPLACE_EXAMPLE, searchReplace } from "./search-replace.ts";
import { retypedFile, wholeFile } from "./whole-file.ts";

/** What came of a reply in words: it changed files, it held no fix, or the model must say more. */
export type FixResult = { kind: "landed" } | { kind: "none" } | Unclear;

/** A project that a fix can be made in. */
export interface Editable extends Project {
  /** Makes one change whole, or throws what the model is to see. */
  change: (change: FileChange) => void;
  /** The one spelling of a path that a model may write in several ways. */
  nameOf: (path: string) => string;
  isProtected: (path: string) => boolean;
  /** Whether the model's tools have changed a file. Code for it may be only an account of that. */
  isTouched: (path: string) => boolean;
  /** True only the first time that it is asked. */
  isFirstDoubt: () => boolean;
}

/** The first that takes a block decides what it means. */
const FORMATS: Format[] = [searchReplace, diff, quotation, retypedFile, namesake, wholeFile];
const NOT_SOURCE = /^(sh|bash|shell|zsh|console|text|plaintext|output|log)$/;
const WHAT_TO_SEND = `It is not plain where that code goes, so it was not used. Send the file's path on a line of its own, then the whole corrected function in a code fence. Or send:\n${SEARCH_REPLACE_EXAMPLE}`;

/** What the blocks of one reply amount to. */
interface Reading {
  changes: FileChange[];
  /** Some code has no place in any file. */
  hasLooseCode: boolean;
  /** The changes of the last block that has a place. */
  lastChanges: FileChange[];
}

/** Makes the changes that a reply gives in words, if their meaning is plain. */
export function landFix(reply: string, editable: Editable): FixResult {
  const project = snapshotOf(editable);
  const blocks = findBlocks(reply, project);
  if (!Array.isArray(blocks)) return project.hasActed() ? { kind: "none" } : blocks;
  const isClosed = (path: string) => editable.isProtected(path) || editable.isTouched(path);
  const reading = readBlocks(blocks, project, isClosed);
  if ("objection" in reading) return reading;

  // An account of a change ends on the new code. One that ends on other code is a correction.
  const corrected = reading.lastChanges.find(({ path }) => editable.isTouched(path));
  if (corrected && editable.isFirstDoubt()) {
    const problem = `That code differs from what ${corrected.path} now holds, and was not used.`;
    return unclear(`${problem} If the file is to change again, edit it. If not, answer in words.`);
  }
  const open = reading.changes
    .filter(({ path }) => !isClosed(path))
    .map((change) => ({ ...change, path: editable.nameOf(change.path) }));
  if (open.length > 0) {
    const settled = settleRivals(open, project);
    return settled.kind === "unclear" ? settled : makeChanges(settled.changes, editable);
  }

  if (project.hasActed()) return { kind: "none" };
  const [forbidden] = reading.changes;
  if (forbidden) return unclear(`${forbidden.path} must not change. Fix the cause elsewhere.`);
  const hasLooseCode = blocks.length > 0 ? reading.hasLooseCode : hasBareDefinition(reply);
  return hasLooseCode ? unclear(WHAT_TO_SEND) : { kind: "none" };
}

/** A block that is unclear ends the reading, unless words could not change its file anyway. */
function readBlocks(
  blocks: Block[],
  project: Project,
  isClosed: (path: string) => boolean,
): Reading | Unclear {
  const reading: Reading = { changes: [], hasLooseCode: false, lastChanges: [] };
  for (const given of blocks) {
    const block = withoutListing(given, project);
    const proposal = readBlock(block, project);
    if (proposal?.kind === "changes") {
      reading.changes.push(...proposal.changes);
      reading.lastChanges = proposal.changes;
    } else if (block.path && isClosed(block.path)) continue;
    else if (proposal && (block.path || !project.hasActed())) return proposal;
    else if (block.path && !isLooseQuotation(block, project)) return unclear(WHAT_TO_SEND);
    else reading.hasLooseCode ||= !NOT_SOURCE.test(block.language);
  }
  return reading;
}

/** Nothing changes while a reply is read, so the costly question is asked once. */
function snapshotOf(project: Project): Project {
  let hasActed: boolean | undefined;
  return { ...project, hasActed: () => (hasActed ??= project.hasActed()) };
}

/** Without a fence, it is not plain where code ends and prose begins. */
function hasBareDefinition(reply: string): boolean {
  const statements = outline(stripEveryNumber(reply).split(/\r?\n/));
  return statements.some(({ name, head, lines }) => name && lines.length > 1 && /[:{]$/.test(head));
}

/** Takes off copied line numbers. With no file to compare, most lines must have one. */
function withoutListing(block: Block, project: Project): Block {
  const { text, path, mentioned } = block;
  const original = (path ? [path] : mentioned).map(project.read).find(Boolean);
  if (path || original) return { ...block, text: withoutLineNumbers(text, original ?? "") };
  const lines = filledLines(text);
  const numbered = lines.filter((line) => stripEveryNumber(line) !== line);
  return 2 * numbered.length > lines.length ? { ...block, text: stripEveryNumber(text) } : block;
}

function readBlock(block: Block, project: Project) {
  for (const format of FORMATS) {
    const proposal = format(block, project);
    if (proposal) return proposal;
  }
  return undefined;
}

/** Lines that a file already has, just so, ask for no change. */
function quotation({ text, path }: Block, project: Project) {
  const quoted = text.trim();
  const isIn = (file: string) => file.includes(`${quoted}\n`) || file.endsWith(quoted);
  const isQuoted = path ? isIn(project.read(path) ?? "") : project.find(isIn).length > 0;
  return isQuoted && (quoted || !path) ? propose() : undefined;
}

/** Lines of the named file with other indentation, or with a comment that points at the bug. */
function isLooseQuotation({ text, path = "" }: Block, project: Project): boolean {
  return holdsLines(codeLines(project.read(path) ?? ""), codeLines(text));
}

function makeChanges(changes: FileChange[], project: Editable): FixResult {
  const made = new Set<string>();
  for (const change of changes) {
    try {
      project.change(change);
      made.add(change.path);
    } catch (error) {
      if (!(error instanceof FrontierError)) throw error;
      const kept =
        made.size > 0 ? `\nWhat came before it was changed: ${[...made].join(", ")}.` : "";
      return unclear(`${change.path}: ${error.message}${kept}`);
    }
  }
  return { kind: "landed" };
}
