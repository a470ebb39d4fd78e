import { estimateTokens } from "../digest/tokens.ts";
import { callsIn, type Message, reasoningText, type ToolDefinition } from "../models/messages.ts";

/** The role markers that a chat template puts around a message. */
const FRAME_TOKENS = 8;
/** What a chat template adds to explain tool calling. */
const TOOL_PREAMBLE_TOKENS = 100;

const sizes = new WeakMap<Message, number>();

/** The estimated tokens of a message. It is measured once, so it must not change afterwards. */
export function sizeOf(message: Message): number {
  const known = sizes.get(message);
  if (known !== undefined) return known;
  const calls = callsIn(message).map((call) => JSON.stringify(call));
  const thought = message.role === "assistant" ? reasoningText(message) : "";
  const size = FRAME_TOKENS + estimateTokens([message.content, thought, ...calls].join(""));
  sizes.set(message, size);
  return size;
}

/** The estimated tokens of some messages. */
export function sizeOfAll(messages: Message[]): number {
  return messages.reduce((sum, message) => sum + sizeOf(message), 0);
}

/** The estimated tokens that offering these tools adds to a request. */
export function sizeOfTools(tools: ToolDefinition[]): number {
  return tools.length > 0 ? TOOL_PREAMBLE_TOKENS + estimateTokens(JSON.stringify(tools)) : 0;
}
