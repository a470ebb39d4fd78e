import { countEach, lastAtMost } from "./lines.ts";

/** Old lines `oldFrom` up to `oldTo` gave way to new lines `from` up to `to`. Ends are excluded. */
export interface Hunk {
  oldFrom: number;
  oldTo: number;
  from: number;
  to: number;
}

/** Each round splits the hunks further. The limit keeps the time near linear on any input. */
const MAX_ROUNDS = 8;

/** The stretches in which two lists of lines differ, in order. This is a patience diff. */
export function findHunks(before: string[], after: string[]): Hunk[] {
  let hunks = [{ oldFrom: 0, oldTo: before.length, from: 0, to: after.length }];
  for (let round = 0; round < MAX_ROUNDS; round++) {
    hunks = hunks.flatMap((hunk) => splitHunk(before, after, hunk));
  }
  return hunks;
}

/**
 * For each new line, the index of the old line that it keeps or replaces. An added line has none.
 */
export function findOrigins(before: string[], after: string[]): (number | undefined)[] {
  const origins: (number | undefined)[] = [];
  let shift = 0;
  for (const { oldFrom, oldTo, from, to } of findHunks(before, after)) {
    while (origins.length < from) origins.push(origins.length + shift);
    for (let old = oldFrom; origins.length < to; old++) origins.push(old < oldTo ? old : undefined);
    shift = oldTo - to;
  }
  while (origins.length < after.length) origins.push(origins.length + shift);
  return origins;
}

/** Drops the lines that agree at both ends, and cuts the rest at the lines that it shares. */
function splitHunk(before: string[], after: string[], hunk: Hunk): Hunk[] {
  let { oldFrom, oldTo, from, to } = hunk;
  while (oldFrom < oldTo && from < to && before[oldFrom] === after[from]) {
    oldFrom++;
    from++;
  }
  while (oldFrom < oldTo && from < to && before[oldTo - 1] === after[to - 1]) {
    oldTo--;
    to--;
  }
  const anchors = findAnchors(before.slice(oldFrom, oldTo), after.slice(from, to));
  const pieces: Hunk[] = [];
  let next = { oldFrom, from };
  for (const anchor of anchors) {
    pieces.push({ ...next, oldTo: oldFrom + anchor.old, to: from + anchor.at });
    next = { oldFrom: oldFrom + anchor.old + 1, from: from + anchor.at + 1 };
  }
  pieces.push({ ...next, oldTo, to });
  return pieces.filter((piece) => piece.oldFrom < piece.oldTo || piece.from < piece.to);
}

interface Anchor {
  old: number;
  at: number;
  previous: Anchor | undefined;
}

/** The longest series of shared lines that keep their order. Unique lines are the surest. */
function findAnchors(before: string[], after: string[]): Anchor[] {
  if (before.length === 0 || after.length === 0) return [];
  const oldCounts = countEach(before);
  const newCounts = countEach(after);
  const isUnique = (line: string) => oldCounts.get(line) === 1 && newCounts.get(line) === 1;
  const hasUnique = after.some(isUnique);
  const places = new Map<string, number[]>();
  for (const [old, line] of [...before.entries()].reverse()) {
    if (hasUnique && !isUnique(line)) continue;
    const indexes = places.get(line) ?? [];
    indexes.push(old);
    places.set(line, indexes);
  }
  // `tails[n]` ends the best series of n + 1 lines so far, and `ends[n]` is its old index.
  const tails: Anchor[] = [];
  const ends: number[] = [];
  for (const [at, line] of after.entries()) {
    const old = places.get(line)?.pop();
    if (old === undefined) continue;
    const length = lastAtMost(ends, old) + 1;
    tails[length] = { old, at, previous: tails[length - 1] };
    ends[length] = old;
  }
  const anchors: Anchor[] = [];
  for (let anchor = tails.at(-1); anchor; anchor = anchor.previous) anchors.push(anchor);
  return anchors.reverse();
}
