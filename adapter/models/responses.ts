import { toCount } from "../base/json.ts";
import type { WireRequest } from "./endpoint.ts";
import { RequestFailure } from "./failure.ts";
import { bearer, readText, send } from "./http.ts";
import type { Connection, Reply } from "./reply.ts";

/**
 * Sends one request to the Responses API, as Codex would. Only `setup` does so, to learn whether a
 * server can serve the user's own Codex. So it reads the counts and the ending, and not the text.
 */
export async function askResponses(
  connection: Connection,
  { model, messages, fields }: WireRequest,
  reply: Reply,
): Promise<void> {
  const input = messages.map(({ role, content }) => ({
    type: "message",
    role: role === "system" ? "developer" : role,
    content: [{ type: "input_text", text: content }],
  }));
  const response = await send(`${connection.baseUrl}/responses`, {
    ...connection,
    headers: bearer(connection.apiKey),
    body: { ...fields, model, input, stream: true, store: false },
  });
  reply.accepted = response.status === 200;
  const events = await readText(response);
  reply.counts = {
    inputTokens: lastCount(events, /"input_tokens":\s*(\d+)/g),
    outputTokens: lastCount(events, /"output_tokens":\s*(\d+)/g),
  };
  if (!reply.accepted || !/"type":\s*"response\.(completed|incomplete)"/.test(events)) {
    throw new RequestFailure("no_responses", `${response.status} ${events}`);
  }
  reply.finish = "stop";
}

function lastCount(events: string, pattern: RegExp): number | undefined {
  const last = [...events.matchAll(pattern)].at(-1);
  return toCount(Number(last?.[1]));
}
