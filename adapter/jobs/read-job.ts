import { hasCode } from "../base/errors.ts";
import { renderInput } from "../digest/input.ts";
import { estimateTokens } from "../digest/tokens.ts";
import type { Message } from "../models/messages.ts";
import type { Loop } from "../models/turns.ts";
import { firstStep } from "../worker/brief/first-step.ts";
import { checkCitations } from "../worker/citations.ts";
import { closeHistory } from "../worker/history.ts";
import { READER_PROMPT } from "../worker/prompts.ts";
import { roomForTask, runWorker, type WorkerResult } from "../worker/run-worker.ts";
import { reachOf } from "../worker/tools/workplace.ts";
import { adviceFor } from "./advice.ts";
import { isBuiltIn, lacksTools, requireWindow, withLoop } from "./harness.ts";
import { hasReplied, SHARE_WITH_TOOLS, startWithinRoom, takeIn } from "./intake.ts";
import { earlierHistory, type RunningJob, workplaceOf } from "./running-job.ts";

const MOST_NAMES_REMEMBERED = 20;

/** A read-only job: gets the worker's answer, and marks each citation in it that does not hold. */
export async function runReadJob(job: RunningJob): Promise<string> {
  const { plan, recorder, capacity, signal } = job;
  requireWindow(job);
  let result = await ask(job, capacity.supportsTools);
  // Most servers say that a model has no tools only when they are offered some.
  if (result.kind === "stopped" && hasCode(result.error, "no_tool_support")) {
    result = await ask(job, false);
  }
  if (result.kind === "stopped") throw result.error;

  const { answer, checked, failed } = await checkCitations(result.answer, {
    attachments: plan.allAttachments,
    reach: reachOf(workplaceOf(job)),
    evidence: [plan.task, ...evidenceIn(result)],
    signal,
  });
  if (checked > 0) recorder.add({ citations: { checked, failed } });
  return answer;
}

function ask(job: RunningJob, hasTools: boolean): Promise<WorkerResult> {
  const { plan, recorder, deadlineAt } = job;
  if (!hasTools) {
    if (!isBuiltIn(job)) throw lacksTools(job);
    const hasNothingToRead = plan.attachments.length === 0 && !plan.resumeFrom;
    if (hasNothingToRead) throw lacksTools(job, "Attach the files to read, or use");
    recorder.note(`${plan.backend.model.id} cannot call tools, so it saw only the attachments.`);
  }
  const place = workplaceOf(job);
  const outfit = { place, instructions: READER_PROMPT, editTools: [], deadlineAt };
  return startWithinRoom(job, () =>
    withLoop(job, outfit, (loop) => briefAndRun(job, hasTools ? loop : { ...loop, tools: [] })),
  );
}

async function briefAndRun(job: RunningJob, loop: Loop): Promise<WorkerResult> {
  const { plan, recorder, model, deadlineAt, signal } = job;
  const { attachments, config } = plan;
  const history = earlierHistory(job);
  const worker = { model, loop, offersTools: true, advise: adviceFor(job, signal) };
  const toolNames = loop.tools.map(({ name }) => name);
  const hint = plan.resumeFrom ? "" : firstStep(plan.task, attachments.length > 0, toolNames);
  const question = plan.task + hint;

  const share = toolNames.length > 0 ? SHARE_WITH_TOOLS : 1;
  const budgetTokens = Math.floor(share * (roomForTask(worker) - estimateTokens(question) - 8));
  const intake = await takeIn(job, attachments, { budgetTokens, question: plan.task });
  if (intake.findings !== undefined) {
    intake.recordCoverage();
    return remember(job, history, intake.findings);
  }
  const shown = attachments.length > 0 ? `${renderInput(intake.input)}\n\nTask: ` : "";
  const result = await runWorker({
    ...worker,
    history,
    task: shown + question,
    limits: { maxTurns: config.worker.maxTurns, deadlineAt },
    signal,
    emit: recorder.emit,
  });
  if (hasReplied(result)) intake.recordCoverage();
  return result;
}

/** Logs an answer that came from reading in parts as one exchange, so that a follow-up knows it. */
function remember(job: RunningJob, earlier: Message[], answer: string): WorkerResult {
  const { task, attachments } = job.plan;
  const names = attachments.slice(0, MOST_NAMES_REMEMBERED).map(({ name }) => name);
  const before = closeHistory(earlier);
  const exchange: Message[] = [
    { role: "user", content: `${task}\n\nAttached: ${names.join(", ")}` },
    { role: "assistant", content: answer },
  ];
  job.recorder.emit({ type: "history", messages: before });
  for (const message of exchange) job.recorder.emit({ type: "message", message });
  return { kind: "answered", answer, history: [...before, ...exchange], taskAt: before.length };
}

/** What the worker's tools have shown it, and what the jobs that this one resumes were told. */
function evidenceIn({ history, taskAt }: WorkerResult): string[] {
  const isEvidence = ({ role }: Message, at: number) =>
    role === "tool" || (role === "user" && at < taskAt);
  return history.filter(isEvidence).map(({ content }) => content);
}
