import { randomUUID } from "node:crypto";
import type { Usage } from "../../schemas/ledger-entry.ts";
import { FrontierError, Refusal } from "../base/errors.ts";
import type { Caller } from "../base/host.ts";
import type { Config } from "../config/load.ts";
import { estimateTokens } from "../digest/tokens.ts";
import { meter } from "../gate/meter.ts";
import { askAnthropic, type Question } from "../models/anthropic.ts";
import { chat, type Message } from "../models/chat.ts";
import { RequestFailure, withRetries } from "../models/failure.ts";
import { addUsage, findPrice, NO_USAGE } from "../models/prices.ts";
import type { Connection, Reply } from "../models/reply.ts";
import type { Advisor, Advisors } from "./advisors.ts";

/** Who pays for a consult, and under which rules. */
export interface Account {
  caller: Caller;
  config: Config;
  advisors: Advisors;
  /** Whether `advisor.maxShare` applies. */
  countsShare: boolean;
}

export interface AskOptions {
  signal: AbortSignal;
  allowedByUser?: boolean;
  onText?: ((textSoFar: string) => void) | undefined;
}

export interface Answer {
  response: string;
  provider: string;
  model: string;
  /** All that the consult used, failed attempts included. */
  usage: Usage;
  cutOff: boolean;
  /** Why each advisor before this one gave no answer. */
  failures: string[];
}

// Reasoning is billed as output and uses up the cap, so a small cap can buy no text at all.
const ALWAYS_REASONS = /^(claude-(opus-5-[5-9]|opus-[6-9]|fable)|gpt-[5-9]|o\d)/;
const REASONING_FACTOR = 4;
const SILENT_MS = 90_000;
const TOTAL_MS = 300_000;

/** Asks each advisor in turn until one answers. Every request passes the gate. */
export async function askAdvisors(
  account: Account,
  text: Pick<Question, "system" | "prompt">,
  options: AskOptions,
): Promise<Answer> {
  const { caller, config, advisors, countsShare } = account;
  const inputTokens = estimateTokens(text.system) + estimateTokens(text.prompt);
  const consult = { id: randomUUID(), inputTokens, countsShare };
  const failures: string[] = [];
  const closed = new Set<string>();
  let usage = NO_USAGE;
  for (const advisor of advisors.ready) {
    const { provider, model } = advisor;
    if (closed.has(provider)) continue;
    const reasonsUnseen = ALWAYS_REASONS.test(model);
    const maxTokens = config.advisor.maxOutputTokens * (reasonsUnseen ? REASONING_FACTOR : 1);
    const request = {
      ...options,
      head: {
        ...caller,
        kind: "consult",
        call: consult.id,
        side: "frontier",
        provider,
        model,
      } as const,
      price: findPrice(`${provider}/${model}`, config.prices),
      limits: config.advisor,
      consult,
      inputTokens,
      inputBytes: Buffer.byteLength(text.system + text.prompt),
      maxOutputTokens: maxTokens,
      reasonsUnseen,
      apiKey: advisor.key.value,
      onSettled: (used: Usage) => {
        usage = addUsage(usage, used);
      },
    };
    try {
      const question = { ...text, model, maxTokens };
      const reply = await withRetries(options.signal, () =>
        meter(request, (into) => ask(advisor, question, options, into)),
      );
      // A gateway, or a local server at the provider's address, may answer with another model.
      const answeredBy = reply.model?.includes(model) === false ? reply.model : model;
      return {
        response: reply.text.trim(),
        provider,
        model: answeredBy,
        usage,
        cutOff: reply.finish === "length",
        failures,
      };
    } catch (error) {
      if (error instanceof Refusal && failures.length > 0)
        error.message += ` Before that, ${failures.join(" ")}`;
      if (!(error instanceof RequestFailure)) throw error;
      failures.push(`${provider}/${model}: ${error.message}`);
      // The provider's other models share the account and the address. A 403 may concern one model alone.
      if (
        /^(credit_exhausted|unreachable|redirected)$/.test(error.code) ||
        error.message.startsWith("HTTP 401")
      )
        closed.add(provider);
    }
  }
  const causes = [...failures, ...advisors.skipped].map((cause) => `\n- ${cause}`).join("");
  const code = failures.length > 0 ? "advisor_failed" : "no_advisor";
  throw new FrontierError(code, `No advisor answered. Carry on by yourself.${causes}`);
}

async function ask(
  advisor: Advisor,
  question: Question,
  { signal, onText }: AskOptions,
  reply: Reply,
): Promise<void> {
  const deadline = new AbortController();
  const late = new RequestFailure(
    "timed_out",
    `No whole answer came in ${TOTAL_MS / 1000} s. Try again later.`,
  );
  const timer = setTimeout(() => deadline.abort(late), TOTAL_MS);
  // Chat Completions sends nothing at all while a model reasons, so there silence is no sign of trouble.
  const silentMs =
    advisor.provider === "openai" && ALWAYS_REASONS.test(advisor.model) ? 0 : SILENT_MS;
  const connection = {
    firstByteMs: silentMs,
    idleMs: silentMs,
    toAdvisor: true,
    baseUrl: advisor.baseUrl,
    apiKey: advisor.key.value,
    onText,
    signal: AbortSignal.any([signal, deadline.signal]),
  };
  try {
    await (advisor.provider === "anthropic" ? askAnthropic : askOpenAi)(
      connection,
      question,
      reply,
    );
  } finally {
    clearTimeout(timer);
  }
  if (reply.finish === "refusal")
    throw new RequestFailure("model_refused", "The model declined to answer. Reword the question.");
  if (reply.text.trim()) return;
  const next = reply.finish === "length" ? "Raise advisor.maxOutputTokens." : "Try again.";
  throw new RequestFailure("empty_reply", `The reply was empty. ${next}`);
}

function askOpenAi(
  connection: Connection,
  { model, system, prompt, maxTokens }: Question,
  reply: Reply,
) {
  const messages: Message[] = [
    { role: "system", content: system },
    { role: "user", content: prompt },
  ];
  return chat(
    connection,
    { model, messages, extra: { max_completion_tokens: maxTokens, store: false } },
    reply,
  );
}
