import { posix } from "node:path";
import { parseObject } from "../base/json.ts";
import { parentsOf } from "../base/root.ts";

const RECIPES = /(^|\/)((GNU)?makefile|justfile|[^/]+\.mk)$/i;
const INTERPRETER =
  /(^|\/)(node|tsx|ts-node|deno|bun|(ba|z|da)?sh|source|\.|python[\d.]*|ruby|perl|php|pwsh)$/;
/** What may stand before the program of a shell command. */
const PREAMBLE = /^([\s@!-]+|(\w+=\S*|env|exec|time|timeout \S+|npx|if|then|else|do)\s)+/;

/**
 * Follows a command through package scripts, recipes and shell scripts, to give all their text and the files that they
 * run. Any package around the `changed` paths may be one that the command reaches.
 */
export function traceCheck(
  verify: string,
  cwd: string,
  changed: string[],
  read: (path: string) => string,
) {
  const scripts = new Set<string>();
  const commands = new Set<string>();
  const packages = new Set([".", ...[`${cwd}/`, ...changed].flatMap(parentsOf)]);
  const follow = (command: string, start: string): void => {
    if (commands.has(`${start}\n${command}`)) return;
    commands.add(`${start}\n${command}`);
    const folders = new Set([start]);
    for (const line of command.replaceAll("\\\n", " ").split(/[\n;&|]+|(?<!\$)\(/)) {
      const words = (line.replace(PREAMBLE, "").match(/("[^"]*"|'[^']*'|[^\s=])+/g) ?? []).map(
        (word) => word.replace(/["']|\)$/g, ""),
      );
      const run = words.filter((word, index) => isRun(word, words.slice(0, index)));
      for (const [index, word] of words.entries()) {
        const flag = words[index - 1] ?? "";
        if (/^(cd|-C|--prefix|--cwd|--dir|-w|--workspace)$/.test(flag))
          folders.add(posix.join(start, word));
        if (/^(make|just|\$\(MAKE)$/.test(word))
          run.push("GNUmakefile", "makefile", "Makefile", "justfile");
        if (flag === "-m") run.push(`${word.replaceAll(".", "/")}.py`);
        if (flag === "-c") follow(word, start);
      }
      for (const folder of folders) {
        packages.add(folder);
        for (const path of run.map((word) => posix.join(folder, word.replace(/^\$[^/]*\//, "")))) {
          scripts.add(path);
          if (RECIPES.test(path) || /\.(ba)?sh$/.test(path) || /^#!.*sh\b/.test(read(path)))
            follow(read(path), folder);
        }
      }
    }
    const runs = scriptTest(command);
    for (const folder of runs ? packages : []) {
      const manifest = parseManifest(read(posix.join(folder, "package.json")));
      for (const [name, body] of Object.entries(manifest.scripts ?? {}))
        if (runs?.(name)) follow(String(body), folder);
    }
  };
  follow(verify, cwd);
  return { commands: [...commands].join("\n"), scripts };
}

/** A test for the package scripts that some commands run; `undefined` when they run none. */
export function scriptTest(commands: string): ((name: string) => boolean) | undefined {
  const lines = commands.match(
    /\b(p?npm|yarn|bun|turbo|nx|lerna|run-[sp]|node --run)\b[^\n;&|)]*/g,
  );
  const words = lines
    ?.flatMap((line) => line.split(/[\s"']+/))
    .map((word) => (word === "t" ? "test" : word));
  const names = (word: string, name: string) =>
    word.endsWith("*")
      ? name.startsWith(word.replace(/\*+$/, ""))
      : [word, `pre${word}`, `post${word}`].includes(name);
  return words && ((name) => words.some((word) => names(word, name)));
}

/** A `package.json`. One that does not parse has no script that could run. */
export function parseManifest(text: string): {
  scripts?: Record<string, unknown>;
  [key: string]: unknown;
} {
  return parseObject(text) ?? {};
}

/** Whether a word names a file that is run, and not one that is only checked, as in `grep x src/a.js`. */
function isRun(word: string, earlier: string[]): boolean {
  if (earlier.some((flag) => /^(--check|-m|shellcheck)$/.test(flag))) return false;
  if (earlier.length === 0 || RECIPES.test(word) || /\.(ba)?sh$/.test(word)) return true;
  if (earlier.length > 1 && /^(--config|--require|--import)$/.test(earlier.at(-1) ?? ""))
    return true;
  const operands = earlier.filter(
    (other, index) =>
      !/^(-|run$)/.test(other) && !/^(--import|--require|-r)$/.test(earlier[index - 1] ?? ""),
  );
  return INTERPRETER.test(operands.at(-1) ?? "");
}
