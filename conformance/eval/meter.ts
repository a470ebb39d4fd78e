// A proxy that counts every arm's tokens in the same way: from the server's own figures.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname } from "node:path";
import { text } from "node:stream/consumers";
import { readReply } from "./reply.ts";

export interface Counts {
  requests: number;
  /** The requests for which the server gave no figures, because it failed or was cut off. */
  uncountedRequests: number;
  promptTokens: number;
  /** The part of `promptTokens` that the server had in its cache. */
  cachedTokens: number;
  completionTokens: number;
}

export interface Meter {
  /** What the client uses in place of the server's base URL. */
  baseUrl: string;
  /** Hangs up on any request that is still open, and returns the totals. */
  stop: () => Promise<Counts>;
}

/** A chat request, and as much of the response as has arrived. */
interface Exchange {
  request: object;
  response: Buffer[];
}

/** Whether a proxy on loopback can stand in for this server without changing how it is treated. */
export function canMeter(baseUrl = ""): boolean {
  return /^http:\/\/(127\.0\.0\.1|localhost)[:/]/.test(baseUrl);
}

/** Starts a proxy for `baseUrl`. When it stops, it writes each chat to `transcriptPath`. */
export async function startMeter(baseUrl: string, transcriptPath: string): Promise<Meter> {
  const { origin, pathname } = new URL(baseUrl);
  const exchanges: Exchange[] = [];
  const proxy = createServer((incoming, outgoing) => {
    forward(origin, incoming, outgoing, exchanges).catch(() => outgoing.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const { port } = proxy.address() as AddressInfo;

  const stop = async () => {
    proxy.close().closeAllConnections();
    await once(proxy, "close");
    const chats = exchanges.map(({ request, response }) => ({
      request,
      reply: readReply(Buffer.concat(response).toString()),
    }));
    mkdirSync(dirname(transcriptPath), { recursive: true });
    writeFileSync(transcriptPath, `${JSON.stringify(chats, null, 2)}\n`);
    const usages = chats.flatMap(({ reply }) => reply.usage ?? []);
    const sum = (key: string) => usages.reduce((total, usage) => total + usage[key], 0);
    return {
      requests: chats.length,
      uncountedRequests: chats.length - usages.length,
      promptTokens: sum("promptTokens"),
      cachedTokens: sum("cachedTokens"),
      completionTokens: sum("completionTokens"),
    };
  };
  return { baseUrl: `http://127.0.0.1:${port}${pathname}`, stop };
}

async function forward(
  origin: string,
  incoming: IncomingMessage,
  outgoing: ServerResponse,
  exchanges: Exchange[],
): Promise<void> {
  let body = await text(incoming);
  const response: Buffer[] = [];
  if (incoming.url.endsWith("/chat/completions")) {
    const chat = JSON.parse(body);
    exchanges.push({ request: chat, response });
    body = JSON.stringify(askForCounts(chat));
  }
  const { authorization } = incoming.headers;
  const headers = { "content-type": "application/json", ...(authorization && { authorization }) };
  const upstream = request(origin + incoming.url, { method: incoming.method, headers });
  // The server must stop generating when the client hangs up, or it would slow the next task.
  outgoing.on("close", () => upstream.destroy());
  upstream.on("error", () => outgoing.destroy());
  upstream.end(body);

  const [answer] = await once(upstream, "response");
  outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
  for await (const chunk of answer) {
    response.push(chunk);
    outgoing.write(chunk);
  }
  outgoing.end();
}

/** A stream has counts only on request. llama.cpp's running counts also cover one that is cut. */
function askForCounts(chat: { stream?: boolean }): object {
  if (!chat.stream) return chat;
  return { ...chat, stream_options: { include_usage: true }, timings_per_token: true };
}
