import { badEdit, quote } from "./bad-edit.ts";
import { unescapeAll, unescapeBreaks } from "./escapes.ts";
import { stripEveryNumber, stripListing } from "./line-numbers.ts";
import { findMatches, type Match } from "./match.ts";
import { findNearestLines } from "./nearest.ts";

/** Where an edit applies, and its texts after the repair that made it match. */
export interface Located {
  matches: Match[];
  oldText: string;
  newText: string;
  /** Whether the model sent line numbers, which are now off both texts. */
  wasNumbered: boolean;
}

/** Finds `oldText` as it came, or else repaired. A repair that it needs, `newText` gets too. */
export function locate(text: string, sentOld: string, sentNew: string): Located {
  const tried = new Set<string>();
  for (const restore of [(sent: string) => sent, unescapeBreaks, unescapeAll]) {
    const restoredOld = sentOld.includes("\n") ? sentOld : restore(sentOld);
    const restoredNew = sentNew.includes("\n") ? sentNew : restore(sentNew);
    const forms = [restoredOld, stripListing(restoredOld, text), stripEveryNumber(restoredOld)];
    for (const oldText of forms) {
      if (tried.has(oldText)) continue;
      tried.add(oldText);
      const isBlanked = oldText !== sentOld && oldText.trim() === "";
      const matches = isBlanked ? [] : findMatches(text, oldText);
      if (matches.length === 0) continue;
      const wasNumbered = oldText !== restoredOld;
      const newText = wasNumbered ? stripListing(restoredNew, oldText) : restoredNew;
      return { matches, oldText, newText, wasNumbered };
    }
  }
  const cause = `Could not find ${quote(sentOld)}.`;
  const nearest = findNearestLines(text, stripEveryNumber(sentOld));
  if (!nearest) throw badEdit(cause, "Read the file, and copy oldText exactly.");
  throw badEdit(cause, `Copy oldText exactly. The nearest lines of the file are:\n${nearest}`);
}
