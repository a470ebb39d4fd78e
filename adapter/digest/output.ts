import { formatPlural, toPlainText } from "../base/format.ts";
import { estimateTokens } from "./tokens.ts";

const TROUBLE =
  /\b(error|fail(ed|ure|s)?|assert\w*|exception|expected|panic|not ok)\b|Error\b|[✗×✖]/i;
const LONGEST_LINE = 400;

/** The part of a command's output that fits `budgetTokens`: its end first, then the lines around each sign of trouble. */
export function relevantOutput(output: string, budgetTokens: number): string {
  const text = toPlainText(output).trim();
  if (estimateTokens(text) <= budgetTokens) return text;
  const lines = text
    .split("\n")
    .map((line) => (line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line));
  const fromEnd = lines.map((_, at) => lines.length - 1 - at);
  const nearTrouble = lines.flatMap((line, at) =>
    TROUBLE.test(line) ? [at, at + 1, at + 2, at + 3, at - 1] : [],
  );
  const kept = new Set<number>();
  let left = budgetTokens;
  for (const at of [...fromEnd.slice(0, 5), ...nearTrouble, ...fromEnd]) {
    if (kept.has(at) || lines[at] === undefined) continue;
    // Some of each line's cost pays for the markers of the gaps.
    left -= estimateTokens(lines[at]) + 3;
    if (left < 0 && kept.size > 0) break;
    kept.add(at);
  }
  const order = [...kept].sort((a, b) => a - b);
  const withGap = (at: number, index: number) => {
    const gap = at - (order[index - 1] ?? -1) - 1;
    return gap > 0 ? `[${formatPlural(gap, "line")} left out]\n${lines[at]}` : lines[at];
  };
  return order.map(withGap).join("\n");
}

/** A command's ending, as a model sees it in every harness. */
export function describeCommand(
  { output, exitCode, timedOut }: { output: string; exitCode: number | null; timedOut: boolean },
  budgetTokens: number,
): string {
  return `${relevantOutput(output, budgetTokens)}\n[${timedOut ? "Stopped: it ran too long" : `Exit code ${exitCode}`}]`.trim();
}
