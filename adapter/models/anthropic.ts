import { listOf, toCount } from "../base/json.ts";
import { type Connection, type Reply, streamReply } from "./reply.ts";

/** One question, with no tools. */
export interface Question {
  model: string;
  system: string;
  prompt: string;
  maxTokens: number;
}

interface Counts {
  input_tokens?: number | null;
  output_tokens?: number | null;
  cache_read_input_tokens?: number | null;
  cache_creation_input_tokens?: number | null;
}

interface Event {
  type?: string;
  message?: { model?: string; usage?: Counts };
  delta?: { type?: string; text?: string; stop_reason?: string | null };
  usage?: Counts;
  /** From a gateway that ignores `stream`, the one event is the whole message. */
  content?: { text?: string }[];
  stop_reason?: string | null;
}

/** Streams one Messages API request into `reply`. */
export async function askAnthropic(
  connection: Connection,
  question: Question,
  reply: Reply,
): Promise<void> {
  const { model, system, prompt, maxTokens } = question;
  const body = {
    model,
    max_tokens: maxTokens,
    system,
    messages: [{ role: "user", content: prompt }],
    stream: true,
  };
  const headers = { "x-api-key": connection.apiKey ?? "", "anthropic-version": "2023-06-01" };
  const { counts } = reply;
  let uncached: number | undefined;
  let stopReason = "";
  await streamReply<Event>(
    `${connection.baseUrl}/v1/messages`,
    { ...connection, body, headers },
    reply,
    (event) => {
      // Counts are running totals, and a later event may leave some out.
      const usage = event.usage ?? event.message?.usage;
      uncached = toCount(usage?.input_tokens) ?? uncached;
      counts.cacheReadTokens =
        toCount(usage?.cache_read_input_tokens) ?? counts.cacheReadTokens ?? 0;
      counts.cacheWriteTokens =
        toCount(usage?.cache_creation_input_tokens) ?? counts.cacheWriteTokens ?? 0;
      if (uncached !== undefined)
        counts.inputTokens = uncached + counts.cacheReadTokens + counts.cacheWriteTokens;
      if (event.usage) counts.outputTokens = toCount(usage?.output_tokens) ?? counts.outputTokens;

      if (event.message?.model) reply.model = event.message.model;
      for (const { text = "" } of event.delta?.type === "text_delta"
        ? [event.delta]
        : listOf(event.content)) {
        reply.text += text;
        connection.onText?.(reply.text);
      }
      stopReason = (event.delta ?? event).stop_reason ?? stopReason;
      if (event.type !== "message_stop" && event.type !== "message") return;
      // The list of stop reasons keeps growing, so only the known good ones count as whole.
      reply.finish =
        stopReason === "refusal"
          ? "refusal"
          : /^(end_turn|stop_sequence)$/.test(stopReason)
            ? "stop"
            : "length";
    },
  );
}
