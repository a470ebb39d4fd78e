import { type Cursor, Unreadable } from "./cursor.ts";
import { type Context, MAX_DEPTH, type TextCall, toCall } from "./form.ts";
import { decodeString } from "./json.ts";

const QUOTE = '<|"|>';

/** Reads Gemma's arguments, such as `path:<|"|>a<|"|>,limit:5}`, after their opening brace. */
export function readGemmaCall(cursor: Cursor, context: Context): TextCall[] {
  const start = cursor.at;
  const values = takeMembers(cursor, 0);
  // Where a server has stripped the quotes, a brace in a value could pass for the call's end.
  const hasQuotes = cursor.text.slice(start, cursor.at).includes(QUOTE);
  if (!hasQuotes) cursor.expect(/(?=\s*(?:$|call:|<tool_call\|>|```\s*$))/y);
  return [toCall(context, values)];
}

function takeMembers(cursor: Cursor, depth: number): [string, unknown][] {
  return cursor.takeList(/\}/y, () => {
    const [, key = ""] = cursor.expect(/(?:<\|"\|>|")?([\w-]+)(?:<\|"\|>|")?:/y);
    return [key, takeValue(cursor, depth + 1)];
  });
}

function takeValue(cursor: Cursor, depth: number): unknown {
  if (depth > MAX_DEPTH) throw new Unreadable();
  if (cursor.take(/\s*<\|"\|>/y)) return takeDelimited(cursor);
  if (cursor.take(/ ?\{(?=\w+:)/y)) return Object.fromEntries(takeMembers(cursor, depth));
  if (cursor.take(/ ?\[(?=\{\w+:|<\|"\|>)/y)) {
    return cursor.takeList(/\]/y, () => takeValue(cursor, depth + 1));
  }
  return takeJsonString(cursor) ?? takeBare(cursor);
}

function takeDelimited(cursor: Cursor): string {
  const end = cursor.text.indexOf(QUOTE, cursor.at);
  if (end === -1) throw new Unreadable();
  const value = cursor.text.slice(cursor.at, end);
  cursor.at = end + QUOTE.length;
  return value;
}

/** Reads a value in ordinary quotes. A bare one may only begin with them, as in `"use strict";`. */
function takeJsonString(cursor: Cursor): string | undefined {
  const start = cursor.at;
  if (!cursor.take(/ ?"/y)) return undefined;
  const content = cursor.takeQuoted('"');
  if (cursor.peek(/\s*[,}]/y)) return decodeString(`"${content}"`);
  cursor.at = start;
  return undefined;
}

/** Reads a value with no quotes. It runs to the next key or closing brace outside any brackets. */
function takeBare(cursor: Cursor): string {
  const start = cursor.at;
  // After a single word, a space may follow the comma. In longer text that is likelier to be code.
  if (cursor.take(/ ?[\w./-]+(?=, ?"?\w+"?:)/y)) return cursor.text.slice(start, cursor.at).trim();
  let depth = 0;
  while (depth > 0 || !cursor.peek(/\}|,[a-z]\w{2,}:/y)) {
    const [character] = cursor.expect(/./sy);
    if ("([{".includes(character)) depth++;
    if (")]}".includes(character) && depth > 0) depth--;
  }
  const value = cursor.text.slice(start, cursor.at);
  if (value.includes(QUOTE)) throw new Unreadable();
  return value;
}
