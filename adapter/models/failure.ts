import { setTimeout as sleep } from "node:timers/promises";
import type { RequestCode } from "../base/error-codes.ts";
import { FrontierError } from "../base/errors.ts";
import { parseObject } from "../base/json.ts";

/** A model request that gave no answer. */
export class RequestFailure extends FrontierError {
  /** Set when a retry can cure it: the wait that the server asked for, or 0. */
  readonly retryAfterMs: number | undefined;

  constructor(code: RequestCode, message: string, retryAfterMs?: number) {
    super(code, message);
    this.retryAfterMs = retryAfterMs;
  }
}

/** The error bodies of Anthropic, OpenAI and their look-alikes. */
export interface ErrorBody {
  error?:
    | string
    | {
        type?: string;
        code?: string | number;
        message?: string;
        details?: { error_code?: string };
      };
  message?: string;
}

const RETRIES = 2;
const LONGEST_WAIT_MS = 10_000;
const NO_MONEY =
  /insufficient_quota|credit_balance_exhausted|usage_limit_exceeded|spend_limit_(exceeded|reached)|budget_exceeded|billing_error|credit balance is too low|reached your specified/i;
const TOO_LONG =
  /prompt (is )?too long|request_too_large|exceed_context_size|context_length_exceeded|maximum context length|exceeds? the (available )?context|context ?window ?exceeded/i;
// An error inside a stream has no status of its own.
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
      const waitMs = askedMs || 250 * 2 ** retry * (1 + Math.random() / 2);
      await sleep(waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}

/** Classifies an error reply. `status` is 200 for one that came inside a successful response. */
export function describeErrorReply(
  status: number,
  headers: Record<string, unknown>,
  text: string,
): RequestFailure {
  const body = parseObject<ErrorBody>(text);
  const error = typeof body?.error === "string" ? { message: body.error } : body?.error;
  const said = `${error?.message ?? body?.message ?? text}`
    .replace(/\s+/g, " ")
    .trim()
    .slice(0, 300)
    .replace(/\.$/, "");
  const labels = `${error?.type} ${error?.code} ${error?.details?.error_code} ${said}`;
  const cause = `${status === 200 ? "Error in the reply" : `HTTP ${status}`}${said && `: ${said}`}.`;
  const kind = status === 200 ? (STATUS_OF_TYPE[error?.type ?? ""] ?? 500) : status;
  const verdict = headers["x-should-retry"];
  const passing = [408, 409, 429].includes(kind) || kind >= 500;
  const retry =
    verdict === "true" || (verdict !== "false" && passing) ? retryAfterMs(headers) : undefined;

  const failure = (code: RequestCode, next: string, ms?: number) =>
    new RequestFailure(code, `${cause} ${next}.`, ms);
  const redirect = `HTTP ${status}: a redirect, which a key never follows. Set the base URL to the final address.`;
  if (kind >= 300 && kind < 400) return new RequestFailure("redirected", redirect);
  if (kind === 402 || NO_MONEY.test(labels))
    return failure("credit_exhausted", "Add credit, or raise the account's spend limit");
  if (kind === 413 || TOO_LONG.test(labels)) return failure("context_overflow", "Send less");
  if (kind === 401 || kind === 403) return failure("auth_failed", "Check the key", retry);
  if (kind === 404)
    return failure(
      "model_not_found",
      "The model may be retired: check its name and the base URL",
      retry,
    );
  if (kind === 429) return failure("rate_limited", "Try again later", retry);
  if (passing)
    return failure("server_error", "Try again later, or look at the server's log", retry);
  return failure("bad_request", "Check that the model supports this request", retry);
}

/** Classifies an error of the connection itself. */
export function describeNetworkError(
  error: unknown,
  origin: string,
  waits: { firstByteMs: number; idleMs: number },
): FrontierError {
  if (error instanceof FrontierError) return error;
  const { code, message } = error as NodeJS.ErrnoException;
  const silentMs = {
    UND_ERR_HEADERS_TIMEOUT: waits.firstByteMs,
    UND_ERR_BODY_TIMEOUT: waits.idleMs,
  }[code ?? ""];
  if (silentMs) return describeSilence(origin, silentMs);
  if (/^(ECONNRESET|EPIPE|UND_ERR_SOCKET|UND_ERR_RES_CONTENT_LENGTH_MISMATCH)$/.test(code ?? "")) {
    return new RequestFailure("broken_stream", `${origin} dropped the connection. Try again.`, 0);
  }
  if (code === "ERR_INVALID_URL" || code === "UND_ERR_INVALID_ARG")
    return new RequestFailure(
      "unreachable",
      "A proxy variable is not an address. Fix HTTPS_PROXY and HTTP_PROXY.",
    );
  return new RequestFailure(
    "unreachable",
    `Cannot reach ${origin} (${code ?? message}). Check that it is running, and the address.`,
  );
}

/** The failure of a server that said nothing for too long. */
export function describeSilence(origin: string, silentMs: number): RequestFailure {
  return new RequestFailure(
    "timed_out",
    `${origin} was silent for ${silentMs / 1000} s. Try again later.`,
  );
}

function retryAfterMs(headers: Record<string, unknown>): number {
  const after = `${headers["retry-after"]}`;
  const waits = [
    Number(headers["retry-after-ms"]),
    Number(after) * 1000,
    Date.parse(after) - Date.now(),
  ];
  return Math.max(0, waits.find((wait) => !Number.isNaN(wait)) ?? 0);
}
