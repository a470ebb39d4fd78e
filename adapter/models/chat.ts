import { listOf, toCount } from "../base/json.ts";
import { bearer } from "./http.ts";
import { type Connection, type Reply, streamReply, type ToolCall } from "./reply.ts";

export type Message =
  | { role: "system" | "user"; content: string }
  | { role: "assistant"; content: string; tool_calls?: ToolCall[] }
  | { role: "tool"; content: string; tool_call_id: string };

export interface Tool {
  name: string;
  description: string;
  parameters: {
    type: "object";
    properties: Record<string, { type?: string; enum?: string[] }>;
    required?: string[];
  };
}

export interface ChatRequest {
  model: string;
  messages: Message[];
  tools?: Tool[];
  /** Fields that differ between servers, such as the name of the output cap. */
  extra: object;
}

interface Delta {
  content?: string | null;
  refusal?: string | null;
  reasoning?: string;
  reasoning_content?: string;
  reasoning_text?: string;
  tool_calls?: {
    index?: number;
    id?: string;
    function?: { name?: string; arguments?: string | object };
  }[];
}

interface Chunk {
  model?: string;
  choices?: { delta?: Delta; message?: Delta; finish_reason?: string | null }[];
  usage?: {
    prompt_tokens?: number;
    completion_tokens?: number;
    prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number };
  } | null;
}

/** Streams one Chat Completions request into `reply`. It serves the advisor's OpenAI models and every worker. */
export async function chat(
  connection: Connection,
  request: ChatRequest,
  reply: Reply,
): Promise<void> {
  const { model, messages, tools = [], extra } = request;
  const body = {
    model,
    messages,
    ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: "function", function: tool })) }),
    stream: true,
    stream_options: { include_usage: true },
    ...extra,
  };
  const options = { ...connection, body, headers: bearer(connection.apiKey) };
  const calls = new Map<number, ToolCall>();
  let refused = false;
  await streamReply<Chunk>(
    `${connection.baseUrl}/chat/completions`,
    options,
    reply,
    ({ model, choices, usage }) => {
      // oMLX's keep-alive chunks name a model of their own.
      if (typeof model === "string" && model && model !== "keepalive") reply.model = model;
      if (usage) {
        reply.counts = {
          // Some servers send zeros when they have not counted.
          inputTokens: toCount(usage.prompt_tokens) || undefined,
          outputTokens: usage.prompt_tokens ? toCount(usage.completion_tokens) : undefined,
          cacheReadTokens: toCount(usage.prompt_tokens_details?.cached_tokens),
          cacheWriteTokens: toCount(usage.prompt_tokens_details?.cache_write_tokens),
        };
      }
      const [choice] = listOf(choices);
      const delta = choice?.delta ?? choice?.message ?? {};
      reply.reasoning += delta.reasoning_content ?? delta.reasoning ?? delta.reasoning_text ?? "";
      addToolCalls(delta, calls, reply);
      if (typeof delta.content === "string" && delta.content) {
        reply.text += delta.content;
        connection.onText?.(reply.text);
      }
      refused ||= Boolean(delta.refusal) || choice?.finish_reason === "content_filter";
      if (choice?.finish_reason && !/^(error|abort)$/.test(choice.finish_reason)) {
        reply.finish = refused ? "refusal" : choice.finish_reason === "length" ? "length" : "stop";
      }
    },
  );
}

function addToolCalls(delta: Delta, open: Map<number, ToolCall>, reply: Reply): void {
  for (const [position, { index = position, id, function: part }] of listOf(
    delta.tool_calls,
  ).entries()) {
    let call = open.get(index);
    // Older Ollama numbers every call 0, so a new id also starts a new call.
    if (!call || (id && call.id && id !== call.id && part?.name)) {
      call = { id: id ?? "", type: "function", function: { name: "", arguments: "" } };
      open.set(index, call);
      reply.toolCalls.push(call);
    }
    call.function.name ||= part?.name ?? "";
    const given = part?.arguments ?? "";
    call.function.arguments += typeof given === "string" ? given : JSON.stringify(given);
  }
}
