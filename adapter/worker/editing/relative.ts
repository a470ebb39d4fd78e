import { closesBlock, depthOf, hasText, leavesBlock, opensBlock } from "./lines.ts";

const DEFINITION =
  /^(@|(async |export |pub )*(def|class|function|func|fn)\b|if __name__|[\w.-]+:$|\[[\w. -]+\]$)/;

/**
 * A model that quotes one line without its indentation may write the lines that replace it as if
 * that line stood at the margin, or as they are to be in the file. This counts the leading
 * `newLines` of the first kind. `depth` is the quoted line's, and `nextDepth` that of the one
 * after.
 */
export function countRelativeLines(newLines: string[], depth: number, nextDepth: number): number {
  const count = findTopLevel(newLines, nextDepth < depth);
  const [first = "", ...later] = newLines.slice(0, count).filter(hasText);
  const [second] = later;
  if (second === undefined) return 1;
  const reachesMargin = later.some((line) => depthOf(line) === 0);
  const isTooShallow = opensBlock(first) && !closesBlock(second) && depthOf(second) <= depth;
  return reachesMargin || isTooShallow ? count : 1;
}

/** The index at which the new lines plainly leave the block of the quoted line. */
function findTopLevel(newLines: string[], endsBlock: boolean): number {
  // A definition that is followed by another is its sibling, however deep both stand.
  const mayLeave = endsBlock && !DEFINITION.test(newLines[0] ?? "");
  let openBlocks = 0;
  let previous = "";
  for (const [at, line] of newLines.entries()) {
    if (!hasText(line)) continue;
    const isAtMargin = at > 0 && depthOf(line) === 0;
    if (isAtMargin && closesBlock(line) && openBlocks === 0) return at;
    if (isAtMargin && mayLeave && !hasText(newLines[at - 1] ?? "")) {
      const statement = newLines.slice(at).find((next) => !/^(#|\/\/)/.test(next)) ?? "";
      const isUnreachable = leavesBlock(previous) && depthOf(previous) === 0;
      if (isUnreachable || DEFINITION.test(statement)) return at;
    }
    if (closesBlock(line) && openBlocks > 0) openBlocks--;
    if (opensBlock(line)) openBlocks++;
    previous = line;
  }
  return newLines.length;
}
