import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import {
  claimNotice,
  getJob,
  type Host,
  isActive,
  toProblem,
  type Usage,
} from "../adapter/index.ts";
import { type CallOptions, callTool, type ToolResult, toToolResult } from "../tools/call.ts";
import type { ToolName } from "../tools/definitions.ts";
import { toHost } from "./host.ts";
import type { Shown } from "./render.ts";
import { type Session, UNTOLD_ENTRY } from "./session.ts";

const CHECK_MS = 500;

/** Runs a tool for the model or for a person, and follows any job that it leaves running. */
export async function runTool(
  session: Session,
  ctx: ExtensionContext,
  name: ToolName,
  args: unknown,
  { signal, byPerson = false, ...options }: CallOptions & Pick<Host, "signal" | "byPerson">,
): Promise<ToolResult> {
  const host = { ...toHost(session, ctx, signal), byPerson };
  session.callsInFlight++;
  const result = await callTool(name, args, host, options).finally(() => session.callsInFlight--);
  const { job, usage = job?.usage } = result;
  if (session.closed.aborted) return result;
  if (name === "delegate" && job && isActive(job)) {
    session.pi.appendEntry(UNTOLD_ENTRY, [...session.untold.set(job.jobId, !byPerson).keys()]);
  } else if (name !== "delegate_job" && usage) addToTotals(session, job?.model ?? "advisor", usage);
  await checkJobs(session, ctx);
  return result;
}

/** Tells the session of each background job that has ended, redraws the footer, and looks again while any is left. */
export async function checkJobs(
  session: Session,
  ctx: ExtensionContext,
  betweenTurns = false,
): Promise<void> {
  const { pi, untold, closed } = session;
  let running = 0;
  for (const [jobId, wakes] of [...untold]) {
    // A job that was pruned or damaged has nothing to tell.
    const job = await getJob(jobId, ctx).catch(() => undefined);
    if (closed.aborted) return;
    if (job && isActive(job)) running++;
    // Esc drops a message that waits in pi's queue, and a call in flight may be about to return this very job.
    else if (
      session.callsInFlight === 0 &&
      (betweenTurns || ctx.isIdle()) &&
      untold.delete(jobId)
    ) {
      pi.appendEntry(UNTOLD_ENTRY, [...untold.keys()]);
      if (job) addToTotals(session, job.model, job.usage);
      if (job && (await claimNotice(jobId)))
        tell(
          session,
          { title: `Background job ${jobId} ${job.status}: ${job.summary}`, ...toToolResult(job) },
          wakes,
        );
    }
  }
  session.runningJobs = running;
  if (closed.aborted || !ctx.hasUI) return;
  clearTimeout(session.timer);
  // A rejection that nobody handles would end pi.
  const warn = (error: unknown) =>
    closed.aborted || ctx.ui.notify(toProblem(error).message, "error");
  if (untold.size > 0)
    session.timer = setTimeout(() => checkJobs(session, ctx).catch(warn), CHECK_MS).unref();
  (await import("./ledger.ts")).showFooter(session, ctx);
}

/** Adds a message that both the user and the model see. */
export function tell({ pi }: Session, { title, text, outcome }: Shown, wakes = false): void {
  const message = {
    customType: "frontier",
    content: `${title}\n\n${text}`,
    details: { title, text, outcome },
  };
  pi.sendMessage({ ...message, display: true }, { triggerTurn: wakes });
}

/** pi 0.73 has no way to add to its totals. */
function addToTotals({ pi }: Session, model: string, used: Usage): void {
  const {
    inputTokens,
    outputTokens: output,
    cacheReadTokens: cacheRead,
    cacheWriteTokens: cacheWrite,
  } = used;
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: used.costUsd ?? 0 };
  const input = inputTokens - cacheRead - cacheWrite;
  const usage = { input, output, cacheRead, cacheWrite, totalTokens: inputTokens + output, cost };
  const { appendUsage } = pi as { appendUsage?: (record: object) => void };
  if (usage.totalTokens > 0)
    appendUsage?.({ kind: "frontier", provider: "frontier", model, usage });
}
