import type { AdvisorLimits, Price } from "../../schemas/config.ts";
import type { Usage } from "../../schemas/ledger-entry.ts";
import { FrontierError, toProblem } from "../base/errors.ts";
import { estimateTokens } from "../digest/tokens.ts";
import { type EntryHead, makeEntry } from "../ledger/ledger.ts";
import { NO_USAGE, toUsage } from "../models/prices.ts";
import { emptyReply, type Reply } from "../models/reply.ts";
import type { Spend } from "./decide.ts";
import { reserve, settle } from "./reserve.ts";

/** One model request, as the gate and the ledger see it. */
interface MeteredRequest {
  head: EntryHead;
  price: Price | undefined;
  limits: AdvisorLimits;
  consult?: Spend["consult"];
  allowedByUser?: boolean;
  inputBytes: number;
  inputTokens: number;
  maxOutputTokens: number;
  /** The model bills for reasoning that it does not send. */
  reasonsUnseen?: boolean;
  /** A key that must not come back in an error message. */
  apiKey: string | undefined;
  signal: AbortSignal;
  /** Called once the request has ended, well or not. */
  onSettled: (usage: Usage, reply: Reply) => void;
}

// The role markers and the like that a server wraps around a prompt.
const FRAMING_TOKENS = 64;

/** The only way to a model. Unless the request is local, its worst case is reserved first; it always ends in the ledger. */
export async function meter(
  request: MeteredRequest,
  send: (reply: Reply) => Promise<void>,
): Promise<Reply> {
  const { head, price, inputBytes, maxOutputTokens, apiKey, signal } = request;
  signal.throwIfAborted();
  // No tokenizer makes more tokens than there are bytes, and a cache write is the dearest way to send them.
  const inputTokens = inputBytes + FRAMING_TOKENS;
  const dearest = price && {
    input: Math.max(price.input, price.cacheWrite ?? 0),
    output: price.output,
  };
  const entry = makeEntry(head, {
    outcome: "lost",
    usage: toUsage({ inputTokens, outputTokens: maxOutputTokens }, dearest, true),
  });
  if (head.side !== "local") await reserve(entry, request);

  const reply = emptyReply();
  const startedAt = Date.now();
  let code: string | undefined;
  let gaveUp = false;
  try {
    await send(reply);
    return reply;
  } catch (error) {
    ({ code } = toProblem(error));
    // A request that we gave up on may still have been served.
    gaveUp = signal.aborted || code === "timed_out";
    if (apiKey && apiKey.length >= 8 && error instanceof FrontierError)
      error.message = error.message.replaceAll(apiKey, "<key>");
    throw error;
  } finally {
    const usage =
      reply.accepted || gaveUp
        ? usageOf(reply, request, gaveUp || code === "broken_stream")
        : NO_USAGE;
    const latencyMs = Date.now() - startedAt;
    settle({
      ...entry,
      model: reply.model ?? head.model,
      usage,
      latencyMs,
      outcome: code ? "failed" : "ok",
      code,
    });
    request.onSettled(usage, reply);
  }
}

function usageOf(
  { counts, text, reasoning, toolCalls }: Reply,
  request: MeteredRequest,
  cutShort: boolean,
): Usage {
  const { inputTokens, maxOutputTokens, reasonsUnseen, price } = request;
  const estimated = counts.inputTokens === undefined || counts.outputTokens === undefined;
  const written = () =>
    estimateTokens(
      text + reasoning + toolCalls.map((call) => JSON.stringify(call.function)).join(""),
    );
  const outputTokens =
    counts.outputTokens ??
    Math.min(cutShort && reasonsUnseen ? Infinity : written(), maxOutputTokens);
  return toUsage(
    { ...counts, inputTokens: counts.inputTokens ?? inputTokens, outputTokens },
    price,
    estimated,
  );
}
