// Reads a patch for signs that the check was changed. These are rules of thumb, and `protect` is
// the guarantee.

import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { isInside } from "../base/root.ts";
import { type Change, readVersion, textOf } from "./file-version.ts";
import { judgeCode } from "./test-changes.ts";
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
/** The keys of `package.json` that configure a test runner. */
const MANIFEST_SETTINGS = ["jest", "mocha", "ava", "tap", "c8", "nyc"];
/** Project files in which only some sections are about tests. */
const SECTIONED_CONFIG = /(^|\/)(pyproject\.toml|setup\.cfg|Cargo\.toml)$/;
const TEST_SECTION = /^\[+(tool[.:])?(pytest|coverage|tox|test\])|^(auto)?tests?\s*=\s*false/m;
/** A word of a command that leads out of the workspace, or is unlikely to be a file's name. */
const NOT_A_WORKSPACE_PATH = /^\.\.|\0|[^/]{80}/;
const CONFIGURES = "configures the check";

/**
 * Gives short reasons why `verify`, run in `cwd`, is no longer the check that it was. Adding tests
 * or dependencies is not such a reason.
 */
export function findCheckChanges(
  workspace: string,
  changes: Change[],
  verify: string,
  cwd: string,
): string[] {
  const originals = new Map(changes.map(({ path, before }) => [path, before]));
  const readOriginal = (path: string) => {
    if (originals.has(path)) return textOf(originals.get(path));
    return NOT_A_WORKSPACE_PATH.test(path) ? "" : textOf(readVersion(workspace, path));
  };
  const trace = traceCheck(verify, cwd, [...originals.keys()], readOriginal);
  return changes.flatMap((change) => {
    const reason = judgeSettings(change, trace.commands, cwd) ?? judgeCode(change, trace);
    return reason ? `${change.path} ${reason}` : [];
  });
}

function judgeSettings(change: Change, commands: string, cwd: string): string | undefined {
  const { path, before, after } = change;
  if (RUNNER_CONFIG.test(path)) return CONFIGURES;
  const configuresTool = TOOL_CONFIG.some(([tool, file]) => tool.test(commands) && file.test(path));
  if (configuresTool) return CONFIGURES;
  if (SECTIONED_CONFIG.test(path)) {
    const isSame = isDeepStrictEqual(testSections(textOf(before)), testSections(textOf(after)));
    return isSame ? undefined : CONFIGURES;
  }
  if (posix.basename(path) !== "package.json") return undefined;
  // A new package brings its own tests, unless the check starts inside it.
  if (!before && !isInside(posix.dirname(path), cwd)) return undefined;
  return judgeManifest(change, commands);
}

function testSections(text: string): string[] {
  const sections = text.trim().split(/\s*^(?=\[)/m);
  return sections.filter((section) => TEST_SECTION.test(section));
}

function judgeManifest(change: Change, commands: string): string | undefined {
  const before = parseManifest(textOf(change.before));
  const after = parseManifest(textOf(change.after));
  const runsScript = scriptTest(commands);
  const names = [...Object.keys(before.scripts ?? {}), ...Object.keys(after.scripts ?? {})];
  const changedScript = names.find(
    (name) =>
      runsScript?.(name) && !isDeepStrictEqual(before.scripts?.[name], after.scripts?.[name]),
  );
  if (changedScript) return `changes the script "${changedScript}"`;
  const keepsSettings = MANIFEST_SETTINGS.every((key) =>
    isDeepStrictEqual(before[key], after[key]),
  );
  return keepsSettings ? undefined : CONFIGURES;
}
