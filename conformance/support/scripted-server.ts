// A model server on loopback whose replies come from a script. It speaks Chat Completions, Responses and Messages.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { type Said, toEvents } from "./wire-formats.ts";

interface WireMessage {
  role?: string;
  type?: string;
  content?: string | { text?: string; content?: unknown }[] | null;
  output?: unknown;
}

/** One model request, as the script sees it. */
export interface Seen {
  path: string;
  headers: IncomingHttpHeaders;
  /** The body as it was sent. */
  raw: string;
  body: {
    model?: string;
    messages?: WireMessage[];
    input?: WireMessage[];
    tools?: { name?: string; function?: { name: string } }[];
  };
  tools: string[];
  /** The replies that the model has already given in this conversation. */
  turn: number;
  /** The text of the last message: the task, or a tool's output. */
  last: string;
}

/** A reply: text, or text and calls, or an HTTP error, or a function that writes the response itself. */
export type Step =
  | string
  | Said
  | { status: number; headers?: Record<string, string>; body?: unknown }
  | ((response: ServerResponse) => void);

export interface ServerOptions {
  models?: string[];
  contextWindow?: number;
  /** Replies to other routes, by path: JSON, or a function that gets the request's body and gives a step. */
  routes?: Record<string, object | ((body: string) => Step)>;
}

/** Starts a server. A list is played by turn, and its last step is repeated. */
export async function startScriptedServer(
  script: Step[] | ((seen: Seen) => Step | Promise<Step>),
  options: ServerOptions = {},
) {
  const { models = ["small"], contextWindow = 32_768 } = options;
  const routes: ServerOptions["routes"] = {
    "/v1/models": { data: models.map((id) => ({ id, max_model_len: contextWindow })) },
    ...options.routes,
  };
  const state = {
    requests: [] as Seen[],
    probes: [] as Pick<Seen, "path" | "headers">[],
    inFlight: 0,
    mostInFlight: 0,
  };
  const server = createServer(async (request, response) => {
    const raw = await readText(request).catch(() => undefined);
    if (raw === undefined) return;
    const path = request.url?.split("?")[0] ?? "";
    const route = routes[path];
    if (
      route ||
      !/\/(chat\/completions|responses|messages)$/.test(path) ||
      !raw.includes('"model"')
    ) {
      state.probes.push({ path, headers: request.headers });
      const step =
        typeof route === "function"
          ? route(raw)
          : { status: route ? 200 : 404, body: route ?? { error: { message: "Not found" } } };
      return respond(response, step, describe(path, request.headers, "{}"));
    }
    const seen = describe(path, request.headers, raw);
    state.requests.push(seen);
    state.mostInFlight = Math.max(state.mostInFlight, ++state.inFlight);
    const step = Array.isArray(script)
      ? script[Math.min(seen.turn, script.length - 1)]
      : await script(seen);
    state.inFlight--;
    respond(response, step ?? "", seen);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return Object.assign(state, {
    origin,
    baseUrl: `${origin}/v1`,
    close: () => server.close().closeAllConnections(),
  });
}

/** A step that calls one tool. */
export function call(name: string, args: object | string): Said {
  return { calls: [{ name, args }] };
}

/** A step that never answers. */
export const HANG: Step = () => {};

function describe(path: string, headers: IncomingHttpHeaders, raw: string): Seen {
  const body: Seen["body"] = JSON.parse(raw);
  const messages = [body.messages ?? body.input ?? []].flat();
  const flatten = (value: unknown): string =>
    Array.isArray(value)
      ? value.map((part) => flatten(part.text ?? part.content)).join("\n")
      : `${value ?? ""}`;
  const last = messages.findLast(({ role }) => role !== "system");
  return {
    ...{ path, headers, raw, body },
    tools: (body.tools ?? []).map((tool) => tool.function?.name ?? tool.name ?? ""),
    turn: messages.filter(({ role, type }) => role === "assistant" || type === "function_call")
      .length,
    last: flatten(last?.content ?? last?.output),
  };
}

function respond(response: ServerResponse, step: Step, seen: Seen): void {
  if (typeof step === "function") step(response);
  else if (typeof step === "object" && "status" in step) {
    response.writeHead(step.status, { "content-type": "application/json", ...step.headers });
    response.end(typeof step.body === "string" ? step.body : JSON.stringify(step.body));
  } else {
    const said = typeof step === "string" ? { text: step } : step;
    const usage = {
      input: Math.ceil(seen.raw.length / 4),
      output: Math.ceil(JSON.stringify(said).length / 4),
    };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(toEvents(seen.path, { model: seen.body.model, usage, ...said }).join(""));
  }
}
