import { estimateTokens } from "../digest/tokens.ts";
import type { Message } from "../models/chat.ts";

const DROPPED_OUTPUT = "[Output dropped to fit the window. Call again if needed.]";
const DROPPED_TURNS = "[Earlier turns dropped to fit the window.]\n\n";
const DROPPED_WORDS = "[Text and arguments dropped to fit the window.]";
const CUT = "\n[Cut to fit the window. Ask for less at a time.]";
// The role markers that a chat template puts around a message.
const FRAME_TOKENS = 8;
const LONG_TURN_TOKENS = 250;

const sizes = new WeakMap<Message, number>();

/**
 * Shrinks a conversation to `budgetTokens`, marking each gap: first old tool output, then whole old turns, then the
 * model's own last words, then the end of the newest output. What the user last said and the task at `taskAt` stay.
 */
export function fitMessages(messages: Message[], taskAt: number, budgetTokens: number): Message[] {
  let excess = sizeOfAll(messages) - budgetTokens;
  if (excess <= 0) return messages;
  const fitted: (Message | undefined)[] = [...messages];
  const put = (at: number, content: string | undefined, more = {}) => {
    const before = fitted[at];
    if (!before) return;
    const after = content === undefined ? undefined : { ...before, content, ...more };
    excess += (after ? sizeOf(after) : 0) - sizeOf(before);
    fitted[at] = after;
  };
  const lastTurn = Math.max(
    taskAt,
    messages.findLastIndex(({ role }) => role === "assistant"),
  );
  const old = [...messages.entries()].slice(1, lastTurn).filter(([at]) => at !== taskAt);

  for (const [at, { role, content }] of old) {
    if (excess > 0 && role === "tool" && content.length > 2 * DROPPED_OUTPUT.length)
      put(at, DROPPED_OUTPUT);
  }
  if (excess > 0 && old.length > 0) {
    put(taskAt, DROPPED_TURNS + messages[taskAt]?.content);
    // A tool's output goes with the call that asked for it, and an earlier job's turns start with a user's.
    for (const [at, { role }] of old) {
      if (excess <= 0 && role === (at < taskAt ? "user" : "assistant")) break;
      put(at, undefined);
    }
  }
  const newest = [...messages.entries()].filter(
    ([at, { role }]) => at > lastTurn && role === "tool",
  );
  const last = messages[lastTurn];
  // A long edit, once made, is worth less than the output that follows it.
  if (last?.role === "assistant" && excess > 0 && sizeOf(last) > LONG_TURN_TOKENS) {
    const tool_calls = last.tool_calls?.map((call) => ({
      ...call,
      function: { ...call.function, arguments: "{}" },
    }));
    put(lastTurn, DROPPED_WORDS, { tool_calls });
  }
  for (const [at, message] of newest
    .reverse()
    .filter(([, { content }]) => content.length > CUT.length)) {
    for (let text = message.content; excess > 0 && text; put(at, text + CUT)) {
      const share = Math.min(0.9, 1 - excess / sizeOf(fitted[at] ?? message));
      text = text
        .slice(0, Math.max(0, Math.floor(text.length * share)))
        .replace(/[\ud800-\udbff]$/, "");
    }
  }
  return fitted.filter((message) => message !== undefined);
}

/** The estimated tokens of some messages. */
export function sizeOfAll(messages: Message[]): number {
  return messages.reduce((sum, message) => sum + sizeOf(message), 0);
}

function sizeOf(message: Message): number {
  const calls =
    message.role === "assistant" && message.tool_calls ? JSON.stringify(message.tool_calls) : "";
  const size =
    sizes.get(message) ?? FRAME_TOKENS + estimateTokens(message.content) + estimateTokens(calls);
  sizes.set(message, size);
  return size;
}
