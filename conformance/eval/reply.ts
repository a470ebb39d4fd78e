interface Usage {
  promptTokens: number;
  cachedTokens: number;
  completionTokens: number;
}

interface Reply {
  text: string;
  /** Each tool call's name, followed by its arguments. */
  calls: string[];
  finishReason?: string;
  error?: unknown;
  /** The last counts that the server gave. */
  usage?: Usage;
}

/** Reads the body of a chat response, which may be one object, a stream, or the start of one. */
export function readReply(body: string): Reply {
  const reply: Reply = { text: "", calls: [] };
  const events = body.match(/(?<=^data: ?)\{.*/gm) ?? [body];
  for (const event of events.flatMap(parseIfWhole)) {
    const choice = event.choices?.[0];
    const message = choice?.delta ?? choice?.message;
    reply.text += message?.content ?? "";
    for (const [position, call] of (message?.tool_calls ?? []).entries()) {
      const at = call.index ?? position;
      reply.calls[at] ??= `${call.function?.name} `;
      reply.calls[at] += call.function?.arguments ?? "";
    }
    reply.finishReason = choice?.finish_reason ?? reply.finishReason;
    reply.error = event.error ?? reply.error;
    reply.usage = readUsage(event) ?? reply.usage;
  }
  return reply;
}

function parseIfWhole(event: string) {
  try {
    return [JSON.parse(event)];
  } catch {
    // The last event of a stream that was cut off may be incomplete.
    return [];
  }
}

function readUsage({ usage, timings }): Usage | undefined {
  if (usage) {
    return {
      promptTokens: usage.prompt_tokens,
      cachedTokens: usage.prompt_tokens_details?.cached_tokens ?? 0,
      completionTokens: usage.completion_tokens,
    };
  }
  if (!timings) return undefined;
  return {
    promptTokens: timings.cache_n + timings.prompt_n,
    cachedTokens: timings.cache_n,
    completionTokens: timings.predicted_n,
  };
}
