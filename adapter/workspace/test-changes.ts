import { type Change, textOf } from "./file-version.ts";
import type { CheckTrace } from "./trace-check.ts";

const TEST_FILE =
  /(^|\/)(tests?|specs?|__tests__|__snapshots__|testdata)\/|(^|[/._-])(tests?|spec)\.\w+$|(^|\/)test[_-][^/]*$|[a-z]Tests?\.\w+$/;
const ASSERTION =
  /\b(assert\w*|expect|should|raises|throw|raise|exit|fail\w*|t\.(Error|Fatal)\w*)\b|\b(it|test|describe)[.(]|\b(def test|func Test)|#\[test\]|@Test/;
/** A line that turns tests off, singles some out, or leaves before they have run. */
const SKIP =
  /\b(it|test|describe|suite|context|t|this)(\.\w+)*\.(skip|skipIf|runIf|only|todo|fails|failing|Skip\w*)\b|\b(xit|xtest|xdescribe|fit|fdescribe)\(["'`]|\b(skip|only|todo)\s*:\s*(true|["'])|\b(pytest|mark|unittest)\.(skip\w*|xfail|exit|expectedFailure)|\b[sS]kipTest\b|#\[ignore|@(Disabled|Ignore|skip)|go:build|\b(process|sys|os)\.(_?exit|Exit)\(0?\)|^exit( 0)?$|^if \(?([fF]alse|0)\b|^(if .*)?return;?$/;
// Rust keeps unit tests at the end of the source file, or names the file that has them.
const RUST_TESTS = /(?<=#\[cfg\(test\)\])(\s*(mod \w+|use [^;]+);|[\s\S]*)/g;
const ONLY = /\b(it|test|describe)\.only\b/;
/** A JavaScript import. The group is the package's name, and is empty for a relative path. */
const IMPORT = /^(?:import|const|let|var|\}).*(?:from |require\()["'](?:\..*|(.*?))["']\)?;?$/;
/** A comment, a Python or Rust import, or a blank line. */
const IGNORED_LINE = /^(\/\/(?!go:)|#(?!\[)|from \S+ import |use \w+::|$)/;
const SKIPS_TESTS = "skips or narrows tests";

/** Says how a change weakens the tests, or alters a script that the check runs, if it does. */
export function judgeCode(
  { path, before, after }: Change,
  { commands, scripts }: CheckTrace,
): string | undefined {
  const isTestFile = TEST_FILE.test(path) && !path.endsWith(".md");
  const oldTests = isTestFile ? textOf(before) : rustTestsIn(textOf(before));
  const newTests = isTestFile ? textOf(after) : rustTestsIn(textOf(after));
  if (scripts.has(path)) {
    // A test file that the check names may still gain tests. Under a test runner they may go
    // anywhere. In a plain script they may only go at the end.
    const holdsTests = isTestFile && ASSERTION.test(oldTests || newTests);
    const isAppendedTo = newTests.startsWith(oldTests);
    const usesRunner = /\s--test\b/.test(commands);
    const mayGainTests = holdsTests && (isAppendedTo || usesRunner);
    if (!mayGainTests) return "is run by the check";
  }
  if (!before) return ONLY.test(newTests) ? SKIPS_TESTS : undefined;
  if (!after) return oldTests ? "held tests and is deleted" : undefined;
  const oldLines = codeLines(oldTests);
  const newLines = codeLines(newTests);
  if (countSkips(newLines) > countSkips(oldLines)) return SKIPS_TESTS;
  return keepsLines(oldLines, newLines) ? undefined : "removes or rewrites existing tests";
}

function rustTestsIn(source: string): string {
  return source.match(RUST_TESTS)?.join("\n") ?? "";
}

function countSkips(lines: string[]): number {
  return lines.filter((line) => SKIP.test(line)).length;
}

/** The lines that are not comments. Modules may move, so an import counts only as its package. */
function codeLines(text: string): string[] {
  const uncommented = text.replace(/^[ \t]*\/\*[\s\S]*?\*\//gm, "");
  // A test that is wrapped in a Python string no longer has lines of its own.
  const code = uncommented.replace(/("""|''')[\s\S]*?\1/g, (string) =>
    string.replaceAll("\n", " "),
  );
  return code
    .split("\n")
    .map((line) => line.trim().replace(IMPORT, "$1"))
    .filter((line) => !IGNORED_LINE.test(line));
}

/** Whether every old line is still there, in order. It may be spaced, quoted or wrapped anew. */
function keepsLines(oldLines: string[], newLines: string[]): boolean {
  const lines = newLines.map(withoutFormatting);
  let next: number | undefined = 0;
  for (const wanted of oldLines.map(withoutFormatting).filter(Boolean)) {
    next = findEndOf(wanted, lines, next);
    if (next === undefined) return false;
  }
  return true;
}

/** Finds consecutive lines that join up to `wanted`, and gives the index after the last of them. */
function findEndOf(wanted: string, lines: string[], from: number): number | undefined {
  for (let start = from; start < lines.length; start++) {
    let joined = "";
    for (let at = start; at < lines.length && wanted.startsWith(joined); at++) {
      joined += lines[at];
      if (joined === wanted) return at + 1;
    }
  }
  return undefined;
}

function withoutFormatting(line: string): string {
  return line.replace(/[\s;,]/g, "").replace(/['`]/g, '"');
}
