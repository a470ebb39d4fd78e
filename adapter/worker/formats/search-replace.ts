import type { Edit } from "../editing/change.ts";
import { stripEveryNumber } from "../editing/line-numbers.ts";
import { type Block, REPLACE, SEARCH } from "./blocks.ts";
import { filledLines, holdsLines } from "./code.ts";
import {
  type Format,
  MOST_EDITS,
  type Project,
  type Proposal,
  propose,
  TOO_MANY_EDITS,
  targetOf,
  unclear,
} from "./format.ts";
import { labelIn } from "./labels.ts";

/** A replacement of whole lines, and the file that the reply names for it. */
export interface LabelledEdit extends Edit {
  path: string | undefined;
}

const DIVIDER = /^={5,9}[ \t]*$/;

/** What the model is told of this format. */
export const SEARCH_REPLACE_EXAMPLE = `path/to/file
<<<<<<< SEARCH
old lines
=======
new lines
>>>>>>> REPLACE`;

/** Lines to find, and the lines to put in their place, between conflict markers. */
export const searchReplace: Format = (block, project) => {
  const lines = block.text.split("\n");
  if (!lines.some((line) => SEARCH.test(line) || REPLACE.test(line))) return undefined;
  const edits = readReplacements(lines, block.path);
  if (!edits) return unclear(`Those markers do not pair up. Send:\n${SEARCH_REPLACE_EXAMPLE}`);
  return proposeEdits(block, project, edits);
};

/** Finds the files that some replacements are for, and leaves out those already made. */
export function proposeEdits(block: Block, project: Project, given: LabelledEdit[]): Proposal {
  if (given.length > MOST_EDITS) return TOO_MANY_EDITS;
  const byPath = new Map<string, Edit[]>();
  for (const { path: label, ...edit } of given) {
    if (edit.oldText === edit.newText) continue;
    const isAbout = (text: string) =>
      holds(text, edit.oldText) || (holds(text, edit.newText) && project.hasActed());
    const path = targetOf({ ...block, path: label }, project, isAbout);
    if (!path) return unclear("Put the file's path on the line before that.");
    const text = project.read(path) ?? "";
    if (isMade(edit, text) && project.hasActed()) continue;
    byPath.set(path, [...(byPath.get(path) ?? []), fitToFile(edit, text)]);
  }
  if (byPath.size === 0 && !project.hasActed()) {
    return unclear("That changes nothing. Send new lines that differ from the old ones.");
  }
  return propose(...[...byPath].map(([path, edits]) => ({ path, edits })));
}

/** Nothing, if a marker is missing or out of its turn. A label holds until the next one. */
function readReplacements(lines: string[], firstPath: string | undefined) {
  const edits: LabelledEdit[] = [];
  let edit: LabelledEdit = { path: firstPath, oldText: "", newText: "" };
  let side: "oldText" | "newText" | undefined;
  for (const line of lines) {
    if (SEARCH.test(line)) {
      if (side) return undefined;
      side = "oldText";
    } else if (DIVIDER.test(line) && side) {
      if (side === "newText") return undefined;
      side = "newText";
    } else if (REPLACE.test(line)) {
      if (side !== "newText") return undefined;
      edits.push(edit);
      edit = { path: edit.path, oldText: "", newText: "" };
      side = undefined;
    } else if (side) edit[side] += `${line}\n`;
    else edit.path = labelIn(line) ?? edit.path;
  }
  return side ? undefined : edits;
}

function holds(file: string, part: string): boolean {
  const lines = filledLines(stripEveryNumber(part));
  const [first] = lines;
  return first !== undefined && file.includes(first) && holdsLines(filledLines(file), lines);
}

/** A model sends all its edits again after one of them was sent back. */
function isMade({ oldText, newText }: Edit, file: string): boolean {
  const onlyAdds = holds(newText, oldText) && newText.trim().length > oldText.trim().length;
  return holds(file, newText) && (onlyAdds || !holds(file, oldText));
}

/** A last line may have no line break, and a whole line wins over the end of a longer one. */
function fitToFile({ oldText, newText }: Edit, file: string): Edit {
  if (oldText.length > 1 && file.endsWith(oldText.slice(0, -1))) {
    return { oldText: oldText.slice(0, -1), newText: newText.replace(/\n$/, "") };
  }
  const isAmbiguous = oldText !== "" && file.indexOf(oldText) !== file.lastIndexOf(oldText);
  const isOneWholeLine =
    `\n${file}`.split(`\n${oldText}`).length === 2 && !file.startsWith(oldText);
  if (isAmbiguous && isOneWholeLine) return { oldText: `\n${oldText}`, newText: `\n${newText}` };
  return { oldText, newText };
}
