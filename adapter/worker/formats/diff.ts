import type { Edit } from "../editing/change.ts";
import { type Format, unclear } from "./format.ts";
import { proposeEdits } from "./search-replace.ts";

interface Hunk {
  path: string | undefined;
  lines: string[];
}

const START = /^(diff --git |@@ |--- [^\n]*\n\+\+\+ )/;
/** Git's own lines about a file, and its note of a missing last line break. */
const ABOUT_FILE = /^(diff --git |index [\da-f]+\.\.|(new|deleted) file mode |(old|new) mode |\\ )/;

/** A unified diff. Its hunks are found by their text, since models get the line numbers wrong. */
export const diff: Format = (block, project) => {
  const isDiff = /^(diff|patch|udiff)$/.test(block.language) || START.test(block.text);
  if (!isDiff || /\.(diff|patch)$/.test(block.path ?? "")) return undefined;
  const hunks = readHunks(block.text, block.path);
  // Whole files and test reports are fenced as diffs too.
  if (!hunks.some(({ lines }) => lines.some((line) => /^[+-]/.test(line)))) return undefined;
  if (hunks.some(({ path }) => path === "/dev/null")) {
    return unclear("A diff cannot delete a file. Send only the changes to files that stay.");
  }
  const edits = hunks.map(({ path, lines }) => ({ path, ...toEdit(lines) }));
  const proposal = proposeEdits(block, project, edits);
  const namesFile = hunks.some(({ path }) => path);
  return proposal.kind === "unclear" && !namesFile ? undefined : proposal;
};

function readHunks(text: string, firstPath: string | undefined): Hunk[] {
  const lines = text.split("\n").filter((line) => !ABOUT_FILE.test(line));
  let hunk: Hunk = { path: firstPath, lines: [] };
  const hunks = [hunk];
  for (let at = 0; at < lines.length; at++) {
    const [line = "", next = ""] = [lines[at], lines[at + 1]];
    const isHeader = line.startsWith("--- ") && next.startsWith("+++ ");
    if (!isHeader && !line.startsWith("@@")) {
      hunk.lines.push(line);
      continue;
    }
    const path = isHeader ? next.slice(4).split("\t")[0]?.trim().replace(/^b\//, "") : hunk.path;
    hunk = { path, lines: [] };
    hunks.push(hunk);
    if (isHeader) at++;
  }
  return hunks;
}

function toEdit(hunk: string[]): Edit {
  const lines = hunk.slice(0, hunk.findLastIndex((line) => line.trim()) + 1);
  const without = (sign: string) =>
    lines
      .filter((line) => !line.startsWith(sign))
      .map((line) => `${line.replace(/^[ +-]/, "")}\n`)
      .join("");
  return { oldText: without("+"), newText: without("-") };
}
