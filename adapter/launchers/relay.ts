import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { parseObject } from "../base/json.ts";

/** A worker's only server: it listens on loopback, under a secret path, for as long as the worker runs. */
export interface Relay<Body> {
  baseUrl: string;
  /** Waits for the worker's next model request. */
  next: () => Promise<Body>;
  /** Answers the request that `next` gave, as a stream of these events. */
  answer: (events: object[]) => void;
  close: () => void;
}

const KEEP_ALIVE_MS = 10_000;

/** Opens a relay. `onGuard` answers the questions of pi's guard extension. */
export async function openRelay<Body extends object>(
  onGuard?: (question: object) => object,
): Promise<Relay<Body>> {
  const secret = randomBytes(16).toString("hex");
  let arrival = deferred<Body>();
  let waiting: ServerResponse | undefined;
  const server = createServer(async (request, response) => {
    // A worker that is killed mid-request is an ending that its harness reports.
    const body = parseObject<Body>(await text(request).catch(() => ""));
    const route =
      request.url?.startsWith(`/${secret}/`) && body ? request.url.slice(secret.length + 2) : "";
    if (body && route === "guard" && onGuard)
      return void response.end(JSON.stringify(onGuard(body)));
    if (!body || !/^(chat\/completions|responses)$/.test(route))
      return void response.writeHead(404).end();
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    waiting = response;
    arrival.resolve(body);
  });
  // A slow model must not trip the worker's own idle limit.
  const timer = setInterval(() => waiting?.write(":\n\n"), KEEP_ALIVE_MS);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${secret}`,
    next: () => arrival.promise,
    answer: (events) => {
      arrival = deferred();
      waiting?.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
      waiting = undefined;
    },
    close: () => {
      clearInterval(timer);
      server.close().closeAllConnections();
    },
  };
}

function deferred<T>(): { promise: Promise<T>; resolve: (value: T) => void } {
  let resolve: (value: T) => void = () => {};
  const promise = new Promise<T>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}
