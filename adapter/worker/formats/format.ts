import type { FileChange } from "../tools/editor.ts";
import type { Block } from "./blocks.ts";

/** One way to give a fix in words. It gives nothing for a block that is not in its form. */
export type Format = (block: Block, project: Project) => Proposal | undefined;

/** What a block means. No changes at all is a quotation of the files as they are. */
export type Proposal = { kind: "changes"; changes: FileChange[] } | Unclear;

/** The meaning is not plain. The objection tells the model what to send. */
export interface Unclear {
  kind: "unclear";
  objection: string;
}

/** The files that a reply may be about. Paths are as the model would write them. */
export interface Project {
  /** The text of a file, or `undefined` where there is none that the worker may change. */
  read: (path: string) => string | undefined;
  /** The files for which `test` holds: among those that the model was shown, else among all. */
  find: (test: (text: string, path: string) => boolean) => string[];
  /** Whether the model has changed anything yet. If so, loose code is its account of that. */
  hasActed: () => boolean;
}

/** Each block and each edit takes a pass over the files, so a reply may have only so many. */
export const MOST_EDITS = 100;
export const TOO_MANY_EDITS = unclear("That is too many changes. Send fewer at once.");

/** The proposal of these changes. */
export function propose(...changes: FileChange[]): Proposal {
  return { kind: "changes", changes };
}

/** The result that sends a reply back. */
export function unclear(objection: string): Unclear {
  return { kind: "unclear", objection };
}

/** The file that a block is for: the one that it names, or the only one that passes `test`. */
export function targetOf(
  block: Block,
  project: Project,
  test: (text: string) => boolean,
): string | undefined {
  if (block.path) return block.path;
  const mentioned = block.mentioned.filter((path) => test(project.read(path) ?? ""));
  const found = mentioned.length > 0 ? mentioned : project.find(test);
  // Documentation quotes the code that it is about.
  const sources = found.filter((path) => !path.endsWith(".md"));
  const [only, other] = sources.length > 0 ? sources : found;
  return other ? undefined : only;
}
