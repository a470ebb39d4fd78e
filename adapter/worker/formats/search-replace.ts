import type { Edit } from "../editing/change.ts";
import type { Block } from "./blocks.ts";
import { type Format, type Project, type Proposal, propose, targetOf } from "./format.ts";

const MARKER = /^(?:<{5,9} ?SEARCH\b.*|={5,9}[ \t]*|>{5,9} ?REPLACE\b.*)\n/m;

/** What the model is told of this format. */
export const SEARCH_REPLACE_EXAMPLE = `path/to/file
<<<<<<< SEARCH
old lines
=======
new lines
>>>>>>> REPLACE`;

/** Lines to find, and the lines to put in their place, between conflict markers. */
export const searchReplace: Format = (block, project) => {
  if (!/^<{5,9} ?SEARCH\b/m.test(block.text)) return undefined;
  // Each replacement has three markers, which part the text before it, the old and the new.
  const pieces = block.text.split(MARKER);
  if (pieces.length % 3 !== 1) {
    const objection = `Those markers do not pair up. Send:\n${SEARCH_REPLACE_EXAMPLE}`;
    return { kind: "unclear", objection };
  }
  const edits: Edit[] = [];
  for (let at = 1; at < pieces.length; at += 3) {
    edits.push({ oldText: pieces[at] ?? "", newText: pieces[at + 1] ?? "" });
  }
  return proposeEdits(block, project, edits);
};

/** Finds the file that some whole-line replacements are for, and leaves out those already made. */
export function proposeEdits(block: Block, project: Project, given: Edit[]): Proposal {
  const holdsLine = (text: string, lines: string) => {
    const first = lines.trim().split("\n")[0] ?? "";
    return first !== "" && text.includes(first);
  };
  const isAbout = (text: string) =>
    given.some((edit) => holdsLine(text, edit.oldText) || holdsLine(text, edit.newText));
  const path = targetOf(block, project, isAbout);
  if (!path) return { kind: "unclear", objection: "Put the file's path on the line before that." };
  const text = project.read(path) ?? "";
  const isMade = ({ oldText, newText }: Edit) =>
    oldText === newText ||
    (!text.includes(oldText.trim()) && text.includes(newText.trim() || "\0"));
  // A file's last line may have no line break.
  const fit = (edit: Edit): Edit =>
    edit.oldText && text.endsWith(edit.oldText.slice(0, -1))
      ? { oldText: edit.oldText.slice(0, -1), newText: edit.newText.replace(/\n$/, "") }
      : edit;
  const edits = given.filter((edit) => !isMade(edit)).map(fit);
  return edits.length > 0 ? propose({ path, edits }) : propose();
}
