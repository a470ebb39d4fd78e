import { setTimeout as sleep } from "node:timers/promises";
import type { RequestCode } from "../base/error-codes.ts";
import { FrontierError } from "../base/errors.ts";
import { parseObject } from "../base/json.ts";

/** A model request that gave no answer. */
export class RequestFailure extends FrontierError {
  /** Set when a retry can cure it: the wait that the server asked for, or 0. */
  readonly retryAfterMs: number | undefined;
  /** The HTTP status of the server's reply, if it gave one. It is 200 for an error in a stream. */
  readonly status: number | undefined;

  constructor(code: RequestCode, message: string, retryAfterMs?: number, status?: number) {
    super(code, message);
    this.retryAfterMs = retryAfterMs;
    this.status = status;
  }
}

/** The error bodies of Anthropic, OpenAI and their look-alikes. */
export interface ErrorBody {
  error?: string | ErrorDetail;
  message?: string;
}

interface ErrorDetail {
  type?: string;
  code?: string | number;
  message?: string;
  details?: { error_code?: string };
  /** OpenRouter keeps the words of the provider behind it here. */
  metadata?: { raw?: string };
}

/** What kind of failure a reply is, and what the user can do about it. */
interface Diagnosis {
  code: RequestCode;
  advice: string;
}

const RETRIES = 2;
const LONGEST_WAIT_MS = 10_000;
// A server may echo the request after its error, and the request may say anything.
const MATCHED_LENGTH = 1000;
const QUOTED_LENGTH = 300;

