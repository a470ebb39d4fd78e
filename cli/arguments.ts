import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { FrontierError } from "../adapter/index.ts";
import manifest from "../package.json" with { type: "json" };
import { type Call, type Command, FLAGS, type FlagName } from "./call.ts";
import { COMMANDS } from "./command-table.ts";

/** Reads the command line: a command to run, or the help or version to print. An unknown flag is an error. */
export function parseCommandLine([first = "help", ...args]: string[]):
  | { text: string }
  | { load: () => Promise<Command>; call: Call } {
  if (first === "--version") return { text: manifest.version };
  const wantsHelp = ["help", "--help", "-h"].includes(first);
  const typed = wantsHelp ? args[0] : first;
  if (typed === undefined) return { text: overview() };
  const name = typed === "task" ? "delegate" : typed;
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!command)
    throw new FrontierError(
      "bad_usage",
      `"${name}" is not a command. Use one of: ${Object.keys(COMMANDS).join(", ")}.`,
    );

  const names: FlagName[] = [...(command.flags ?? []), "json", "cwd", "help"];
  const misuse = (problem: string) =>
    new FrontierError("bad_usage", `${problem} See \`frontier ${name} --help\`.`);
  const { values, positionals: words } = parse(args, names, misuse);
  if (wantsHelp || values.help) return { text: helpFor(name, names) };
  const { words: usage = "" } = command;
  if (!usage.includes("...") && words.length > usage.split(" ").filter(Boolean).length)
    throw misuse(`Too many words: ${name} takes ${usage || "none"}.`);
  if (usage.startsWith("<") && !usage.includes("...") && words.length === 0)
    throw misuse(`${name} needs ${usage}.`);
  const { FRONTIER_SESSION, CLAUDE_CODE_SESSION_ID } = process.env;
  const host = {
    cwd: resolve(values.cwd ?? ""),
    session: FRONTIER_SESSION || CLAUDE_CODE_SESSION_ID,
    byPerson: true,
  };
  return { load: command.load, call: { words, flags: values, host } };
}

function parse(args: string[], names: FlagName[], misuse: (problem: string) => Error) {
  const options = Object.fromEntries(
    names.map((name) => [
      name,
      { ...FLAGS[name], type: "value" in FLAGS[name] ? "string" : "boolean" } as const,
    ]),
  );
  // No flag's name holds a space, so such a word is text even when it starts with a dash. NUL cannot occur in a word.
  const shielded = args.map((arg) => (/^-[^=]*\s/.test(arg) ? `\0${arg}` : arg));
  try {
    const { values, positionals } = parseArgs({ args: shielded, options, allowPositionals: true });
    const unshielded = JSON.stringify({ values, positionals }, (_, value) =>
      typeof value === "string" ? value.replace("\0", "") : value,
    );
    return JSON.parse(unshielded) as { values: Call["flags"]; positionals: string[] };
  } catch (error) {
    const [problem] = (error as Error).message.split(/\.\s/);
    const hint = problem?.endsWith("ambiguous")
      ? " Join a value that starts with a dash to its flag with =."
      : "";
    throw misuse(
      `${problem}.${problem?.startsWith("Unknown") ? " Text that starts with a dash goes after --." : hint}`,
    );
  }
}

function overview(): string {
  const rows = Object.entries(COMMANDS).map(
    ([name, { words = "", about }]) => `  ${`${name} ${words}`.padEnd(28)}${about}`,
  );
  return `Spend frontier-model tokens only where they matter.

${rows.join("\n")}

  npm test 2>&1 | frontier delegate "why did this fail?"
  frontier delegate "fix the failing test" --write --verify "npm test"
  frontier consult "is this lock safe?" --file src/lock.ts:10-80

\`frontier <command> --help\` gives the flags.
Exit 0: done. 1: failed or misused. 2: refused by the gate.`;
}

function helpFor(name: string, names: FlagName[]): string {
  const rows = names.map(
    (flag) =>
      `  ${`--${flag} ${"value" in FLAGS[flag] ? FLAGS[flag].value : ""}`.padEnd(24)}${FLAGS[flag].about}`,
  );
  const { words = "", about, more = "" } = COMMANDS[name] ?? { about: "" };
  return `${`frontier ${name} ${words}`.trim()}\n\n${about}.${more && `\n${more}`}\n\n${rows.join("\n")}`;
}
