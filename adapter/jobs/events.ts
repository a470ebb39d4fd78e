import { join } from "node:path";
import type { Check } from "../../schemas/job.ts";
import type { Usage } from "../../schemas/ledger-entry.ts";
import { formatExcerpt } from "../base/format.ts";
import type { Message } from "../models/chat.ts";
import { appendLine, followLines } from "../state/lines.ts";

/** What happens in a job, whatever its harness. The log is also the worker's history, and all that a lost job leaves. */
export type JobEvent =
  | { type: "step"; text: string }
  | { type: "message"; message: Message }
  /** The conversation starts over from these, such as those of the job that this one resumes. */
  | { type: "history"; messages: Message[] }
  /** Text that the worker produced outside its conversation: a finding, or the start of a broken reply. */
  | { type: "partial"; text: string }
  | { type: "request"; usage: Usage }
  | { type: "check"; check: Check };

/** Appends to a job's log. */
export function logEvent(folder: string, event: JobEvent): void {
  appendLine(join(folder, "events.jsonl"), { at: new Date().toISOString(), ...event });
}

/** Gives a function that returns a job's new events on each call. */
export function followEvents(folder: string): () => (JobEvent & { at: string })[] {
  return followLines(join(folder, "events.jsonl"));
}

/** What the worker has said so far, for a job that ended without an answer. */
export function partialOutput(events: JobEvent[]): string {
  const findings = events.flatMap((event) => (event.type === "partial" ? event.text : []));
  const said = events.flatMap(
    (event) =>
      (event.type === "message" && event.message.role === "assistant" && event.message.content) ||
      [],
  );
  return [...new Set([...said.slice(-1), ...findings])].join("\n\n");
}

/** A job's conversation, with an answer supplied for each tool call that was cut short. */
export function readHistory(folder: string): Message[] {
  let messages: Message[] = [];
  for (const event of followEvents(folder)()) {
    if (event.type === "history") ({ messages } = event);
    if (event.type === "message") messages.push(event.message);
  }
  const answered = new Set(
    messages.flatMap((message) => (message.role === "tool" ? message.tool_call_id : [])),
  );
  return messages.flatMap((message): Message[] => {
    const open =
      message.role === "assistant"
        ? (message.tool_calls ?? []).filter(({ id }) => !answered.has(id))
        : [];
    return [
      message,
      ...open.map(
        ({ id }) =>
          ({
            role: "tool",
            tool_call_id: id,
            content: "The job ended before this finished.",
          }) as const,
      ),
    ];
  });
}

/** What the job is doing after this event, in a few words, if the event tells. */
export function activityOf(event: JobEvent): string | undefined {
  if (event.type === "step") return event.text;
  if (event.type !== "message") return undefined;
  const call =
    event.message.role === "assistant" ? event.message.tool_calls?.[0]?.function : undefined;
  return call ? formatExcerpt(`${call.name} ${call.arguments}`, 80) : "thinking";
}
