import { FrontierError } from "../base/errors.ts";
import { formatUsd } from "../base/format.ts";
import { toNotDone } from "../gate/admit.ts";
import type { Run } from "../jobs/plan.ts";
import type { Tool } from "../models/chat.ts";

/** What a worker gets with `--advise`. The runner makes the call, so the worker sees no key. */
export const ADVISOR_TOOL: Tool = {
  name: "consult_advisor",
  description: "Ask a stronger model when stuck. It sees only the task and what you write here.",
  parameters: {
    type: "object",
    properties: { question: { type: "string" }, context: { type: "string" } },
    required: ["question"],
  },
};

/** Consults the advisor for a job, through the gate. Gives the advice or why there is none; nothing if not allowed. */
export async function askForWorker(
  run: Run,
  question: string,
  context: string,
): Promise<string | undefined> {
  const { account, signal } = run;
  if (!account) return undefined;
  run.log({ type: "step", text: "consulting the advisor" });
  const { advise } = await import("../advisor/consult.ts");
  try {
    const advice = await advise(
      account,
      { question, context: `My task:\n${run.task}\n\n${context}`.trim() },
      [],
      {
        signal,
      },
    );
    run.job.notes.push(
      `The worker consulted ${advice.provider}/${advice.model} (${formatUsd(advice.usage.costUsd)}).`,
    );
    return advice.response;
  } catch (error) {
    if (signal.aborted || !(error instanceof FrontierError)) throw error;
    const { message } = toNotDone(error, run.caller, "consult").error;
    run.note(`The worker got no advice: ${message}`);
    return message;
  }
}