/** Failures that servers report under any status, and that waiting does not cure. */
const KNOWN_WORDINGS: (Diagnosis & { status?: number; wordings: RegExp[] })[] = [
  {
    code: "credit_exhausted",
    advice: "Add credit, or raise the account's spend limit",
    status: 402,
    wordings: [
      /insufficient_quota|credit_balance_exhausted|usage_limit_exceeded|budget_exceeded/i,
      /spend_limit_(exceeded|reached)|billing_error/i,
      /credit balance is too low|reached your specified/i,
    ],
  },
  {
    // Each of llama.cpp's requests may fit alone, while together they overfill the shared window.
    // https://github.com/ggml-org/llama.cpp/issues/23652
    code: "window_full",
    advice: "Send one request at a time, or give the server a larger window",
    wordings: [/context size has been exceeded/i],
  },
  {
    code: "context_overflow",
    advice: "Send less",
    status: 413,
    wordings: [
      /prompt (is )?too long|request_too_large/i, // Anthropic
      /context_length_exceeded|maximum context length/i, // OpenAI and vLLM
      /longer than the maximum model length/i, // vLLM
      /exceed_context_size|exceeds? the (available )?context/i, // llama.cpp and Ollama
      /context ?window ?exceeded/i, // LiteLLM
      /greater than the context length|context the overflows/i, // LM Studio
      /longer than the model's context length/i, // SGLang
      /prefill_memory_exceeded/i, // oMLX, when the prompt fits the window but not the memory
    ],
  },
  {
    code: "no_tool_support",
    advice: "Turn on the server's tool support, or use a model that has it",
    wordings: [
      /(does not|doesn't) support (tool|function)/i, // Ollama
      /requires --(enable-auto-tool-choice|tool-call-parser)/i, // vLLM
      /(tools|tool_choice) param requires --jinja|unsupported param: tools/i, // llama.cpp
      /no endpoints found that support tool/i, // OpenRouter
      /function tools with reasoning_effort are not supported/i, // OpenAI
      /\b(tools|tool (use|calling)|function calling)['"`]? (is|are) not (supported|enabled)/i,
      /unrecognized request arguments? supplied: tools/i,
    ],
  },
];

const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  permission_error: 403,
  not_found_error: 404,
  rate_limit_error: 429,
};

/** Runs `attempt`, and twice more if it fails in a way that a brief wait can cure. */
export async function withRetries<T>(signal: AbortSignal, attempt: () => Promise<T>): Promise<T> {
  for (let retry = 0; ; retry++) {
    try {
      return await attempt();
    } catch (error) {
      const askedMs = error instanceof RequestFailure ? error.retryAfterMs : undefined;
      if (askedMs === undefined || askedMs > LONGEST_WAIT_MS || retry === RETRIES) throw error;
      const backoffMs = 250 * 2 ** retry * (1 + Math.random() / 2);
      await sleep(askedMs || backoffMs, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}

/** Classifies an error reply. `status` is 200 for one that came inside a successful response. */
export function describeErrorReply(
  status: number,
  headers: Record<string, unknown>,
  text: string,
): RequestFailure {
  if (status >= 300 && status < 400) {
    const advice = "Set the base URL to the final address";
    const message = `HTTP ${status}: a redirect, which a key never follows. ${advice}.`;
    return new RequestFailure("redirected", message, undefined, status);
  }
  const error = readError(text);
  const meantStatus = status === 200 ? statusInStream(error) : status;
  const labels = [error.type, error.code, error.details?.error_code];
  const words = [...labels, error.message, error.metadata?.raw].join(" ").slice(0, MATCHED_LENGTH);
  const known = KNOWN_WORDINGS.find(
    (row) => row.status === meantStatus || row.wordings.some((wording) => wording.test(words)),
  );
  const { code, advice } = known ?? diagnoseStatus(meantStatus);
  const waitMs = !known && mayRetry(meantStatus, headers) ? retryAfterMs(headers) : undefined;

  const origin = status === 200 ? "Error in the reply" : `HTTP ${status}`;
  const quotation = error.message.slice(0, QUOTED_LENGTH).replace(/\.$/, "");
  const cause = quotation ? `${origin}: ${quotation}` : origin;
  return new RequestFailure(code, `${cause}. ${advice}.`, waitMs, status);
}

/** Classifies an error of the connection itself. */
export function describeNetworkError(
  error: unknown,
  origin: string,
  waits: { firstByteMs: number; idleMs: number },
): FrontierError {
  if (error instanceof FrontierError) return error;
  const { code, message } = error as NodeJS.ErrnoException;
  switch (code) {
    case "UND_ERR_HEADERS_TIMEOUT":
      return describeSilence(origin, waits.firstByteMs);
    case "UND_ERR_BODY_TIMEOUT":
      return describeSilence(origin, waits.idleMs);
    case "ECONNRESET":
    case "EPIPE":
    case "UND_ERR_SOCKET":
    case "UND_ERR_RES_CONTENT_LENGTH_MISMATCH":
      return new RequestFailure("broken_stream", `${origin} dropped the connection. Try again.`, 0);
    case "ERR_INVALID_URL":
    case "UND_ERR_INVALID_ARG":
      return new RequestFailure(
        "unreachable",
        "A proxy variable is not an address. Fix HTTPS_PROXY and HTTP_PROXY.",
      );
    default:
      return new RequestFailure(
        "unreachable",
        `Cannot reach ${origin} (${code ?? message}). Check that it is running, and the address.`,
      );
  }
}

/** The failure of a server that said nothing for too long. */
export function describeSilence(origin: string, silentMs: number): RequestFailure {
  return new RequestFailure(
    "timed_out",
    `${origin} was silent for ${silentMs / 1000} s. Try again later.`,
  );
}

/** The error in a reply's body, with its message on one line. */
function readError(text: string): ErrorDetail & { message: string } {
  const body = parseObject<ErrorBody>(text);
  const error = typeof body?.error === "string" ? { message: body.error } : body?.error;
  const message = `${error?.message ?? body?.message ?? text}`;
  return { ...error, message: message.replace(/\s+/g, " ").trim() };
}

/** An error inside a stream has no status of its own, but its code or its type may imply one. */
function statusInStream({ code, type = "" }: ErrorDetail): number {
  if (typeof code === "number" && code >= 400 && code < 600) return code;
  return STATUS_OF_TYPE[type] ?? 500;
}

function diagnoseStatus(status: number): Diagnosis {
  if (status === 401 || status === 403) return { code: "auth_failed", advice: "Check the key" };
  if (status === 404) {
    const advice = "The model may be retired: check its name and the base URL";
    return { code: "model_not_found", advice };
  }
  if (status === 429) return { code: "rate_limited", advice: "Try again later" };
  if (isTemporary(status)) {
    return { code: "server_error", advice: "Try again later, or look at the server's log" };
  }
  return { code: "bad_request", advice: "Check that the model supports this request" };
}

function isTemporary(status: number): boolean {
  return [408, 409, 429].includes(status) || status >= 500;
}

/** The server's own word on retrying wins over what its status suggests. */
function mayRetry(status: number, headers: Record<string, unknown>): boolean {
  const verdict = headers["x-should-retry"];
  return verdict === "true" || (verdict !== "false" && isTemporary(status));
}

/** The wait that the headers ask for, which may be in milliseconds, in seconds or as a date. */
function retryAfterMs(headers: Record<string, unknown>): number {
  const after = `${headers["retry-after"]}`;
  const readings = [
    Number(headers["retry-after-ms"]),
    Number(after) * 1000,
    Date.parse(after) - Date.now(),
  ];
  const waitMs = readings.find((reading) => !Number.isNaN(reading)) ?? 0;
  return Math.max(0, waitMs);
}
