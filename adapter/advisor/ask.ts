import { randomUUID } from "node:crypto";
import type { Usage } from "../../schemas/ledger-entry.ts";
import { FrontierError, hasCode, Refusal } from "../base/errors.ts";
import type { Config } from "../config/load.ts";
import { estimateTokens } from "../digest/tokens.ts";
import { callModel } from "../gate/call-model.ts";
import type { Payer } from "../gate/payer.ts";
import type { Endpoint } from "../models/endpoint.ts";
import { RequestFailure } from "../models/failure.ts";
import type { Message } from "../models/messages.ts";
import { addUsage, findPrice, NO_USAGE } from "../models/prices.ts";
import { alwaysReasons } from "../models/reasoning-models.ts";
import type { Reply } from "../models/reply.ts";
import type { Account } from "./account.ts";
import type { Advisor } from "./advisors.ts";

export interface Question {
  system: string;
  prompt: string;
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
  /** All that the consult used, failed requests included. */
  usage: Usage;
  cutOff: boolean;
  redacted: number;
  /** The advisors before this one, which gave no answer, and in `failures` the reason for each. */
  passedOver: string[];
  failures: string[];
}

/** Reasoning is billed as output and uses up the cap, so a small cap can buy no text at all. */
const REASONING_FACTOR = 4;
const SILENT_MS = 90_000;
const TOTAL_MS = 300_000;

/** Asks each advisor in turn until one answers. */
export async function askAdvisors(
  account: Account,
  question: Question,
  options: AskOptions,
): Promise<Answer> {
  const { caller, config, advisors, countsShare, secrets } = account;
  const inputTokens = estimateTokens(question.system) + estimateTokens(question.prompt);
  const id = randomUUID();
  let usage = NO_USAGE;
  let redacted = 0;
  const payer: Payer = {
    caller,
    kind: "consult",
    call: id,
    limits: config.advisor,
    consult: { id, inputTokens, countsShare },
    allowedByUser: options.allowedByUser,
    secrets,
    onCharge: (charge) => {
      usage = addUsage(usage, charge.usage);
      redacted += charge.redacted;
    },
  };
  const messages: Message[] = [
    { role: "system", content: question.system },
    { role: "user", content: question.prompt },
  ];

  const passedOver: string[] = [];
  const failures: string[] = [];
  const closedProviders = new Set<string>();
  for (const advisor of advisors.ready) {
    const { provider, model } = advisor;
    if (closedProviders.has(provider)) continue;
    const endpoint = toEndpoint(advisor, config);
    const factor = endpoint.reasonsUnseen ? REASONING_FACTOR : 1;
    const request = {
      messages,
      inputTokens,
      maxOutputTokens: config.advisor.maxOutputTokens * factor,
      fields: provider === "openai" ? { store: false } : {},
      signal: options.signal,
      onText: options.onText,
      inspect: requireAdvice,
    };
    try {
      const reply = await callModel(endpoint, request, payer);
      // A gateway, or a local server at the provider's address, may answer with another model.
      const answeredBy = reply.model?.includes(model) === false ? reply.model : model;
      const cutOff = reply.finish === "length";
      const facts = { provider, model: answeredBy, usage, cutOff, redacted, passedOver, failures };
      return { response: reply.text.trim(), ...facts };
    } catch (error) {
      if (error instanceof Refusal && failures.length > 0) {
        error.message += ` Before that, ${failures.join(" ")}`;
      }
      if (!(error instanceof RequestFailure)) throw error;
      passedOver.push(`${provider}/${model}`);
      failures.push(`${provider}/${model}: ${error.message}`);
      if (concernsProvider(error)) closedProviders.add(provider);
    }
  }
  const causes = [...failures, ...advisors.skipped].map((cause) => `\n- ${cause}`).join("");
  const code = failures.length > 0 ? "advisor_failed" : "no_advisor";
  throw new FrontierError(code, `No advisor answered. Carry on by yourself.${causes}`);
}

function toEndpoint({ provider, model, baseUrl, key }: Advisor, { prices }: Config): Endpoint {
  const isOpenAi = provider === "openai";
  const reasonsUnseen = alwaysReasons(model);
  return {
    wire: isOpenAi ? "chat" : "messages",
    baseUrl,
    apiKey: key.value,
    model,
    provider,
    side: "frontier",
    price: findPrice(`${provider}/${model}`, prices),
    isElsewhere: true,
    reasonsUnseen,
    capField: isOpenAi ? "max_completion_tokens" : "max_tokens",
    // Chat Completions sends nothing while a model reasons, so there silence is no sign of trouble.
    silentMs: isOpenAi && reasonsUnseen ? 0 : SILENT_MS,
    totalMs: TOTAL_MS,
  };
}

function requireAdvice({ finish, text }: Reply): void {
  if (finish === "refusal") {
    throw new RequestFailure("model_refused", "The model declined to answer. Reword the question.");
  }
  if (text.trim()) return;
  const next = finish === "length" ? "Raise advisor.maxOutputTokens." : "Try again.";
  throw new RequestFailure("empty_reply", `The reply was empty. ${next}`);
}

/** A provider's models share the account and the address. A 403 may concern one model alone. */
function concernsProvider(failure: RequestFailure): boolean {
  const isRejected = failure.status === 401;
  return isRejected || hasCode(failure, "credit_exhausted", "unreachable", "redirected");
}
