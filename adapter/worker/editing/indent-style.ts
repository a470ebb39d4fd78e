import { countEach, depthOf, hasText, indentOf, TAB_WIDTH } from "./lines.ts";

/** How a file indents: with tabs or spaces, and by how many columns a level. */
export interface IndentStyle {
  usesTabs: boolean;
  step: number;
}

/** The style of most of the indented `lines`, or `undefined` when none is indented. */
export function findStyle(lines: string[]): IndentStyle | undefined {
  // A line that continues another is often aligned with spaces, whatever the file's style.
  const statements = lines.filter((line, at) => isCode(line) && !lines[at - 1]?.endsWith("\\"));
  const indented = statements.filter((line) => indentOf(line) !== "");
  if (indented.length === 0) return undefined;
  const tabbed = indented.filter((line) => line.startsWith("\t"));
  const usesTabs = tabbed.length * 2 >= indented.length;
  return { usesTabs, step: (usesTabs ? undefined : findStep(lines)) ?? TAB_WIDTH };
}

/** The usual step from one line's depth to the next, where that is 2, 3 or 4 columns. */
export function findStep(lines: string[]): number | undefined {
  const depths = lines.filter(isCode).map(depthOf);
  const steps = depths.map((depth, at) => Math.abs(depth - (depths[at - 1] ?? depth)));
  const counts = countEach(steps.filter((step) => step >= 2 && step <= 4));
  const [commonest] = [...counts].sort((a, b) => b[1] - a[1] || a[0] - b[0]);
  return commonest?.[0];
}

/** The indentation that is `depth` columns deep in a style. */
export function makeIndent(depth: number, { usesTabs }: IndentStyle): string {
  const columns = Math.max(0, Math.round(depth));
  if (!usesTabs) return " ".repeat(columns);
  return "\t".repeat(Math.floor(columns / TAB_WIDTH)) + " ".repeat(columns % TAB_WIDTH);
}

/** Turns leading spaces into tabs, at `step` spaces a tab. Left out, the lines tell the step. */
export function toTabs(lines: string[], step = guessTabStep(lines)): string[] {
  return lines.map((line) => {
    const spaces = /^ */.exec(line)?.[0].length ?? 0;
    if (spaces < 2 || !hasText(line)) return line;
    const tabs = Math.max(1, Math.floor(spaces / step));
    return "\t".repeat(tabs) + line.slice(Math.min(spaces, tabs * step));
  });
}

function guessTabStep(lines: string[]): number {
  const depths = lines.filter((line) => line.startsWith(" ") && isCode(line)).map(depthOf);
  const divisor = [4, 2, 3].find((step) => depths.every((depth) => depth % step === 0));
  return divisor ?? findStep(lines) ?? TAB_WIDTH;
}

/** The stars of a block comment stand one column in, whatever the file's style. */
function isCode(line: string): boolean {
  return hasText(line) && !line.trimStart().startsWith("*");
}
