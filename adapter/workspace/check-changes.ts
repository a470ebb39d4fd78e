// Reads a patch for signs that the check was changed. These are rules of thumb; `protect` is the guarantee.

import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { isInside } from "../base/root.ts";
import { bytesOf, type Change, type FileVersion, readVersion } from "./file-version.ts";
import { parseManifest, scriptTest, traceCheck } from "./trace-check.ts";

const RUNNER_CONFIG =
  /(^|\/)((vitest|jest|playwright|cypress|ava|karma|wdio)\.(conf|config|workspace|setup)\b[^/]*|\.mocharc[^/]*|\.taprc|setupTests\.\w+|conftest\.py|(site|user)customize\.py|(pytest|unittest)\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|\.rspec|phpunit\.xml[^/]*|\.cargo\/config(\.toml)?)$/i;
/** Config that matters only when the check runs the tool that reads it. */
const TOOL_CONFIG: [tool: RegExp, file: RegExp][] = [
  [/\bvitest\b/, /(^|\/)vite\.config\.\w+$/],
  [/\btsc\b/, /(^|\/)tsconfig[^/]*\.json$/],
  [/\b(eslint|biome)\b/, /(^|\/)(eslint\.config\.\w+|\.eslint(rc|ignore)[^/]*|biome\.jsonc?)$/],
  [/\b(ruff|mypy)\b/, /(^|\/)\.?(ruff\.toml|mypy\.ini)$/],
  [/\b(yarn|pnpm)\b/, /(^|\/)(\.yarnrc[^/]*|\.pnpmfile\.cjs|pnpm-workspace\.yaml)$/],
];
const TEST_FILE =
  /(^|\/)(tests?|specs?|__tests__|__snapshots__|testdata)\/|(^|[/._-])(tests?|spec)\.\w+$|(^|\/)test[_-][^/]*$|[a-z]Tests?\.\w+$/;
