import { resolve } from "node:path";
import { type ParseArgsConfig, parseArgs } from "node:util";
import { FrontierError } from "../adapter/index.ts";
import manifest from "../package.json" with { type: "json" };
import { type Call, type Command, FLAGS, type FlagName } from "./call.ts";
import { COMMANDS } from "./command-table.ts";

type CommandLine = { text: string } | { load: () => Promise<Command>; call: Call };

/**
 * Reads the command line: a command to run, or the help or version to print. An unknown flag is an
 * error.
 */
export function parseCommandLine([first = "help", ...args]: string[]): CommandLine {
  if (first === "--version") return { text: manifest.version };
  const wantsHelp = ["help", "--help", "-h"].includes(first);
  const typed = wantsHelp ? args[0] : first;
  if (typed === undefined) return { text: overview() };
  const name = typed === "task" ? "delegate" : typed;
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!command) {
    throw new FrontierError(
      "bad_usage",
      `"${name}" is not a command. Use one of: ${Object.keys(COMMANDS).join(", ")}.`,
    );
  }

  const names: FlagName[] = [...(command.flags ?? []), "json", "cwd", "help"];
  const misuse = (problem: string) =>
    new FrontierError("bad_usage", `${problem} See \`frontier ${name} --help\`.`);
  const { values, positionals: words } = parse(args, names, misuse);
  if (wantsHelp || values.help) return { text: helpFor(name, names) };
  const { words: usage = "" } = command;
  const takesAnyNumber = usage.includes("...");
  if (!takesAnyNumber) {
    const mostWords = usage.split(" ").filter(Boolean).length;
    if (words.length > mostWords) throw misuse(`Too many words: ${name} takes ${usage || "none"}.`);
    if (words.length === 0 && usage.startsWith("<")) throw misuse(`${name} needs ${usage}.`);
  }
  const { FRONTIER_SESSION, CLAUDE_CODE_SESSION_ID } = process.env;
  const host = {
    cwd: resolve(values.cwd ?? ""),
    session: FRONTIER_SESSION || CLAUDE_CODE_SESSION_ID,
    byPerson: true,
  };
  return { load: command.load, call: { words, flags: values, host } };
}

function parse(args: string[], names: FlagName[], misuse: (problem: string) => Error) {
  const options: ParseArgsConfig["options"] = {};
  for (const name of names) {
    const flag = FLAGS[name];
    options[name] = { ...flag, type: "value" in flag ? "string" : "boolean" };
  }
  // No flag's name holds a space, so such a word is text even when it starts with a dash. A NUL,
  // which no real word can hold, hides that dash from the parser and is taken off afterwards.
  const shielded = args.map((arg) => (/^-[^=]*\s/.test(arg) ? `\0${arg}` : arg));
  try {
    const { values, positionals } = parseArgs({ args: shielded, options, allowPositionals: true });
    const flags = Object.entries(values).map(([name, value]) => [name, unshield(value)]);
    return {
      values: Object.fromEntries(flags) as Call["flags"],
      positionals: unshield(positionals) as string[],
    };
  } catch (error) {
    throw misuse(explainParseError(error as Error));
  }
}

function unshield(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(unshield);
  return typeof value === "string" ? value.replace("\0", "") : value;
}

/** The first sentence of Node's message, with our own hint in place of the rest. */
function explainParseError({ message }: Error): string {
  const [problem = ""] = message.split(/\.\s/);
  if (problem.startsWith("Unknown")) {
    return `${problem}. Text that starts with a dash goes after --.`;
  }
  if (problem.endsWith("ambiguous")) {
    return `${problem}. Join a value that starts with a dash to its flag with =.`;
  }
  return `${problem}.`;
}

function overview(): string {
  const rows = Object.entries(COMMANDS).map(([name, { words = "", about }]) => {
    const usage = `${name} ${words}`;
    return `  ${usage.padEnd(28)}${about}`;
  });
  return `Spend frontier-model tokens only where they matter.

${rows.join("\n")}

  npm test 2>&1 | frontier delegate "why did this fail?"
  frontier delegate "fix the failing test" --write --verify "npm test"
  frontier consult "is this lock safe?" --file src/lock.ts:10-80

\`frontier <command> --help\` gives the flags.
Exit 0: done. 1: failed or misused. 2: refused by the gate.`;
}

function helpFor(name: string, names: FlagName[]): string {
  const rows = names.map((flagName) => {
    const flag = FLAGS[flagName];
    const usage = "value" in flag ? `--${flagName} ${flag.value}` : `--${flagName} `;
    return `  ${usage.padEnd(24)}${flag.about}`;
  });
  const { words = "", about, more } = COMMANDS[name] ?? { about: "" };
  const usage = `frontier ${name} ${words}`.trim();
  const description = more ? `${about}.\n${more}` : `${about}.`;
  return [usage, description, rows.join("\n")].join("\n\n");
}
