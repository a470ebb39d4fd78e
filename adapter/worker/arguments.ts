import type { ToolDefinition } from "../models/messages.ts";
import { parseJson } from "./loose-json.ts";

export type Arguments = Record<string, unknown>;

type Parameters = ToolDefinition["parameters"];

/** What models and other agents call each parameter, in lower case and with no `_` or `-`. */
const OTHER_NAMES: Record<string, string[]> = {
  path: ["file", "filepath", "filename", "targetfile"],
  files: ["file", "path", "paths", "attachments"],
  pattern: ["query", "regex", "search"],
  command: ["cmd"],
  cmd: ["command"],
  content: ["contents", "text", "filetext", "code"],
  oldText: ["oldstring", "oldstr", "old", "search", "find"],
  newText: ["newstring", "newstr", "new", "replace", "replacement"],
  task: ["prompt"],
  question: ["prompt", "query"],
  id: ["jobid", "job"],
};
const WRAPPER = /^(arguments|parameters|args|input)$/;

/** Repairs what is plain in a model's arguments: wrappers, names and types. The rest stays. */
export function repairArguments(given: unknown, parameters: Parameters): Arguments {
  if (typeof given === "string") return repairText(given, parameters);
  if (Array.isArray(given) && given.length === 1) return repairArguments(given[0], parameters);
  const { properties } = parameters;
  const isBlank = (key: string, value: unknown) =>
    value === null || (value === "" && properties[key]?.enum !== undefined);
  const entries = Object.entries(given ?? {}).filter(([key, value]) => !isBlank(key, value));
  const wrapped = entries.find(([key]) => WRAPPER.test(key));
  const hasKnownKey = entries.some(([key]) => Object.hasOwn(properties, key));
  if (wrapped && !hasKnownKey) return repairArguments(wrapped[1], parameters);

  const meantNames = entries.map(([key, value]) => {
    const isOnlyText = entries.length === 1 && typeof value === "string";
    return findName(key, parameters) ?? (isOnlyText ? soleParameter(parameters) : undefined);
  });
  const repaired = entries.map(([key, value], at) => {
    const meant = meantNames[at];
    // With two values for one parameter, it is not plain which is meant.
    const isPlain = meant && meantNames.indexOf(meant) === meantNames.lastIndexOf(meant);
    const name = isPlain ? meant : key;
    return [name, repairValue(name, value, properties[name])];
  });
  return Object.fromEntries(repaired);
}

/** Says which required argument is missing, with a valid call to copy. Nothing if all are there. */
export function explainMissing(tool: ToolDefinition, args: Arguments): string | undefined {
  const missing = requiredTexts(tool).find((key) => typeof args[key] !== "string");
  return missing && `"${missing}" is missing. Call ${tool.name} like this: ${exampleOf(tool)}`;
}

/** The arguments of a valid call, with `...` for each value. */
export function exampleOf(tool: ToolDefinition): string {
  return JSON.stringify(Object.fromEntries(requiredTexts(tool).map((key) => [key, "..."])));
}

function requiredTexts({ parameters }: ToolDefinition): string[] {
  return (parameters.required ?? []).filter((key) => parameters.properties[key]?.type === "string");
}

/** Text is either JSON, or the value of the one parameter that is required. */
function repairText(text: string, parameters: Parameters): Arguments {
  const parsed = /^\s*["[{]/.test(text) ? parseJson(text) : undefined;
  if (parsed !== undefined) return repairArguments(parsed, parameters);
  const sole = soleParameter(parameters);
  return sole && text.trim() ? { [sole]: text } : {};
}

function soleParameter({ required = [] }: Parameters): string | undefined {
  return required.length === 1 ? required[0] : undefined;
}

function findName(key: string, { properties }: Parameters): string | undefined {
  if (Object.hasOwn(properties, key)) return key;
  const simplify = (name: string) => name.toLowerCase().replace(/[-_]/g, "");
  const given = simplify(key);
  return Object.keys(properties).find(
    (name) => simplify(name) === given || OTHER_NAMES[name]?.includes(given),
  );
}

function repairValue(name: string, value: unknown, schema: Parameters["properties"][string] = {}) {
  // A model that writes a JSON file may give its content as JSON, and not as a string of it.
  if (name === "content" && typeof value === "object" && !isLines(value)) {
    return `${JSON.stringify(value, null, 2)}\n`;
  }
  const word = typeof value === "string" ? value.toLowerCase() : undefined;
  return schema.enum?.find((choice) => choice === word) ?? coerce(value, schema.type);
}

/** A list of strings may be a file's lines or a JSON list, so its meaning is not plain. */
function isLines(value: unknown): boolean {
  return Array.isArray(value) && value.every((item) => typeof item === "string");
}

function coerce(value: unknown, type: string | undefined): unknown {
  if (type === "string") {
    if (Array.isArray(value) && value.length === 1) return coerce(value[0], type);
    return typeof value === "number" ? `${value}` : value;
  }
  if (type === "array") return toList(value);
  if (typeof value !== "string" || !type) return value;
  const parsed = parseJson(type === "boolean" ? value.toLowerCase() : value);
  return typeof parsed === type.replace("integer", "number") ? parsed : value;
}

function toList(value: unknown): unknown {
  if (typeof value === "object") return [value].flat();
  if (typeof value !== "string") return value;
  const parsed = parseJson(value);
  if (parsed instanceof Object) return [parsed].flat();
  return value.trim() ? [value] : [];
}
