import { Cursor, Unreadable } from "./cursor.ts";
import type { CallForm, Context, TextCall } from "./form.ts";

const NAME_KEYS = ["name", "tool", "tool_name", "function"];
const ARGUMENT_KEYS = ["arguments", "parameters", "args", "input"];
const WRAPPER_KEYS = ["tool_calls", "tool_call", "function_call", "function"];
const IGNORED_KEYS = ["id", "type", "index", "tool_call_id"];
const CALL_KEYS = [...NAME_KEYS, ...ARGUMENT_KEYS, ...WRAPPER_KEYS, ...IGNORED_KEYS];

const NAME_MEMBER = new RegExp(`["'](?:${NAME_KEYS.join("|")})["']\\s*:\\s*["']([\\w.-]+)`, "g");
const FIRST_KEY = `(?:\\[\\s*)?\\{\\s*["'](?:${CALL_KEYS.join("|")})["']\\s*:`;
// OpenAI's shape is the deepest: a message, its list, an entry and the entry's function.
const MAX_WRAPPERS = 4;

/** `{"name": …, "arguments": …}`: alone, in a list, in OpenAI's wrappers, or in any tag. */
export const JSON_CALL: CallForm = {
  start: new RegExp(`(?:<\\w+>\\s*)?(?=${FIRST_KEY})`, "y"),
  place: "anywhere",
  read: readJsonCalls,
};

/** Makes the parser of a call whose name has been read, and whose arguments follow as JSON. */
export function jsonArguments(end: RegExp = /(?:)/y): CallForm["read"] {
  return (cursor, { start }) => {
    cursor.expect(/\s*(?=\{)/y);
    const json = takeJson(cursor);
    cursor.expect(end);
    return [{ name: start[1] ?? "", arguments: json }];
  };
}

function readJsonCalls(cursor: Cursor, context: Context): TextCall[] {
  const { start, isAnnounced, startsLine, isTool } = context;
  let calls: TextCall[];
  try {
    calls = toCalls(takeJson(cursor), isAnnounced, 0);
  } catch (error) {
    if (isAnnounced || !(error instanceof Unreadable)) throw error;
    const names = cursor.text.slice(start.index, cursor.at).matchAll(NAME_MEMBER);
    const namesTool = [...names].some(([, name = ""]) => isTool(name));
    if (namesTool && (startsLine || cursor.isAtEnd)) throw error;
    return [];
  }
  const isTagged = start[0] !== "";
  if (isTagged) cursor.take(/\s*<\/\w+>/y);
  if (isAnnounced) return calls;
  // With no marker, it takes two of these three signs to tell a call from quoted JSON.
  const namesTool = calls.some(({ name }) => isTool(name));
  const endsReply = cursor.peek(/\s*(?:```\s*)?$/y) !== null;
  const signs = [namesTool, startsLine, endsReply].filter(Boolean);
  return signs.length >= 2 ? calls : [];
}

/** The calls in one whole JSON value. Data that has the shape of no call gives none. */
function toCalls(json: string, isAnnounced: boolean, depth: number): TextCall[] {
  if (depth > MAX_WRAPPERS) return [];
  const cursor = new Cursor(json);
  if (cursor.take(/\[/y)) {
    const items = cursor.takeList(/\]/y, () => takeJson(cursor));
    const lists = items.map((item) => toCalls(item, isAnnounced, depth + 1));
    return lists.some((calls) => calls.length === 0) ? [] : lists.flat();
  }
  if (!cursor.take(/\{/y)) return [];
  const members = new Map(cursor.takeList(/\}/y, () => takeMember(cursor)));
  const valuesOf = (keys: string[]) => keys.flatMap((key) => members.get(key) ?? []);

  const wrapped = valuesOf(WRAPPER_KEYS).find((value) => /^[[{]/.test(value));
  if (wrapped) return toCalls(wrapped, isAnnounced, depth + 1);
  const [quotedName = ""] = valuesOf(NAME_KEYS);
  if (!/^["']/.test(quotedName)) return [];
  const name = quotedName.slice(1, -1);
  const others = [...members].filter(([key]) => !CALL_KEYS.includes(key));
  const [given] = valuesOf(ARGUMENT_KEYS);
  // A tool's definition also has a name and parameters, but describes itself beside them.
  if (given)
    return isAnnounced || others.length === 0 ? [{ name, arguments: toObject(given) }] : [];
  if (!isAnnounced) return [];
  // Some models put the arguments beside the name.
  const flat = others.map(([key, value]) => `"${key}": ${value}`);
  return [{ name, arguments: `{${flat.join(", ")}}` }];
}

function takeMember(cursor: Cursor): [string, string] {
  const [, key = ""] = cursor.expect(/["']?([^"':\s]+)["']?\s*:\s*/y);
  return [key, takeJson(cursor)];
}

/** The text of the arguments' object, which OpenAI's shape holds inside a string. */
function toObject(json: string): string {
  if (json.startsWith("{")) return json;
  if (json === "null" || json === '""') return "{}";
  const inner = new Cursor(decodeString(json).trim());
  inner.expect(/(?=\{)/y);
  const object = takeJson(inner);
  inner.expect(/$/y);
  return object;
}

/** The value of a JSON string, in which raw line breaks and tabs are allowed. */
export function decodeString(json: string): string {
  const escaped = json.replace(/[\n\r\t]/g, (raw) => JSON.stringify(raw).slice(1, -1));
  try {
    const value: unknown = JSON.parse(escaped);
    if (typeof value === "string") return value;
  } catch {
    // Bad JSON is reported below, like a value that is no string.
  }
  throw new Unreadable();
}

/**
 * Moves past one JSON value and gives its text. Slips that leave its end certain are let through:
 * stray commas, single quotes, bare keys and raw line breaks.
 */
function takeJson(cursor: Cursor): string {
  const start = cursor.at;
  const closers: string[] = [];
  do {
    const [token] = cursor.expect(/[[\]{}"']|[\w.+-]+|[\s,:]+/y);
    if (token === "{") closers.push("}");
    if (token === "[") closers.push("]");
    if ((token === "}" || token === "]") && closers.pop() !== token) throw new Unreadable();
    if (token === '"' || token === "'") {
      cursor.takeQuoted(token);
      // Anything else here means that a quote was not escaped, so the string's end is unknown.
      cursor.expect(/(?=\s*[,:}\]]|[ \t\r]*\n\s*["'])/y);
    }
  } while (closers.length > 0);
  return cursor.text.slice(start, cursor.at);
}
