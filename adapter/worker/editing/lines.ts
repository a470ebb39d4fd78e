// Small facts about lines of text, which hold in most languages.

/** The columns that a tab counts for when indentation is compared. */
export const TAB_WIDTH = 4;

/** Whether a line holds anything but white space. */
export function hasText(line: string): boolean {
  return line.trim() !== "";
}

/** The spaces and tabs that a line starts with. */
export function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? "";
}

/** How many columns deep a line is indented. */
export function depthOf(line: string): number {
  return indentOf(line).replaceAll("\t", " ".repeat(TAB_WIDTH)).length;
}

/** Whether the line after this one is normally indented deeper. */
export function opensBlock(line: string): boolean {
  return /([:{([]|=>|\b(do|then|else))$/.test(line.trimEnd());
}

/** Whether a line ends a block, and so stands as deep as the line that opened it. */
export function closesBlock(line: string): boolean {
  return /^([)\]}]|(end|fi|done)\b;?$)/.test(line.trim());
}

/** Whether nothing after this statement in its block would run. */
export function leavesBlock(line: string): boolean {
  return /^(return|raise|break|continue|pass)\b/.test(line.trimStart());
}

/** The names and numbers in a text. */
export function wordsOf(text: string): string[] {
  return text.match(/[\p{L}\p{N}_]+/gu) ?? [];
}

/** How often each item occurs. */
export function countEach<Item>(items: Item[]): Map<Item, number> {
  const counts = new Map<Item, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

/** The items that `others` lacks. An item that `others` holds once excuses one occurrence. */
export function subtract(items: string[], others: string[]): string[] {
  const spare = countEach(others);
  return items.filter((item) => {
    const count = spare.get(item) ?? 0;
    spare.set(item, count - 1);
    return count <= 0;
  });
}

/** The offset at which each line of a text starts. */
export function lineStartsOf(text: string): number[] {
  const starts = [0];
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) starts.push(at + 1);
  return starts;
}

/** The index of the last of the ascending `values` that is at most `limit`, or -1. */
export function lastAtMost(values: number[], limit: number): number {
  let low = 0;
  let high = values.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((values[middle] ?? Infinity) <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
