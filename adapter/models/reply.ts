import { createParser } from "eventsource-parser";
import { parseObject } from "../base/json.ts";
import { describeErrorReply, type ErrorBody, RequestFailure } from "./failure.ts";
import { type HttpOptions, readText, send } from "./http.ts";

export interface ToolCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
}

export interface TokenCounts {
  /** The whole prompt, cached tokens included. */
  inputTokens?: number | undefined;
  outputTokens?: number | undefined;
  cacheReadTokens?: number | undefined;
  cacheWriteTokens?: number | undefined;
}

/** A model's reply. A client fills it in as it arrives, so that a broken one can still be charged and kept. */
export interface Reply {
  text: string;
  reasoning: string;
  toolCalls: ToolCall[];
  counts: TokenCounts;
  /** The server accepted the request, and so may bill it. */
  accepted: boolean;
  model?: string;
  finish?: "stop" | "length" | "refusal";
}

/** Where a request goes, and how long it may be silent. */
export interface Connection extends Pick<HttpOptions, "firstByteMs" | "idleMs" | "toAdvisor"> {
  baseUrl: string;
  apiKey: string | undefined;
  signal: AbortSignal;
  onText?: ((textSoFar: string) => void) | undefined;
}

const LINGER_MS = 250;

/** A reply with nothing in it yet. */
export function emptyReply(): Reply {
  return { text: "", reasoning: "", toolCalls: [], counts: {}, accepted: false };
}

/**
 * Posts a request and hands each event of the reply to `onEvent`. A server that ignores `stream` gives one event.
 * Throws unless the events set `reply.finish`.
 */
export async function streamReply<Event extends object>(
  url: string,
  options: HttpOptions & Pick<Connection, "signal">,
  reply: Reply,
  onEvent: (event: Event) => void,
): Promise<void> {
  const lingered = new AbortController();
  const signal = AbortSignal.any([options.signal, lingered.signal]);
  const response = await send(url, { ...options, signal });
  const { status, headers } = response;
  if (status < 200 || status >= 300)
    throw describeErrorReply(status, headers, await readText(response));
  const type = `${headers["content-type"]}`;
  // Some proxies label a real stream as a page. Its first event settles that.
  reply.accepted = !type.includes("text/html");
  // Set by the last event. The answer is whole then, however the connection ends; a clean end lets it be used again.
  let linger: NodeJS.Timeout | undefined;
  const take = (data: string) => {
    reply.accepted = true;
    const event = parseObject<Event & ErrorBody & { type?: string }>(data);
    if (data === "[DONE]" || event?.type === "message_stop")
      linger ??= setTimeout(() => lingered.abort(), LINGER_MS);
    if (event?.error) throw describeErrorReply(200, headers, data);
    if (event) onEvent(event);
    else if (!/^\s*(\[DONE\])?\s*$/.test(data)) {
      throw new RequestFailure(
        "broken_stream",
        "Part of the reply is not JSON. Check the base URL.",
        0,
      );
    }
  };
  if (type.includes("application/json")) take(await readText(response));
  else {
    const parser = createParser({ onEvent: ({ data }) => take(data) });
    try {
      for await (const piece of response.pieces) parser.feed(piece);
      parser.feed("\n\n");
    } catch (error) {
      if (!linger || !reply.finish) throw lingered.signal.aborted ? unfinished() : error;
    } finally {
      clearTimeout(linger);
    }
  }
  if (!reply.accepted)
    throw new RequestFailure(
      "broken_stream",
      "The server sent a web page, not a reply. Check the base URL.",
    );
  if (!reply.finish) throw unfinished();
}

function unfinished(): RequestFailure {
  return new RequestFailure(
    "broken_stream",
    "The reply ended before it was complete. Try again.",
    0,
  );
}
