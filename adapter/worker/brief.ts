import { hasCode } from "../base/errors.ts";
import { type Input, prepareInput, renderInput } from "../digest/input.ts";
import { estimateTokens } from "../digest/tokens.ts";
import type { Run } from "../jobs/plan.ts";
import type { Worker } from "../launchers/worker.ts";
import type { Conversation } from "./conversation.ts";

/** The share of the room that attachments may take, when the worker also has tool output to hold. */
const SHARE_WITH_TOOLS = 0.75;

/** Gives the worker its task with the attachments, folded or read in parts where they do not fit, and gets its answer. */
export async function briefWorker(
  conversation: Conversation,
  worker: Worker,
  task: string,
): Promise<string> {
  const { run } = conversation;
  const text = task + firstStep(run, worker);
  if (run.attachments.length === 0) return conversation.start(worker, text);
  const share = worker.tools.length > 0 ? SHARE_WITH_TOOLS : 1;
  const room = () =>
    Math.floor((conversation.roomTokens(worker) - estimateTokens(text) - 16) * share);
  // The room shrinks when the server turns out to count more tokens than we do, so the input is prepared anew.
  for (;;) {
    const budgetTokens = room();
    const input = await prepareInput(run.attachments, { budgetTokens, signal: run.signal });
    const { givenLines, foldedLines, givenTokens } = input;
    const cover = (readLines: number) => {
      run.job.coverage = { givenLines, readLines, foldedLines, givenTokens };
      input.notes.forEach(run.note);
    };
    if (input.tokens > budgetTokens)
      return answerFromParts(conversation, worker, task, input, cover);
    try {
      const answer = await conversation.start(worker, `${renderInput(input)}\n\nTask: ${text}`);
      cover(givenLines);
      return answer;
    } catch (error) {
      if (!hasCode(error, "context_overflow") || room() >= budgetTokens) throw error;
      conversation.restart();
    }
  }
}

/** A small model acts on the task's last line. Told the same in the system prompt, it only talks about calling a tool. */
function firstStep({ task, write, attachments, resumeFrom }: Run, { tools }: Worker): string {
  // An order, such as to run the tests, names its own first step. Codex's tools have other names.
  if (
    write ||
    resumeFrom ||
    !task.trimEnd().endsWith("?") ||
    !tools.some(({ name }) => name === "grep")
  )
    return "";
  if (attachments.length > 0)
    return "\n\nNext: answer in plain words, if the lines above are enough.";
  const namesFile = /\w\.[a-z]{1,4}\b/.test(task);
  return `\n\nUse the ${namesFile ? "read or grep function" : "grep function with one keyword"} to find out.`;
}

async function answerFromParts(
  conversation: Conversation,
  worker: Worker,
  task: string,
  input: Input,
  cover: (readLines: number) => void,
) {
  const { run, client } = conversation;
  const { readInParts } = await import("./read-in-parts.ts");
  const question = run.write
    ? `Find the lines that matter for this job, without doing it: ${run.task}`
    : task;
  const { answer, linesRead, notes } = await readInParts(run, client, question, input);
  cover(linesRead);
  notes.forEach(run.note);
  if (run.write)
    return conversation.start(
      worker,
      `The attached input is too large to show. What matters in it:\n${answer}\n\nTask: ${task}`,
    );
  conversation.remember(
    `${task}\n\nAttached: ${run.attachments
      .slice(0, 20)
      .map(({ name }) => name)
      .join(", ")}`,
    answer,
  );
  return answer;
}
