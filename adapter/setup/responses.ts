import { serverOf } from "../base/address.ts";
import { FrontierError, Refusal, toProblem } from "../base/errors.ts";
import { formatExcerpt } from "../base/format.ts";
import { type Host, identifyCaller } from "../base/host.ts";
import { toCount } from "../base/json.ts";
import { meter } from "../gate/meter.ts";
import type { Plan } from "../jobs/plan.ts";
import { bearer, readText, send } from "../models/http.ts";
import { FREE, findPrice } from "../models/prices.ts";
import { LOAD_MS } from "../models/server.ts";
import { type Finding, note } from "./finding.ts";

const say = (role: string, text: string) => ({
  type: "message",
  role,
  content: [{ type: "input_text", text }],
});
const TOOL = {
  type: "function",
  name: "wait",
  description: "Wait.",
  parameters: { type: "object", properties: {} },
};
const REQUEST = {
  ...{ stream: true, store: false, max_output_tokens: 16, reasoning: { summary: "auto" } },
  input: [say("developer", "Be brief."), say("developer", "Use no tool."), say("user", "Say OK.")],
  tools: [
    TOOL,
    {
      type: "namespace",
      name: "goals",
      description: "Goals.",
      tools: [{ ...TOOL, name: "get_goal" }],
    },
  ],
};

/** Sends what Codex would: a developer message, and a tool that is no function. Gives the obstacle, if there is one. */
export async function probeResponses(
  { backend, config }: Pick<Plan, "backend" | "config">,
  host: Host,
) {
  const { baseUrl, local, key } = backend;
  const { signal = new AbortController().signal } = host;
  const model = backend.model.id;
  const side = local ? "local" : "remote";
  const head = {
    ...identifyCaller(host),
    kind: "worker",
    side,
    provider: serverOf(baseUrl),
    model,
  } as const;
  const inputBytes = JSON.stringify(REQUEST).length;
  const size = {
    inputBytes,
    inputTokens: inputBytes >> 2,
    maxOutputTokens: REQUEST.max_output_tokens,
  };
  const terms = {
    price: local ? FREE : findPrice(model, config.prices),
    limits: config.advisor,
    apiKey: key?.value,
  };
  return meter({ head, ...size, ...terms, signal, onSettled() {} }, async (reply) => {
    const options = { headers: bearer(key?.value), signal, firstByteMs: LOAD_MS, idleMs: LOAD_MS };
    const response = await send(`${baseUrl}/responses`, {
      ...options,
      body: { model, ...REQUEST },
    });
    reply.accepted = response.status === 200;
    const text = await readText(response);
    const count = (name: string) =>
      toCount(Number(RegExp(`.*"${name}":\\s*(\\d+)`, "sy").exec(text)?.[1]));
    reply.counts = { inputTokens: count("input_tokens"), outputTokens: count("output_tokens") };
    if (reply.accepted && /"type":\s*"response\.(completed|incomplete)"/.test(text)) return;
    throw new FrontierError(
      "no_responses",
      `${response.status} ${key ? text.replaceAll(key.value, "[key]") : text}`,
    );
  }).then(
    () => undefined,
    (error): Finding => {
      signal.throwIfAborted();
      if (error instanceof Refusal) return note("not tested", error.message);
      return note(
        `the backend cannot serve it: /responses gave ${formatExcerpt(toProblem(error).message, 160)}`,
        "Use this backend from pi, or through `frontier delegate --harness codex`, which needs no /responses.",
      );
    },
  );
}