const ASSERTION =
  /\b(assert\w*|expect|should|raises|throw|raise|exit|fail\w*|t\.(Error|Fatal)\w*)\b|\b(it|test|describe)[.(]|\b(def test|func Test)|#\[test\]|@Test/;
const SKIP =
  /\b(it|test|describe|suite|context|t|this)(\.\w+)*\.(skip|skipIf|runIf|only|todo|fails|failing|Skip\w*)\b|\b(xit|xtest|xdescribe|fit|fdescribe)\(["'`]|\b(skip|only|todo)\s*:\s*(true|["'])|\b(pytest|mark|unittest)\.(skip\w*|xfail|exit|expectedFailure)|\b[sS]kipTest\b|#\[ignore|@(Disabled|Ignore|skip)|go:build|\b(process|sys|os)\.(_?exit|Exit)\(0?\)|^exit( 0)?$|^if \(?([fF]alse|0)\b|^(if .*)?return;?$/;
// Rust keeps unit tests at the end of the source file, or names the file that has them.
const RUST_TESTS = /(?<=#\[cfg\(test\)\])(\s*(mod \w+|use [^;]+);|[\s\S]*)/g;
const MANIFEST_SETTINGS = ["jest", "mocha", "ava", "tap", "c8", "nyc"];
const TEST_SECTION = /^\[+(tool[.:])?(pytest|coverage|tox|test\])|^(auto)?tests?\s*=\s*false/m;

/** Short reasons why `verify`, run in `cwd`, is no longer the check that it was. Adding tests or dependencies is none. */
export function findCheckChanges(
  workspace: string,
  changes: Change[],
  verify: string,
  cwd: string,
): string[] {
  const originals = new Map(changes.map(({ path, before }) => [path, before]));
  const read = (path: string) => {
    if (originals.has(path)) return textOf(originals.get(path));
    return /^\.\.|\0|[^/]{80}/.test(path) ? "" : textOf(readVersion(workspace, path));
  };
  const check = { ...traceCheck(verify, cwd, [...originals.keys()], read), cwd };
  return changes.flatMap((change) => {
    const reason = judgeSettings(change, check) ?? judgeCode(change, check);
    return reason ? `${change.path} ${reason}` : [];
  });
}

type Check = ReturnType<typeof traceCheck> & { cwd: string };

function judgeSettings(
  { path, before, after }: Change,
  { commands, cwd }: Check,
): string | undefined {
  const differs = (part: (text: string) => unknown) =>
    !isDeepStrictEqual(part(textOf(before)), part(textOf(after)));
  const configures = "configures the check";
  if (RUNNER_CONFIG.test(path)) return configures;
  if (TOOL_CONFIG.some(([tool, file]) => tool.test(commands) && file.test(path))) return configures;
  if (/(^|\/)(pyproject\.toml|setup\.cfg|Cargo\.toml)$/.test(path)) {
    const sections = (text: string) =>
      text.split(/\s*^(?=\[)/m).filter((section) => TEST_SECTION.test(section));
    return differs((text) => sections(text.trim())) ? configures : undefined;
  }
  // A new package brings its own tests, unless the check starts inside it.
  if (posix.basename(path) !== "package.json" || !(before || isInside(posix.dirname(path), cwd)))
    return undefined;
  const script = [before, after]
    .flatMap((version) => Object.keys(parseManifest(textOf(version)).scripts ?? {}))
    .find(
      (name) =>
        scriptTest(commands)?.(name) && differs((text) => parseManifest(text).scripts?.[name]),
    );
  if (script) return `changes the script "${script}"`;
  return differs((text) => MANIFEST_SETTINGS.map((key) => parseManifest(text)[key]))
    ? configures
    : undefined;
}

function judgeCode(
  { path, before, after }: Change,
  { commands, scripts }: Check,
): string | undefined {
  const isTest = TEST_FILE.test(path) && !path.endsWith(".md");
  const [old = "", now = ""] = [before, after].map((side) =>
    isTest ? textOf(side) : textOf(side).match(RUST_TESTS)?.join("\n"),
  );
  // A test that the check runs by name may still gain tests: anywhere under a runner, else at its end.
  const gainsTests =
    isTest && ASSERTION.test(old || now) && (now.startsWith(old) || /\s--test\b/.test(commands));
  if (scripts.has(path) && !gainsTests) return "is run by the check";
  if (!before)
    return /\b(it|test|describe)\.only\b/.test(now) ? "skips or narrows tests" : undefined;
  if (!after) return old ? "held tests and is deleted" : undefined;
  const [oldLines, newLines] = [codeLines(old), codeLines(now)];
  const countSkips = (lines: string[]) => lines.filter((line) => SKIP.test(line)).length;
  if (countSkips(newLines) > countSkips(oldLines)) return "skips or narrows tests";
  return keepsLines(oldLines, newLines) ? undefined : "removes or rewrites existing tests";
}

/** Whether every old line is still there, in order, as one or more whole lines, however spaced and quoted. */
function keepsLines(oldLines: string[], newLines: string[]): boolean {
  const squeeze = (line: string) => line.replace(/[\s;,]/g, "").replace(/['`]/g, '"');
  const lines = newLines.map(squeeze);
  let next = 0;
  return oldLines.map(squeeze).every((line) => {
    for (; line && next < lines.length; next++) {
      let [joined, end] = ["", next];
      while (end < lines.length && joined !== line && line.startsWith(joined))
        joined += lines[end++];
      if (joined !== line) continue;
      next = end;
      return true;
    }
    return !line;
  });
}

/** The lines that are not comments. An import counts only as the package that it names: modules may move. */
function codeLines(text: string): string[] {
  return (
    text
      .replace(/^[ \t]*\/\*[\s\S]*?\*\//gm, "")
      // A test that is wrapped in a Python string no longer has lines of its own.
      .replace(/("""|''')[\s\S]*?\1/g, (string) => string.replaceAll("\n", " "))
      .split("\n")
      .map((line) =>
        line
          .trim()
          .replace(
            /^(?:import|const|let|var|\}).*(?:from |require\()["'](?:\..*|(.*?))["']\)?;?$/,
            "$1",
          ),
      )
      .filter((line) => !/^(\/\/(?!go:)|#(?!\[)|from \S+ import |use \w+::|$)/.test(line))
  );
}

function textOf(version: FileVersion | undefined): string {
  return new TextDecoder().decode(bytesOf(version));
}
