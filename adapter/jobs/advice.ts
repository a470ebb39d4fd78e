import { FrontierError } from "../base/errors.ts";
import { formatUsd } from "../base/format.ts";
import { toNotDone } from "../gate/admit.ts";
import type { Assignment } from "../worker/assignment.ts";
import type { RunningJob } from "./running-job.ts";

/** A worker's way to the advisor, through the gate. A job that may not consult has none. */
export function adviceFor(job: RunningJob, signal: AbortSignal): Assignment["advise"] {
  const { plan, recorder } = job;
  const { account, task, caller } = plan;
  if (!account) return undefined;
  return async (question, facts) => {
    recorder.emit({ type: "step", text: "consulting the advisor" });
    const { advise } = await import("../advisor/consult.ts");
    const context = `My task:\n${task}\n\n${facts}`.trim();
    try {
      const advice = await advise(account, { question, context }, [], { signal });
      const { provider, model, usage } = advice;
      // Each consult gets its line, even where two cost the same.
      const line = `The worker consulted ${provider}/${model} (${formatUsd(usage.costUsd)}).`;
      recorder.add({ notes: [...recorder.record.notes, line] });
      return advice.response;
    } catch (error) {
      if (signal.aborted || !(error instanceof FrontierError)) throw error;
      const { message } = toNotDone(error, caller, "consult").error;
      recorder.note(`The worker got no advice: ${message}`);
      return message;
    }
  };
}
