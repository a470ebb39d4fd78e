import { Agent, type IncomingMessage, request } from "node:http";
import type { Dispatcher } from "undici";
import { isLoopback } from "../base/address.ts";
import { describeNetworkError, describeSilence, RequestFailure } from "./failure.ts";

export interface HttpOptions {
  headers?: Record<string, string>;
  /** Sent as JSON, by POST. */
  body?: object;
  signal: AbortSignal | undefined;
  /** The longest silences, where 0 is no limit. */
  firstByteMs: number;
  idleMs: number;
  /** The advisor takes the same route at any address. */
  toAdvisor?: boolean;
}

interface HttpReply {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  /** The body, as it arrives. */
  pieces: AsyncIterable<string>;
}

interface Request {
  method: "GET" | "POST";
  headers: Record<string, string>;
  body: string | null;
  signal: AbortSignal | undefined;
}

const MAX_REPLY_BYTES = 64 * 2 ** 20;

// Our own, since the global ones belong to the host, and send loopback through the proxy too.
const dispatchers: { direct?: Dispatcher; proxied?: Dispatcher } = {};
let agent: Agent | undefined;

/** Sends one request. It follows no redirect, so a key reaches no second address. */
export async function send(url: string, options: HttpOptions): Promise<HttpReply> {
  const { body, signal } = options;
  const { origin, protocol } = new URL(url);
  const explain = (error: unknown) =>
    signal?.aborted ? signal.reason : describeNetworkError(error, origin, options);
  async function* decode(stream: AsyncIterable<Buffer>): AsyncGenerator<string> {
    const decoder = new TextDecoder();
    let bytes = 0;
    try {
      for await (const chunk of stream) {
        bytes += chunk.length;
        if (bytes > MAX_REPLY_BYTES)
          throw new RequestFailure(
            "broken_stream",
            `${origin} sent over 64 MB. Check the base URL.`,
          );
        yield decoder.decode(chunk, { stream: true });
      }
    } catch (error) {
      throw explain(error);
    }
  }
  const headers = { ...(body && { "content-type": "application/json" }), ...options.headers };
  const outgoing: Request = {
    method: body ? "POST" : "GET",
    headers,
    body: body ? JSON.stringify(body) : null,
    signal,
  };
  try {
    // A backend on this machine needs no TLS and no proxy, and undici would cost each job more than all else it does.
    const open =
      protocol === "http:" && isLoopback(url) && !options.toAdvisor ? openPlainly : openByUndici;
    const reply = await open(url, outgoing, options);
    return { status: reply.statusCode ?? 0, headers: reply.headers, pieces: decode(reply.body) };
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

async function openByUndici(url: string, outgoing: Request, { firstByteMs, idleMs }: HttpOptions) {
  const undici = await import("undici");
  const route = isLoopback(url) ? "direct" : "proxied";
  dispatchers[route] ??= route === "direct" ? new undici.Agent() : new undici.EnvHttpProxyAgent();
  return undici.request(url, {
    ...outgoing,
    headersTimeout: firstByteMs,
    bodyTimeout: idleMs,
    dispatcher: dispatchers[route],
  });
}

async function openPlainly(
  url: string,
  { body, ...outgoing }: Request,
  { firstByteMs, idleMs }: HttpOptions,
) {
  // An idle connection is dropped before a server would drop it.
  agent ??= new Agent({ keepAlive: true, timeout: 2000 });
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    let arrived: IncomingMessage | undefined;
    const sent = request(url, { ...outgoing, agent }, (incoming) => {
      arrived = incoming;
      sent.setTimeout(idleMs);
      resolve(incoming);
    });
    sent.setTimeout(firstByteMs).on("error", reject);
    sent.on("timeout", () =>
      (arrived ?? sent).destroy(
        describeSilence(new URL(url).origin, arrived ? idleMs : firstByteMs),
      ),
    );
    sent.end(body ?? undefined);
  });
  return { statusCode: reply.statusCode, headers: reply.headers, body: reply };
}
