import type { TextCall } from "./form.ts";
import { scanReply } from "./scan.ts";

/**
 * Recovers the tool calls that a reply holds as text, and gives the prose that remains. Only whole
 * calls are returned. A broken call sets `hasBrokenCall`, and all that follows it is dropped,
 * since that may be part of its arguments.
 */
export function findCalls(
  text: string,
  toolNames: string[],
): { calls: TextCall[]; text: string; hasBrokenCall: boolean } {
  const { calls, markup, brokenAt } = scanReply(text, (name) => toolNames.includes(name));
  const readable = text.slice(0, brokenAt);
  let prose = "";
  let at = 0;
  for (const [start, end] of markup.toSorted(([a], [b]) => a - b)) {
    prose += readable.slice(at, start);
    at = end;
  }
  prose += readable.slice(at);
  return { calls, text: prose.trim(), hasBrokenCall: brokenAt !== undefined };
}
