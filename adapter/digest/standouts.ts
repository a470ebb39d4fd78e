/** Some lines of a log. */
export interface Tally {
  count: number;
  /** The numbers of the first few. */
  lines: number[];
  last: number;
  label: string;
}

/** What one position of a group has held: its first few values, the rest together, and their sizes. */
export interface Slot {
  values: Map<number, Tally>;
  others: Tally;
  sizes: Map<number, Tally>;
}

/** Of a status or a code, every value. Of one spread evenly, the scarce. Of a measure or an id, only odd sizes. */
export function findStandouts({ values, others, sizes }: Slot, total: number): Tally[] {
  const tallies = [...values.values(), others].filter(({ count }) => count);
  if (tallies.length === 1) return [];
  const most = Math.max(...[...values.values()].map(({ count }) => count));
  const share = total / tallies.length;
  const oddSizes = findOddSizes(sizes, total);
  if (others.count * 10 > total && most * 2 < total) return oddSizes;
  if (tallies.length > 5 && most <= 2 * share)
    return [...tallies.filter(({ count }) => count * 4 < share), ...oddSizes];
  return others.count ? [...tallies, ...oddSizes] : tallies;
}

/** The sizes that lie apart from the run around the median. Downwards it has wider gaps, as a counter starts small. */
function findOddSizes(sizes: Slot["sizes"], total: number): Tally[] {
  const sorted = [...sizes].sort(([one], [other]) => one - other);
  let [low, high, seen] = [0, 0, 0];
  for (const [size, { count }] of sorted) {
    const isRare = count === 1 || count * 100 < total;
    if (seen * 2 < total) low = high = size;
    else if (size - high <= 4 && !isRare) high = size;
    seen += count;
  }
  for (const [size] of sorted.toReversed()) if (size < low && low - size <= 6) low = size;
  return sorted.flatMap(([size, tally]) => (size < low || size > high + 2 ? tally : []));
}

/** A tally of no lines yet. */
export function makeTally(label: string): Tally {
  return { count: 0, lines: [], last: 0, label };
}

/** Adds a line to a tally, which remembers the numbers of the first `kept`. */
export function count(tally: Tally, number: number, kept: number): void {
  if (++tally.count <= kept) tally.lines.push(number);
  tally.last = number;
}
