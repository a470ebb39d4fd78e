import { type Message, REASONING_FIELDS } from "../models/messages.ts";
import { redact } from "../secrets/redact.ts";
import type { Payer } from "./payer.ts";

/** Each request repeats the one before it, so a payer's texts are searched and counted once. */
const cleanTexts = new WeakMap<Payer, Map<string, string>>();

/** The messages as they may leave this machine, and how many secrets were newly taken out. */
export async function redactMessages(
  given: Message[],
  payer: Payer,
): Promise<{ messages: Message[]; redacted: number }> {
  const known = cleanTexts.get(payer) ?? new Map<string, string>();
  cleanTexts.set(payer, known);
  let redacted = 0;
  const clean = async (text: string): Promise<string> => {
    const earlier = known.get(text);
    if (earlier !== undefined) return earlier;
    const result = await redact(text, payer.secrets);
    known.set(text, result.text);
    redacted += result.count;
    return result.text;
  };

  const messages: Message[] = [];
  for (const message of given) messages.push(await mapTexts(message, clean));
  return { messages, redacted };
}

async function mapTexts(given: Message, map: (text: string) => Promise<string>): Promise<Message> {
  const message = { ...given, content: await map(given.content) };
  if (message.role !== "assistant") return message;
  for (const field of REASONING_FIELDS) {
    const thought = message[field];
    if (thought) message[field] = await map(thought);
  }
  if (message.tool_calls) message.tool_calls = structuredClone(message.tool_calls);
  for (const call of message.tool_calls ?? []) {
    call.function.arguments = await map(call.function.arguments);
  }
  return message;
}
