import { type Cursor, Unreadable } from "./cursor.ts";
import { type Context, MAX_DEPTH, type TextCall } from "./form.ts";

const ESCAPE = /\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|.)/gs;
const ESCAPED: Record<string, string> = {
  n: "\n",
  r: "\r",
  t: "\t",
  "\n": "",
  "\\": "\\",
  '"': '"',
  "'": "'",
};

/** Reads a list such as `[read(path="a"), grep(pattern="b")]`, after its opening bracket. */
export function readPythonList(cursor: Cursor): TextCall[] {
  return cursor.takeList(/\]/y, () => takeCall(cursor));
}

/** Reads one call such as `read(path="a")`. If other text follows, it was a line of a program. */
export function readPythonCall(cursor: Cursor, { isAnnounced }: Context): TextCall[] {
  const call = takeCall(cursor);
  const standsAlone = cursor.peek(/\s*(?:$|```|\w+\(\w+=)/y) !== null;
  return isAnnounced || standsAlone ? [call] : [];
}

function takeCall(cursor: Cursor): TextCall {
  const [, name = ""] = cursor.expect(/([\w.]+)\(/y);
  const values = cursor.takeList(/\)/y, () => {
    const [, key = ""] = cursor.expect(/(\w+)\s*=\s*/y);
    return [key, takeLiteral(cursor, 0)];
  });
  return { name, arguments: JSON.stringify(Object.fromEntries(values)) };
}

function takeLiteral(cursor: Cursor, depth: number): unknown {
  if (depth > MAX_DEPTH) throw new Unreadable();
  const opening = cursor.take(/(r?)("""|'''|"|')/y);
  if (opening) {
    const [, rawPrefix, quote = ""] = opening;
    const content = cursor.takeQuoted(quote);
    return rawPrefix ? content : content.replace(ESCAPE, decodeEscape);
  }
  if (cursor.take(/\[/y)) return cursor.takeList(/\]/y, () => takeLiteral(cursor, depth + 1));
  if (cursor.take(/\{/y)) {
    const entries = cursor.takeList(/\}/y, () => {
      const [, key = ""] = cursor.expect(/["']([^"'\n]*)["']\s*:\s*/y);
      return [key, takeLiteral(cursor, depth + 1)];
    });
    return Object.fromEntries(entries);
  }
  if (cursor.take(/true/iy)) return true;
  if (cursor.take(/false/iy)) return false;
  if (cursor.take(/None|null/y)) return null;
  return Number(cursor.expect(/-?\d+(?:\.\d+)?/y)[0]);
}

/** As in Python, an escape that means nothing keeps its backslash. */
function decodeEscape(whole: string, code: string): string {
  if (code.length > 1) return String.fromCharCode(Number.parseInt(code.slice(1), 16));
  return ESCAPED[code] ?? whole;
}
