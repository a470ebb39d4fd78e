import type { Edit } from "../editing/change.ts";
import type { FileChange } from "../tools/editor.ts";
import { type Format, propose } from "./format.ts";
import { proposeEdits } from "./search-replace.ts";

const HEADER = /^--- .*\n\+\+\+ (?:b\/)?([^\t\n]+).*\n/m;

/** A unified diff. Its hunks are found by their text, since models get the line numbers wrong. */
export const diff: Format = (block, project) => {
  const isDiff = /^(diff|patch|udiff)$/.test(block.language) || block.text.search(HEADER) === 0;
  if (!isDiff || /\.(diff|patch)$/.test(block.path ?? "")) return undefined;
  // The pieces alternate: the text before any header, then each path and its hunks.
  const [beforeHeaders = "", ...rest] = block.text
    .replace(/^(diff --git|index) .*\n/gm, "")
    .split(HEADER);
  const pieces = rest.length > 0 ? rest : [block.path, beforeHeaders];
  const changes: FileChange[] = [];
  for (let at = 0; at < pieces.length; at += 2) {
    const hunks = (pieces[at + 1] ?? "").split(/^@@.*\n/m).filter((hunk) => hunk.trim());
    const proposal = proposeEdits({ ...block, path: pieces[at] }, project, hunks.map(toEdit));
    if (proposal.kind === "unclear") return proposal;
    changes.push(...proposal.changes);
  }
  return propose(...changes);
};

function toEdit(hunk: string): Edit {
  const lines = hunk
    .trimEnd()
    .split("\n")
    .filter((line) => !line.startsWith("\\"));
  const without = (sign: string) =>
    lines
      .filter((line) => !line.startsWith(sign))
      .map((line) => `${line.replace(/^[ +-]/, "")}\n`)
      .join("");
  return { oldText: without("+"), newText: without("-") };
}
