import { formatExcerpt } from "../base/format.ts";
import type { ToolDefinition } from "../models/messages.ts";
import { type Arguments, exampleOf, explainMissing, repairArguments } from "./arguments.ts";
import { parseLooseJson } from "./loose-json.ts";
import { repairEditArguments } from "./tools/edit-arguments.ts";

/** A model's call after repair. If it still cannot run, `objection` tells the model why. */
interface RepairedCall {
  name: string;
  args: Arguments;
  objection?: string | undefined;
}

/** The names that different agents give each tool. Models learn them all. */
const NAMES = {
  read: ["read", "read_file", "view", "cat", "open_file"],
  grep: ["grep", "search", "grep_search", "search_files"],
  run: ["run", "bash", "shell", "exec_command", "run_command", "execute", "run_shell_command"],
  edit: ["edit", "edit_file", "str_replace", "replace", "multiedit"],
  write: ["write", "write_file", "create_file", "write_to_file"],
};

/** Repairs what is plain in a call's name and arguments. One that was cut short is never mended. */
export function repairCall(
  given: { name: string; arguments: string },
  tools: ToolDefinition[],
): RepairedCall {
  const tool = findTool(given.name, tools);
  if (!tool) {
    // Servers reject a history in which a call's name holds other characters.
    const name = given.name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
    return { name, args: {}, objection: explainUnknown(given.name, tools) };
  }
  const { name } = tool;
  const text = given.arguments.trim().replace(/^```\w*\s*(\{.*\})\s*```$/s, "$1");
  const isJson = /^(```\w*\s*)?(\[\s*)?\{|^"\{/.test(text);
  const parsed = isJson ? parseLooseJson(text) : given.arguments;
  if (parsed === undefined) {
    const problem = "The arguments are cut short or are not JSON, so nothing was run.";
    return { name, args: {}, objection: `${problem} Call ${name} like this: ${exampleOf(tool)}` };
  }
  if (name === "edit") return { name, ...repairEditArguments(parsed, tool) };
  const args = repairArguments(parsed, tool.parameters);
  return { name, args, objection: explainMissing(tool, args) };
}

/** The names under which a call to one of these tools may come. */
export function namesOf(tools: ToolDefinition[]): string[] {
  return tools.flatMap(
    ({ name }) => Object.values(NAMES).find((names) => names.includes(name)) ?? name,
  );
}

/** Whether a tool of this name runs a command. */
export function isCommand(name: string): boolean {
  return NAMES.run.includes(name);
}

/** Whether a tool of this name changes a file. */
export function isEdit(name: string): boolean {
  return [...NAMES.edit, ...NAMES.write].includes(name);
}

function findTool(given: string, tools: ToolDefinition[]): ToolDefinition | undefined {
  // A server's parser can leave a namespace before the name, and a template's markup after it.
  const [, name = ""] = /^\W*(?:\w+\.)?([\w-]+)/.exec(given.toLowerCase()) ?? [];
  const exact = tools.find((tool) => tool.name.toLowerCase() === name);
  return exact ?? tools.find((tool) => namesOf([tool]).includes(name));
}

function explainUnknown(name: string, tools: ToolDefinition[]): string {
  const problem = `There is no tool "${formatExcerpt(name, 60)}".`;
  if (tools.length === 0) return `${problem} Answer now.`;
  const examples = tools.map((tool) => `${tool.name} ${exampleOf(tool)}`);
  return `${problem} Answer, or call one of these: ${examples.join(", ")}`;
}
