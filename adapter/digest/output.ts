import { formatPlural, toPlainText } from "../base/format.ts";
import { estimateTokens } from "./tokens.ts";

const TROUBLE =
  /\b(error|fail(ed|ure|s)?|assert\w*|exception|expected|panic|not ok)\b|Error\b|[✗×✖]/i;
const LONGEST_LINE = 400;
const CLOSING_LINES = 5;
/** Each kept line pays this much towards the markers of the gaps. */
const MARKER_TOKENS = 3;

/**
 * The part of a command's output that fits `budgetTokens`. Its end is kept first, and then the
 * lines around each sign of trouble.
 */
export function relevantOutput(output: string, budgetTokens: number): string {
  const text = toPlainText(output).trim();
  if (estimateTokens(text) <= budgetTokens) return text;
  const lines = text.split("\n").map(shortenLine);
  return joinWithGaps(lines, chooseLines(lines, budgetTokens));
}

/** A command's ending, as a model sees it in every harness. */
export function describeCommand(
  { output, exitCode, timedOut }: { output: string; exitCode: number | null; timedOut: boolean },
  budgetTokens: number,
): string {
  const ending = timedOut ? "Stopped: it ran too long" : `Exit code ${exitCode}`;
  return `${relevantOutput(output, budgetTokens)}\n[${ending}]`.trim();
}

function shortenLine(line: string): string {
  return line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line;
}

/** The indexes of the lines to keep, in order. One line is kept even if it is over the budget. */
function chooseLines(lines: string[], budgetTokens: number): number[] {
  const fromEnd = [...lines.keys()].reverse();
  const nearTrouble = lines.flatMap((line, at) =>
    TROUBLE.test(line) ? [at, at + 1, at + 2, at + 3, at - 1] : [],
  );
  const byImportance = [...fromEnd.slice(0, CLOSING_LINES), ...nearTrouble, ...fromEnd];
  const kept = new Set<number>();
  let leftTokens = budgetTokens;
  for (const at of byImportance) {
    const line = lines[at];
    if (line === undefined || kept.has(at)) continue;
    leftTokens -= estimateTokens(line) + MARKER_TOKENS;
    if (leftTokens < 0 && kept.size > 0) break;
    kept.add(at);
  }
  return [...kept].sort((a, b) => a - b);
}

function joinWithGaps(lines: string[], kept: number[]): string {
  const parts = kept.map((at, index) => {
    const previous = kept[index - 1] ?? -1;
    const gap = at - previous - 1;
    return gap > 0 ? `[${formatPlural(gap, "line")} left out]\n${lines[at]}` : lines[at];
  });
  return parts.join("\n");
}
