import { type Cursor, Unreadable } from "./cursor.ts";
import { type CallForm, toCall } from "./form.ts";

/** The tags of a family that writes each argument as an element, with its value unescaped. */
interface Tags {
  /** What stands before a value. Its first group is the argument's name. */
  open: RegExp;
  close: RegExp;
  /** What ends the call. */
  end: RegExp;
  /** Whether the template puts a line break on each side of a value. */
  isPadded?: boolean;
}

/** Makes the parser of a call whose name has been read, and whose arguments follow as elements. */
export function elements({ open, close, end, isPadded }: Tags): CallForm["read"] {
  const nextArgument = new RegExp(`\\s*${open.source}`, "y");
  const callEnd = new RegExp(`\\s*(?:${end.source})`, "y");
  // A value may mention the closing tag, so only one that the call goes on from ends it.
  const valueEnd = new RegExp(`${close.source}(?=${nextArgument.source}|${callEnd.source})`, "g");

  function takeValue(cursor: Cursor): string {
    valueEnd.lastIndex = cursor.at;
    const closing = valueEnd.exec(cursor.text);
    if (!closing) throw new Unreadable();
    const value = cursor.text.slice(cursor.at, closing.index);
    // An argument that was never closed would swallow the next one.
    if (count(open, value) > count(close, value)) throw new Unreadable();
    cursor.at = valueEnd.lastIndex;
    return isPadded ? value.replace(/^\n/, "").replace(/\n$/, "") : value;
  }

  return (cursor, context) => {
    const values: [string, string][] = [];
    while (!cursor.take(callEnd)) {
      const [, key = ""] = cursor.expect(nextArgument);
      values.push([key, takeValue(cursor)]);
    }
    return [toCall(context, values)];
  };
}

function count(pattern: RegExp, text: string): number {
  return text.match(new RegExp(pattern, "g"))?.length ?? 0;
}
