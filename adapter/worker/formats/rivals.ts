import type { Edit } from "../editing/change.ts";
import type { FileChange } from "../tools/editor.ts";
import { codeLines, holdsLines, withoutRemarks } from "./code.ts";
import {
  MOST_EDITS,
  type Project,
  type Proposal,
  propose,
  TOO_MANY_EDITS,
  unclear,
} from "./format.ts";

/** One replacement of a change. That of a whole file has the file as its `oldText`. */
interface Version extends Edit {
  change: FileChange;
  oldCode: string[];
  newCode: string[];
}

/**
 * Settles the changes of a reply that are about the same lines. A model may quote the bug with a
 * comment on it, or give one fix twice in different forms. Two different fixes are sent back.
 */
export function settleRivals(changes: FileChange[], project: Project): Proposal {
  const versions = changes.flatMap((change) => versionsOf(change, project));
  if (versions.length > MOST_EDITS) return TOO_MANY_EDITS;
  const kept = new Set(versions);
  for (const version of versions) {
    const rivals = [...kept].filter((other) => areRivals(version, other));
    if (rivals.some((other) => onlyRemarks(version) || covers(other, version)))
      kept.delete(version);
  }
  const disputed = [...kept].find((one) => [...kept].some((other) => areRivals(one, other)));
  if (disputed) {
    const problem = `You gave more than one version for ${disputed.change.path}, so none was used.`;
    return unclear(`${problem} Send only the final one.`);
  }
  const settled = changes.flatMap((change): FileChange[] => {
    const own = [...kept].filter((version) => version.change === change);
    if (own.length === 0) return [];
    const edits = own.map(({ oldText, newText }) => ({ oldText, newText }));
    return ["edits" in change ? { ...change, edits } : change];
  });
  return propose(...settled);
}

function versionsOf(change: FileChange, project: Project): Version[] {
  const edits =
    "edits" in change
      ? change.edits
      : [{ oldText: project.read(change.path) ?? "", newText: change.content }];
  return edits.map((edit) => {
    return { ...edit, change, oldCode: codeLines(edit.oldText), newCode: codeLines(edit.newText) };
  });
}

function areRivals(one: Version, other: Version): boolean {
  if (one === other || one.change.path !== other.change.path) return false;
  if ("content" in one.change || "content" in other.change) return true;
  if (one.oldCode.length === 0 || other.oldCode.length === 0) return one.oldText === other.oldText;
  return holdsLines(one.oldCode, other.oldCode) || holdsLines(other.oldCode, one.oldCode);
}

function onlyRemarks({ oldText, newText }: Version): boolean {
  return withoutRemarks(oldText) === withoutRemarks(newText);
}

/** Whether the first version already does all that the second does. */
function covers(wide: Version, narrow: Version): boolean {
  if (onlyRemarks(wide) || wide.oldCode.length < narrow.oldCode.length) return false;
  const frame = (lines: string[]) => `\n${lines.map((line) => `${line}\n`).join("")}`;
  const madeNarrowly = frame(wide.oldCode).replace(frame(narrow.oldCode), () =>
    frame(narrow.newCode),
  );
  if (madeNarrowly === frame(wide.newCode)) return true;
  const isInside = wide.oldCode.length > narrow.oldCode.length && narrow.newCode.length > 0;
  const isDone =
    holdsLines(wide.newCode, narrow.newCode) && !holdsLines(wide.oldCode, narrow.newCode);
  return isInside && isDone;
}
