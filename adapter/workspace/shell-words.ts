// A rough reading of shell commands, which is enough to tell which files they run.

const RECIPES = /(^|\/)((GNU)?makefile|justfile|[^/]+\.mk)$/i;
const INTERPRETER =
  /(^|\/)(node|tsx|ts-node|deno|bun|(ba|z|da)?sh|source|\.|python[\d.]*|ruby|perl|php|pwsh)$/;
/** What may stand before the program of a shell command. */
const PREAMBLE = /^([\s@!-]+|(\w+=\S*|env|exec|time|timeout \S+|npx|if|then|else|do)\s)+/;
const SHELL_SCRIPT = /\.(ba)?sh$/;
const COMMAND_SEPARATOR = /[\n;&|]+|(?<!\$)\(/;
/** A word ends at a space or an equals sign, unless that is in quotes. */
const WORD = /("[^"]*"|'[^']*'|[^\s=])+/g;
const BEFORE_FOLDER = /^(cd|-C|--prefix|--cwd|--dir|-w|--workspace)$/;
const RECIPE_RUNNER = /^(make|just|\$\(MAKE)$/;
const DEFAULT_RECIPES = ["GNUmakefile", "makefile", "Makefile", "justfile"];

/** What one simple command names. */
export interface SimpleCommand {
  /** The files that it may run. */
  files: string[];
  /** The folders that it may change to. */
  folders: string[];
  /** The commands that it hands to another shell with `-c`. */
  inlineCommands: string[];
}

/** Splits shell text into its simple commands, and reads each of them. */
export function readCommands(text: string): SimpleCommand[] {
  const lines = text.replaceAll("\\\n", " ").split(COMMAND_SEPARATOR);
  return lines.map((line) => readCommand(wordsOf(line)));
}

/** Whether a file's name says that it holds shell commands, as a script or a makefile does. */
export function hasShellName(path: string): boolean {
  return RECIPES.test(path) || SHELL_SCRIPT.test(path);
}

function wordsOf(line: string): string[] {
  const words = line.replace(PREAMBLE, "").match(WORD) ?? [];
  return words.map((word) => word.replace(/["']|\)$/g, ""));
}

function readCommand(words: string[]): SimpleCommand {
  const files = words.filter((word, index) => isRun(word, words.slice(0, index)));
  const folders: string[] = [];
  const inlineCommands: string[] = [];
  for (const [index, word] of words.entries()) {
    const previous = words[index - 1] ?? "";
    if (BEFORE_FOLDER.test(previous)) folders.push(word);
    if (RECIPE_RUNNER.test(word)) files.push(...DEFAULT_RECIPES);
    if (previous === "-m") files.push(`${word.replaceAll(".", "/")}.py`);
    if (previous === "-c") inlineCommands.push(word);
  }
  return { files: files.map(withoutLeadingVariable), folders, inlineCommands };
}

/** The variable in `$ROOT/test.sh` has no known value, so it is taken for the current folder. */
function withoutLeadingVariable(path: string): string {
  return path.replace(/^\$[^/]*\//, "");
}

/** Whether a word names a file that is run, and not one that is only read, as by `grep x a.js`. */
function isRun(word: string, earlier: string[]): boolean {
  const isOnlyInput = earlier.some((other) => /^(--check|-m|shellcheck)$/.test(other));
  if (isOnlyInput) return false;
  const isProgram = earlier.length === 0;
  if (isProgram || hasShellName(word)) return true;
  const isLoaded =
    earlier.length > 1 && /^(--config|--require|--import)$/.test(earlier.at(-1) ?? "");
  if (isLoaded) return true;
  const operands = earlier.filter((other, index) => isOperand(other, earlier[index - 1] ?? ""));
  return INTERPRETER.test(operands.at(-1) ?? "");
}

/** Whether a word is other than a flag, the subcommand `run`, or a module that a flag loads. */
function isOperand(word: string, previous: string): boolean {
  return !/^(-|run$)/.test(word) && !/^(--import|--require|-r)$/.test(previous);
}
