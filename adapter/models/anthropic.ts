import { listOf, toCount } from "../base/json.ts";
import type { WireRequest } from "./endpoint.ts";
import { type Connection, type Reply, streamReply, type TokenCounts } from "./reply.ts";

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

/** Streams one Messages API request, with no tools, into `reply`. */
export async function askAnthropic(
  connection: Connection,
  { model, messages, fields }: WireRequest,
  reply: Reply,
): Promise<void> {
  const system = messages.find(({ role }) => role === "system")?.content;
  const turns = messages.filter(({ role }) => role !== "system");
  const body = { ...fields, model, system, messages: turns, stream: true };
  const headers = { "x-api-key": connection.apiKey ?? "", "anthropic-version": "2023-06-01" };
  const url = `${connection.baseUrl}/v1/messages`;
  const counts: Counts = {};
  let stopReason = "";
  await streamReply<Event>(url, { ...connection, body, headers }, reply, (event) => {
    // The first event's output count is only a start. Later events may leave any count out.
    const given = event.usage ?? { ...event.message?.usage, output_tokens: null };
    const known = Object.entries(given).filter(([, count]) => toCount(count) !== undefined);
    Object.assign(counts, Object.fromEntries(known));
    reply.counts = toTokenCounts(counts);

    if (event.message?.model) reply.model = event.message.model;
    const pieces = event.delta?.type === "text_delta" ? [event.delta] : listOf(event.content);
    for (const { text = "" } of pieces) {
      reply.text += text;
      connection.onText?.(reply.text);
    }
    stopReason = (event.delta ?? event).stop_reason ?? stopReason;
    const isLast = event.type === "message_stop" || event.type === "message";
    if (isLast) reply.finish = toFinish(stopReason);
  });
}

function toTokenCounts(counts: Counts): TokenCounts {
  const cacheReadTokens = counts.cache_read_input_tokens ?? 0;
  const cacheWriteTokens = counts.cache_creation_input_tokens ?? 0;
  const inputTokens = (counts.input_tokens ?? 0) + cacheReadTokens + cacheWriteTokens;
  // Some gateways send zeros when they have not counted. No real prompt is free.
  return {
    inputTokens: inputTokens || undefined,
    outputTokens: counts.output_tokens || undefined,
    cacheReadTokens,
    cacheWriteTokens,
  };
}

/** The list of stop reasons keeps growing, so only the known good ones count as whole. */
function toFinish(stopReason: string): Reply["finish"] {
  if (stopReason === "refusal") return "refusal";
  return stopReason === "end_turn" || stopReason === "stop_sequence" ? "stop" : "length";
}
