import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { parseObject } from "../base/json.ts";

/** An agent's only server. It listens on loopback, under a secret path, while the agent runs. */
export interface Relay<Body> {
  baseUrl: string;
  /** Waits for the agent's next request to its model. */
  next: (signal: AbortSignal) => Promise<Body>;
  /** Answers the request that `next` gave, as a stream of these events. */
  answer: (events: object[]) => void;
  close: () => void;
}

const MODEL_ROUTES = ["chat/completions", "responses"];
const KEEP_ALIVE_MS = 10_000;

/** Opens a relay. `onGuard` answers the questions of pi's guard extension, and never rejects. */
export async function openRelay<Body extends object>(
  onGuard?: (question: object) => Promise<object>,
): Promise<Relay<Body>> {
  const prefix = `/${randomBytes(16).toString("hex")}/`;
  const arrivals = new EventEmitter();
  const open = new Set<ServerResponse>();
  let waiting: { body: Body; response: ServerResponse } | undefined;

  const hold = (response: ServerResponse, type: string) => {
    response.writeHead(200, { "content-type": type }).flushHeaders();
    open.add(response);
    response.on("close", () => open.delete(response));
  };
  const serve = async (request: IncomingMessage, response: ServerResponse) => {
    const route = request.url?.startsWith(prefix) ? request.url.slice(prefix.length) : "";
    // An agent that is killed in the middle of a request is reported by its supervisor.
    const body = route ? parseObject<Body>(await text(request).catch(() => "")) : undefined;
    if (body && MODEL_ROUTES.includes(route)) {
      hold(response, "text/event-stream");
      waiting = { body, response };
      arrivals.emit("request");
    } else if (body && onGuard && route === "guard") {
      hold(response, "application/json");
      response.end(JSON.stringify(await onGuard(body)));
    } else response.writeHead(404).end();
  };
  const server = createServer(serve);
  await once(server.listen(0, "127.0.0.1"), "listening");
  // A slow model or command must not trip the agent's own idle limit. Both types allow blank lines.
  const keepAlive = setInterval(() => {
    for (const response of open) if (!response.writableEnded) response.write("\n");
  }, KEEP_ALIVE_MS);

  const { port } = server.address() as AddressInfo;
  return {
    baseUrl: `http://127.0.0.1:${port}${prefix.slice(0, -1)}`,
    next: async (signal) => {
      while (!waiting) await once(arrivals, "request", { signal });
      return waiting.body;
    },
    answer: (events) => {
      waiting?.response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
      waiting = undefined;
    },
    close: () => {
      clearInterval(keepAlive);
      server.close().closeAllConnections();
    },
  };
}
