import type { Tool } from "../models/chat.ts";

export type Arguments = Record<string, unknown>;

// What small models call a parameter, and what it may really be.
const SYNONYMS: Record<string, string[]> = {
  path: ["file", "filepath", "filename"],
  files: ["file", "path", "paths", "attachments"],
  pattern: ["query", "regex", "search"],
  command: ["cmd"],
  cmd: ["command"],
  task: ["prompt"],
  question: ["prompt", "query"],
  id: ["jobid", "job"],
};

/** Repairs what is unambiguous in a model's arguments: wrappers, names and types. What is not stays as it was. */
export function repairArguments(given: unknown, parameters: Tool["parameters"]): Arguments {
  const { properties, required = [] } = parameters;
  const [sole] = required.length === 1 ? required : [];
  if (typeof given === "string") {
    const parsed = /^\s*["[{]/.test(given) ? parseOr(given) : undefined;
    return parsed !== undefined
      ? repairArguments(parsed, parameters)
      : sole && given.trim()
        ? { [sole]: given }
        : {};
  }
  if (Array.isArray(given) && given.length === 1) return repairArguments(given[0], parameters);
  const isBlank = (key: string, value: unknown) =>
    value === null || (value === "" && properties[key]?.enum);
  const entries = Object.entries(given ?? {}).filter(([key, value]) => !isBlank(key, value));
  const isKnown = (key: string) => Object.hasOwn(properties, key);
  const wrapped = entries.find(([key]) => /^(arguments|parameters|args|input)$/.test(key));
  if (wrapped && !entries.some(([key]) => isKnown(key)))
    return repairArguments(wrapped[1], parameters);

  const plain = (name: string) => name.toLowerCase().replace(/[-_]/g, "");
  const meant = entries.map(([key, value]) => {
    if (isKnown(key)) return key;
    const alike = Object.keys(properties).find((name) =>
      [plain(name), ...(SYNONYMS[name] ?? [])].includes(plain(key)),
    );
    return alike ?? (entries.length === 1 && typeof value === "string" ? sole : undefined);
  });
  return Object.fromEntries(
    entries.map(([key, value], at) => {
      // Two values for one parameter are ambiguous.
      const name = (meant.indexOf(meant[at]) === meant.lastIndexOf(meant[at]) && meant[at]) || key;
      const choice = properties[name]?.enum?.find(
        (word) => typeof value === "string" && word === value.toLowerCase(),
      );
      return [name, choice ?? coerce(value, properties[name]?.type)];
    }),
  );
}

/** Says which required argument is missing, with a valid call to copy; nothing if all are there. */
export function explainMissing({ name, parameters }: Tool, args: Arguments): string | undefined {
  const required = (parameters.required ?? []).filter(
    (key) => parameters.properties[key]?.type === "string",
  );
  const missing = required.find((key) => typeof args[key] !== "string");
  return (
    missing &&
    `"${missing}" is missing. Call ${name} like this: ${JSON.stringify(Object.fromEntries(required.map((key) => [key, "..."])))}`
  );
}

function coerce(value: unknown, type: string | undefined): unknown {
  if (type === "string" && Array.isArray(value) && value.length === 1)
    return coerce(value[0], type);
  if (type === "string" && typeof value === "number") return `${value}`;
  if (type === "array" && typeof value === "object") return [value].flat();
  if (typeof value !== "string" || type === "string") return value;
  const parsed = parseOr(type === "boolean" ? value.toLowerCase() : value);
  if (type === "array")
    return parsed instanceof Object ? [parsed].flat() : value.trim() ? [value] : [];
  return type && typeof parsed === type.replace("integer", "number") ? parsed : value;
}

function parseOr(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // Plain text is an ordinary value here.
    return undefined;
  }
}
