import { callsIn, type Message } from "../models/messages.ts";

const NO_OUTPUT = "The job ended before this finished.";
const NO_ANSWER: Message = { role: "assistant", content: "(I was stopped before I answered.)" };

/**
 * A history that any server takes before a new message from the user: each call has its output,
 * and each of the user's messages has an answer, which Mistral's template insists on.
 */
export function closeHistory(history: Message[]): Message[] {
  const closed: Message[] = [];
  let openIds: string[] = [];
  let awaitsAnswer = false;
  const closeCalls = () => {
    for (const id of openIds) closed.push({ role: "tool", tool_call_id: id, content: NO_OUTPUT });
  };
  for (const message of history) {
    if (message.role === "tool") openIds = openIds.filter((id) => id !== message.tool_call_id);
    else {
      closeCalls();
      if (message.role === "user" && awaitsAnswer) closed.push(NO_ANSWER);
      openIds = callsIn(message).map(({ id }) => id);
      awaitsAnswer = message.role === "user" || openIds.length > 0;
    }
    closed.push(message);
  }
  closeCalls();
  return awaitsAnswer ? [...closed, NO_ANSWER] : closed;
}

/** The same conversation in plain words, for a template that knows nothing of tools. */
export function withoutCalls(messages: Message[]): Message[] {
  const plain: Message[] = [];
  for (const message of messages) {
    const calls = callsIn(message).map(({ function: call }) => `${call.name} ${call.arguments}`);
    const previous = plain.at(-1);
    if (calls.length > 0) {
      plain.push({ role: "assistant", content: [message.content, ...calls].join("\n").trim() });
    } else if (message.role !== "tool") plain.push(message);
    else if (previous?.role !== "user") plain.push({ role: "user", content: message.content });
    else
      plain.splice(-1, 1, { role: "user", content: `${previous.content}\n\n${message.content}` });
  }
  return plain;
}
