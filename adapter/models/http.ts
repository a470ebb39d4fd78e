import { Agent, type IncomingMessage, request } from "node:http";
import type { Dispatcher } from "undici";
import { isLoopback } from "../base/address.ts";
import { describeNetworkError, describeSilence, RequestFailure } from "./failure.ts";

export interface HttpOptions {
  headers?: Record<string, string>;
  /** A request with a body is a POST, and the body is sent as JSON. */
  body?: object;
  signal: AbortSignal | undefined;
  /** The longest wait for the reply to begin, or 0 for no limit. */
  firstByteMs: number;
  /** The longest silence after that, or 0 for no limit. */
  idleMs: number;
}

interface HttpReply {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  /** The body, as it arrives. */
  pieces: AsyncIterable<string>;
}

interface Outgoing {
  method: "GET" | "POST";
  headers: Record<string, string>;
  body: string | null;
  signal: AbortSignal | undefined;
}

const MAX_REPLY_BYTES = 64 * 2 ** 20;
/** An idle connection is dropped after this long, which is before a server would drop it. */
const KEEP_ALIVE_MS = 2000;

// The global connection pools belong to the host, and may send even loopback through a proxy.
const dispatchers: { direct?: Dispatcher; proxied?: Dispatcher } = {};
let agent: Agent | undefined;

/** Sends one request. It follows no redirect, so a key reaches no second address. */
export async function send(url: string, options: HttpOptions): Promise<HttpReply> {
  const { body, signal } = options;
  const { origin, protocol } = new URL(url);
  const explain = (error: unknown) =>
    signal?.aborted ? signal.reason : describeNetworkError(error, origin, options);
  const outgoing: Outgoing = {
    method: body ? "POST" : "GET",
    headers: { ...(body && { "content-type": "application/json" }), ...options.headers },
    body: body ? JSON.stringify(body) : null,
    signal,
  };
  // A server on this machine needs neither TLS nor a proxy. Loading undici for it would cost three
  // empty Node starts, of the five that docs/benchmarks.md allows a whole delegation.
  const isPlainLoopback = protocol === "http:" && isLoopback(url);
  const open = isPlainLoopback ? openWithNode : openWithUndici;
  try {
    const reply = await open(url, outgoing, options);
    const pieces = decode(reply.body, origin, explain);
    return { status: reply.statusCode ?? 0, headers: reply.headers, pieces };
  } catch (error) {
    throw explain(error);
  }
}

/** Reads a whole body. */
export async function readText({ pieces }: HttpReply): Promise<string> {
  let text = "";
  for await (const piece of pieces) text += piece;
  return text;
}

/** The header that carries a key, if there is one. */
export function bearer(key: string | undefined): Record<string, string> {
  return key ? { authorization: `Bearer ${key}` } : {};
}

async function* decode(
  stream: AsyncIterable<Buffer>,
  origin: string,
  explain: (error: unknown) => unknown,
): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let bytes = 0;
  try {
    for await (const chunk of stream) {
      bytes += chunk.length;
      if (bytes > MAX_REPLY_BYTES) {
        throw new RequestFailure("broken_stream", `${origin} sent over 64 MB. Check the base URL.`);
      }
      yield decoder.decode(chunk, { stream: true });
    }
  } catch (error) {
    throw explain(error);
  }
}

async function openWithUndici(url: string, outgoing: Outgoing, waits: HttpOptions) {
  const undici = await import("undici");
  const route = isLoopback(url) ? "direct" : "proxied";
  dispatchers[route] ??= route === "direct" ? new undici.Agent() : new undici.EnvHttpProxyAgent();
  return undici.request(url, {
    ...outgoing,
    headersTimeout: waits.firstByteMs,
    bodyTimeout: waits.idleMs,
    dispatcher: dispatchers[route],
  });
}

async function openWithNode(url: string, { body, ...outgoing }: Outgoing, waits: HttpOptions) {
  const { origin } = new URL(url);
  agent ??= new Agent({ keepAlive: true, timeout: KEEP_ALIVE_MS });
  const sent = request(url, { ...outgoing, agent });
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    let arrived: IncomingMessage | undefined;
    sent.on("error", reject);
    sent.on("response", (incoming) => {
      arrived = incoming;
      sent.setTimeout(waits.idleMs);
      resolve(incoming);
    });
    sent.on("timeout", () => {
      if (arrived) arrived.destroy(describeSilence(origin, waits.idleMs));
      else sent.destroy(describeSilence(origin, waits.firstByteMs));
    });
    sent.setTimeout(waits.firstByteMs);
    sent.end(body ?? undefined);
  });
  return { statusCode: reply.statusCode, headers: reply.headers, body: reply };
}
