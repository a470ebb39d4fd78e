import type { FileChange } from "../tools/editor.ts";
import type { Block } from "./blocks.ts";

/** One way to give a fix in words. It gives nothing for a block that is not in its form. */
export type Format = (block: Block, project: Project) => Proposal | undefined;

/** What a block means. No changes at all is a quotation of the files as they are. */
export type Proposal =
  { kind: "changes"; changes: FileChange[] } | { kind: "unclear"; objection: string };

/** The files that a reply may be about. Paths are as the model would write them. */
export interface Project {
  /** The text of a file, or `undefined` where there is none that the worker may change. */
  read: (path: string) => string | undefined;
  /** The files for which `test` holds: among those that the model was shown, else among all. */
  find: (test: (text: string) => boolean) => string[];
}

/** The proposal of these changes. */
export function propose(...changes: FileChange[]): Proposal {
  return { kind: "changes", changes };
}

/** The file that a block is for: the one that it names, else the only one for which `test` holds. */
export function targetOf(
  block: Block,
  project: Project,
  test: (text: string) => boolean,
): string | undefined {
  if (block.path) return block.path;
  const mentioned = block.mentioned.filter((path) => test(project.read(path) ?? ""));
  const [only, other] = mentioned.length > 0 ? mentioned : project.find(test);
  return other ? undefined : only;
}
