import { join } from "node:path";
import type { Check } from "../../schemas/job.ts";
import type { Usage } from "../../schemas/ledger-entry.ts";
import { formatExcerpt } from "../base/format.ts";
import { callsIn, type Message } from "../models/messages.ts";
import { appendLine, followLines } from "../state/lines.ts";
import type { WorkerEvent } from "../worker/events.ts";

/** What happens in a job. The log is also the worker's history, and all that a lost job leaves. */
export type JobEvent =
  | Extract<WorkerEvent, { type: "message" | "history" | "partial" }>
  /** With `isCheck`, the step is a run of the job's check. */
  | { type: "step"; text: string; isCheck?: true }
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
  const messages = events.flatMap((event) => (event.type === "message" ? event.message : []));
  const lastWords = messages.findLast(({ role, content }) => role === "assistant" && content);
  const pieces = lastWords ? [lastWords.content, ...findings] : findings;
  return [...new Set(pieces)].join("\n\n");
}

/** A job's conversation, as far as it got. */
export function readHistory(folder: string): Message[] {
  let messages: Message[] = [];
  for (const event of followEvents(folder)()) {
    if (event.type === "history") ({ messages } = event);
    if (event.type === "message") messages.push(event.message);
  }
  return messages;
}

/** What the job is doing after this event, in a few words, if the event tells. */
export function activityOf(event: JobEvent): string | undefined {
  if (event.type === "step") return event.text;
  if (event.type !== "message") return undefined;
  const call = callsIn(event.message)[0]?.function;
  return call ? formatExcerpt(`${call.name} ${call.arguments}`, 80) : "thinking";
}
