// The stage that every session loads: it counts turns and draws the footer, with no HTTP client and
// no job runner.
import type { ExtensionContext, TurnEndEvent } from "@mariozechner/pi-coding-agent";
import {
  estimateTokens,
  formatPlural,
  formatUsd,
  readTotals,
  recordHostTurn,
  toProblem,
} from "../adapter/index.ts";
import { formatRatio } from "../tools/usage-text.ts";
import type { Session } from "./session.ts";

type Reply = Extract<TurnEndEvent["message"], { role: "assistant" }>;

/**
 * Puts a turn of the session's own model in the ledger. Where the server gave no counts, they come
 * from the request.
 */
export async function countTurn(
  session: Session,
  ctx: ExtensionContext,
  reply: Reply,
  request: unknown,
): Promise<void> {
  const { provider, usage, content, stopReason } = reply;
  const model = ctx.modelRegistry.find(provider, reply.model) ?? ctx.model;
  if (!model) return;
  const failed = stopReason === "error" || stopReason === "aborted";
  const inputTokens = usage.input + usage.cacheRead + usage.cacheWrite;
  // A request that got no reply may never have been read, and counting it would pad the local
  // share.
  const gotNoReply = failed && content.length === 0;
  const estimated = inputTokens === 0 && !gotNoReply;
  const counts = estimated
    ? { inputTokens: estimate(request), outputTokens: estimate(content) }
    : {
        inputTokens,
        outputTokens: usage.output,
        cacheReadTokens: usage.cacheRead,
        cacheWriteTokens: usage.cacheWrite,
      };
  const latencyMs = Date.now() - reply.timestamp;
  const host = { cwd: ctx.cwd, session: ctx.sessionManager.getSessionId() };
  await recordHostTurn(host, {
    provider,
    model,
    counts,
    estimated,
    costUsd: usage.cost.total,
    latencyMs,
    failed,
  });
  showFooter(session, ctx);
}

/**
 * Shows the session's ratio, once the ledger holds any of its tokens, with today's spend and the
 * running jobs.
 */
export function showFooter(session: Session, ctx: ExtensionContext): void {
  const { closed, runningJobs } = session;
  if (closed.aborted || !ctx.hasUI) return;
  const show = (...parts: unknown[]) =>
    ctx.ui.setStatus("frontier", ctx.ui.theme.fg("dim", parts.filter(Boolean).join(" · ")));
  try {
    const { tokens, spentUsd, unpricedTokens } = readTotals(ctx.sessionManager.getSessionId());
    show(
      `Frontier ${formatRatio(tokens.local, tokens.frontier, tokens.remote)}`.trim(),
      `${formatUsd(spentUsd)}${unpricedTokens > 0 ? " and unpriced use" : ""} today`,
      runningJobs > 0 && `${formatPlural(runningJobs, "job")} running`,
    );
  } catch (error) {
    show("Frontier", toProblem(error).message);
  }
}

/** An image's base64 is not text that the model reads. */
function estimate(value: unknown = ""): number {
  return estimateTokens(JSON.stringify(value).replace(/[\w+/]{1000,}/g, ""));
}
