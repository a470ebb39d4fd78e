import { wordsOf } from "../editing/lines.ts";
import { codeLines } from "./code.ts";
import { type Statement, shortName } from "./outline.ts";

const DEMONSTRATION = /^(main$|test|example|demo)/i;

/** Leaves out what a model adds to show its fix at work: calls, tests and a `main` of its own. */
export function withoutExamples(
  given: Statement[],
  namesakeOf: (statement: Statement) => Statement | undefined,
): Statement[] {
  const isFix = (statement: Statement) => {
    const old = namesakeOf(statement);
    return old !== undefined && (statement.name !== "main" || keepsMostOf(old, statement));
  };
  const fixes = new Set(given.filter(isFix));
  if (fixes.size === 0) return given;
  const fixedNames = new Set([...fixes].map(({ name = "" }) => shortName(name)));
  const usedByFixes = new Set([...fixes].flatMap(wordsIn));
  const usesFix = (statement: Statement) => wordsIn(statement).some((word) => fixedNames.has(word));

  const lastFixAt = given.findLastIndex((statement) => fixes.has(statement));
  const isLoose = ({ name, lines }: Statement) => !name || lines.length === 1;
  const isCall = (statement: Statement) => isLoose(statement) && usesFix(statement);
  const endsOnCalls = given.slice(lastFixAt + 1).some(isCall);
  return given.filter((statement, at) => {
    const { name = "" } = statement;
    if (fixes.has(statement) || usedByFixes.has(name)) return true;
    if (name === "main" || (DEMONSTRATION.test(name) && usesFix(statement))) return false;
    return !(endsOnCalls && at > lastFixAt && isLoose(statement));
  });
}

function keepsMostOf(old: Statement, statement: Statement): boolean {
  const kept = new Set(codeLines(statement.lines.join("\n")));
  const body = codeLines(old.lines.slice(old.bodyAt).join("\n")).filter((line) => /\w/.test(line));
  return 2 * body.filter((line) => kept.has(line)).length >= body.length;
}

function wordsIn({ lines }: Statement): string[] {
  return wordsOf(lines.join("\n"));
}
