/** A count of the lines of a log that have something in common, which `label` names. */
export interface Tally {
  count: number;
  /** The numbers of the first few lines. */
  lines: number[];
  last: number;
  label: string;
}

/** The values that a group's lines have held at one position. */
export interface Slot {
  /** The lines that held each of the first few distinct values. */
  values: Map<number, Tally>;
  /** The lines that held any further value. */
  others: Tally;
  /** The lines that held a value of each size. A size rises by four when a value doubles. */
  sizes: Map<number, Tally>;
}

/** The values of a slot that deserve to be shown, in a group of `total` lines. */
export function findStandouts({ values, others, sizes }: Slot, total: number): Tally[] {
  const tallies = [...values.values(), others].filter(({ count }) => count > 0);
  if (tallies.length === 1) return [];
  const topCount = Math.max(...[...values.values()].map(({ count }) => count));
  const averageCount = total / tallies.length;
  const oddSizes = findOddSizes(sizes, total);

  // A measure or an id is different on most lines, so only an unusual size says anything.
  const keepsChanging = others.count * 10 > total && topCount * 2 < total;
  if (keepsChanging) return oddSizes;

  // Where many values are about equally common, as workers' numbers are, only a scarce one matters.
  const isSpreadEvenly = tallies.length > 5 && topCount <= 2 * averageCount;
  if (isSpreadEvenly) {
    const scarce = tallies.filter(({ count }) => count * 4 < averageCount);
    return [...scarce, ...oddSizes];
  }

  // What remains is like a status code, and each of its values is worth showing.
  return others.count > 0 ? [...tallies, ...oddSizes] : tallies;
}

/**
 * The sizes outside the usual range. That range starts at the median, and grows over each size that
 * lies close to it. It crosses wider gaps downwards, because a counter starts small.
 */
function findOddSizes(sizes: Slot["sizes"], total: number): Tally[] {
  const ascending = [...sizes].sort(([one], [other]) => one - other);
  let low = 0;
  let high = 0;
  let linesBelow = 0;
  for (const [size, { count }] of ascending) {
    const isRare = count === 1 || count * 100 < total;
    const isUpToMedian = linesBelow * 2 < total;
    if (isUpToMedian) {
      low = size;
      high = size;
    } else if (size - high <= 4 && !isRare) {
      high = size;
    }
    linesBelow += count;
  }
  for (const [size] of ascending.toReversed()) {
    if (size < low && low - size <= 6) low = size;
  }
  const odd = ascending.filter(([size]) => size < low || size > high + 2);
  return odd.map(([, tally]) => tally);
}

/** A tally of no lines yet. */
export function makeTally(label: string): Tally {
  return { count: 0, lines: [], last: 0, label };
}

/** Adds a line to a tally, which remembers the numbers of the first `kept`. */
export function countLine(tally: Tally, number: number, kept: number): void {
  tally.count += 1;
  if (tally.count <= kept) tally.lines.push(number);
  tally.last = number;
}
