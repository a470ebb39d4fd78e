import { FrontierError } from "../../base/errors.ts";
import { withoutLineNumbers } from "../editing/line-numbers.ts";
import type { FileChange } from "../tools/editor.ts";
import { type Block, findBlocks } from "./blocks.ts";
import { diff } from "./diff.ts";
import { type Format, type Project, type Proposal, propose } from "./format.ts";
import { namesake } from "./namesake.ts";
import { SEARCH_REPLACE_EXAMPLE, searchReplace } from "./search-replace.ts";
import { codeLines, wholeFile } from "./whole-file.ts";

/** What came of a reply in words: it changed files, it held no fix, or the model must say more. */
export type FixResult =
  { kind: "landed" } | { kind: "none" } | { kind: "unclear"; objection: string };

/** A project that a fix can be made in. */
export interface Editable extends Project {
  /** Makes one change whole, or throws what the model is to see. */
  change: (change: FileChange) => void;
  /** Whether words may not change this file: it is protected, or the model's tools have changed it. */
  isClosed: (path: string) => boolean;
  /** Whether the model has changed anything yet. If so, loose code is its account of that. */
  hasActed: () => boolean;
}

/** The first that takes a block decides what it means. */
const FORMATS: Format[] = [searchReplace, diff, quotation, namesake, wholeFile];
const NOT_SOURCE = /^(sh|bash|shell|zsh|console|text|plaintext|output|log)$/;
const WHAT_TO_SEND = `It is not plain where that code goes, so it was not used. Send the file's path on a line of its own, then the whole corrected function in a code fence. Or send:\n${SEARCH_REPLACE_EXAMPLE}`;

/** Makes the changes that a reply gives in words, if their meaning is plain. */
export function landFix(reply: string, project: Editable): FixResult {
  const changes: FileChange[] = [];
  let hasLooseCode = false;
  for (const block of findBlocks(reply)) {
    if (block.path && project.isClosed(block.path)) continue;
    const proposal = readBlock(block, project);
    if (proposal?.kind === "changes") changes.push(...proposal.changes);
    else if (block.path || (proposal && !project.hasActed())) {
      return proposal ?? { kind: "unclear", objection: WHAT_TO_SEND };
    } else hasLooseCode ||= !NOT_SOURCE.test(block.language);
  }
  const open = distinct(changes).filter(({ path }) => !project.isClosed(path));
  if (open.length > 0) return makeChanges(open, project);
  const needsPlace = hasLooseCode && !project.hasActed();
  return needsPlace ? { kind: "unclear", objection: WHAT_TO_SEND } : { kind: "none" };
}

function readBlock(given: Block, project: Project): Proposal | undefined {
  const original = (given.path && project.read(given.path)) || "";
  const block = { ...given, text: withoutLineNumbers(given.text, original) };
  for (const format of FORMATS) {
    const proposal = format(block, project);
    if (proposal) return proposal;
  }
  return undefined;
}

/** Lines that a file already has, just so, ask for no change. */
function quotation({ text, path }: Block, project: Project): Proposal | undefined {
  const isIn = (file: string) => {
    // A whole file whose lines are only indented anew is a change.
    const isSameLength = codeLines(file).length === codeLines(text).length;
    if (isSameLength) return file.trim() === text.trim();
    return file.includes(text.trim());
  };
  const isQuoted = path ? isIn(project.read(path) ?? "\0") : project.find(isIn).length > 0;
  return isQuoted ? propose() : undefined;
}

function distinct(changes: FileChange[]): FileChange[] {
  return [...new Map(changes.map((change) => [JSON.stringify(change), change])).values()];
}

function makeChanges(changes: FileChange[], project: Editable): FixResult {
  const rival = findRivals(changes);
  if (rival) {
    const objection = `You gave more than one version for ${rival}, so none was used. Send only the final one.`;
    return { kind: "unclear", objection };
  }
  const made: string[] = [];
  for (const change of changes) {
    try {
      project.change(change);
      made.push(change.path);
    } catch (error) {
      if (!(error instanceof FrontierError)) throw error;
      const kept = made.length > 0 ? `\nWhat came before it was changed: ${made.join(", ")}.` : "";
      return { kind: "unclear", objection: `${change.path}: ${error.message}${kept}` };
    }
  }
  return { kind: "landed" };
}

/** The path of a file for which two changes replace the same text. */
function findRivals(changes: FileChange[]): string | undefined {
  const replaced = (change: FileChange) =>
    "edits" in change ? change.edits.map(({ oldText }) => oldText) : undefined;
  const areRivals = (one: FileChange, other: FileChange) => {
    const [ours, theirs] = [one, other].map(replaced);
    return !ours || !theirs || ours.some((text) => theirs.includes(text));
  };
  const hasRival = (change: FileChange, at: number) =>
    changes.slice(0, at).some((other) => other.path === change.path && areRivals(change, other));
  return changes.find(hasRival)?.path;
}
