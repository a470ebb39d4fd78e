import { posix } from "node:path";
import { parseObject } from "../base/json.ts";
import { parentsOf } from "../base/root.ts";
import { hasShellName, readCommands } from "./shell-words.ts";

/** All that a check was found to run. */
export interface CheckTrace {
  /** The text of every command, each after a line that names its folder. */
  commands: string;
  /** The paths of the files that the commands may run. */
  scripts: Set<string>;
}

/** A trace that is under way. */
interface Walk {
  commands: Set<string>;
  scripts: Set<string>;
  /** The folders whose `package.json` a command may reach. */
  packages: Set<string>;
  read: (path: string) => string;
}

const SCRIPT_RUNNER_CALL = /\b(p?npm|yarn|bun|turbo|nx|lerna|run-[sp]|node --run)\b[^\n;&|)]*/g;
const SHELL_SHEBANG = /^#!.*sh\b/;

/**
 * Follows a command through package scripts, recipes and shell scripts. Any package around the
 * `changed` paths may be one that the command reaches.
 */
export function traceCheck(
  verify: string,
  cwd: string,
  changed: string[],
  read: (path: string) => string,
): CheckTrace {
  const packages = new Set([".", ...[`${cwd}/`, ...changed].flatMap(parentsOf)]);
  const walk: Walk = { commands: new Set(), scripts: new Set(), packages, read };
  followCommand(walk, verify, cwd);
  return { commands: [...walk.commands].join("\n"), scripts: walk.scripts };
}

/** Gives a function that says whether `commands` run a package script, if they may run any. */
export function scriptTest(commands: string): ((name: string) => boolean) | undefined {
  const calls = commands.match(SCRIPT_RUNNER_CALL);
  if (!calls) return undefined;
  const words = calls
    .flatMap((call) => call.split(/[\s"']+/))
    .map((word) => (word === "t" ? "test" : word));
  return (name) => words.some((word) => namesScript(word, name));
}

/** A `package.json`. One that does not parse has no script that could run. */
export function parseManifest(text: string): {
  scripts?: Record<string, unknown>;
  [key: string]: unknown;
} {
  return parseObject(text) ?? {};
}

function followCommand(walk: Walk, command: string, cwd: string): void {
  const entry = `${cwd}\n${command}`;
  if (walk.commands.has(entry)) return;
  walk.commands.add(entry);
  // A `cd` may or may not still be in force, so a file is looked for in every folder so far.
  const foldersSoFar = new Set([cwd]);
  for (const { files, folders, inlineCommands } of readCommands(command)) {
    for (const folder of folders) foldersSoFar.add(posix.join(cwd, folder));
    for (const inline of inlineCommands) followCommand(walk, inline, cwd);
    for (const folder of foldersSoFar) {
      walk.packages.add(folder);
      for (const file of files) followFile(walk, file, folder);
    }
  }
  followPackageScripts(walk, command);
}

function followFile(walk: Walk, file: string, cwd: string): void {
  const path = posix.join(cwd, file);
  walk.scripts.add(path);
  const text = walk.read(path);
  if (hasShellName(path) || SHELL_SHEBANG.test(text)) followCommand(walk, text, cwd);
}

function followPackageScripts(walk: Walk, command: string): void {
  const runsScript = scriptTest(command);
  if (!runsScript) return;
  for (const folder of walk.packages) {
    const manifest = parseManifest(walk.read(posix.join(folder, "package.json")));
    for (const [name, body] of Object.entries(manifest.scripts ?? {})) {
      if (runsScript(name)) followCommand(walk, String(body), folder);
    }
  }
}

/** A word names a script with its `pre` and `post` hooks, or several scripts, as `test:*` does. */
function namesScript(word: string, name: string): boolean {
  if (word.endsWith("*")) return name.startsWith(word.replace(/\*+$/, ""));
  return [word, `pre${word}`, `post${word}`].includes(name);
}
