import type { Cursor } from "./cursor.ts";

/** A tool call that was found in a reply's text. `arguments` is the JSON text of an object. */
export interface TextCall {
  name: string;
  arguments: string;
}

/** What a parser knows about the place where its form begins. */
export interface Context {
  /** The match of the form's `start`, which the cursor has passed. */
  start: RegExpExecArray;
  /** Whether a marker such as `<tool_call>` has announced a call, so that it is no quotation. */
  isAnnounced: boolean;
  startsLine: boolean;
  isTool: (name: string) => boolean;
}

/** One way of writing a call. */
export interface CallForm {
  /** How it begins, as a sticky pattern. If that holds the tool's name, it is the first group. */
  start: RegExp;
  /** Where it may begin. Every form may also begin after a marker. */
  place: "anywhere" | "line" | "after-marker";
  /** Set for a form that could be ordinary text, and so must name a tool of ours. */
  needsKnownTool?: boolean;
  /** Set for a form that could be source code: the labels of the fences in which it is a call. */
  fences?: RegExp;
  /** Gives the calls, or none if it was only prose. Throws `Unreadable` for a broken call. */
  read: (cursor: Cursor, context: Context) => TextCall[];
}

/** The deepest nesting that a parser follows. No tool's arguments come near it. */
export const MAX_DEPTH = 16;

/** A call of the tool that the form's `start` names. */
export function toCall({ start }: Context, values: [string, unknown][]): TextCall {
  return { name: start[1] ?? "", arguments: JSON.stringify(Object.fromEntries(values)) };
}
