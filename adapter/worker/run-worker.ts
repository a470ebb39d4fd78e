import { FrontierError } from "../base/errors.ts";
import type { Message } from "../models/messages.ts";
import type { Loop, Tool, Turns } from "../models/turns.ts";
import type { Assignment } from "./assignment.ts";
import { Conversation, knownTools } from "./conversation.ts";
import { sizeOf, sizeOfTools } from "./size.ts";

/** How a worker ended, with all that was said and the place of the task in that. */
export type WorkerResult = { history: Message[]; taskAt: number } & (
  | { kind: "answered"; answer: string }
  | { kind: "stopped"; error: FrontierError }
);

/**
 * Has a model work on a task until it answers or is stopped. The loop that runs its tools is our
 * own, or pi's or Codex's. It knows nothing of jobs, and throws only on a fault of ours.
 */
export async function runWorker(assignment: Assignment): Promise<WorkerResult> {
  const { loop } = assignment;
  const signal = AbortSignal.any([assignment.signal, loop.signal ?? []].flat());
  const conversation = new Conversation({ ...assignment, signal });
  const { history, taskAt } = conversation.transcript;
  try {
    return { kind: "answered", answer: await loop.run(conversation), history, taskAt };
  } catch (thrown) {
    // The first reason for stopping wins over whatever it then caused.
    const error = signal.aborted ? signal.reason : thrown;
    if (!(error instanceof FrontierError)) throw error;
    return { kind: "stopped", error, history, taskAt };
  }
}

/** The built-in loop: ask the model, run its calls, and ask again. */
export function builtInLoop(instructions: string, tools: Tool[]): Loop {
  const run = async (turns: Turns) => {
    for (;;) {
      const { text, calls, pageTokens } = await turns.next();
      if (calls.length === 0) return text;
      for (const { id, name, args } of calls) {
        const tool = tools.find((tool) => tool.name === name);
        await turns.report(id, (await tool?.run(args, pageTokens)) ?? "");
      }
    }
  };
  return { instructions, tools, run };
}

/** The estimated tokens that a task may take, beside the system prompt and the tools. */
export function roomForTask(
  worker: Pick<Assignment, "model" | "loop" | "advise" | "offersTools">,
): number {
  const instructions = sizeOf({ role: "system", content: worker.loop.instructions });
  const tools = worker.offersTools ? sizeOfTools(knownTools(worker)) : 0;
  const frame = sizeOf({ role: "user", content: "" });
  return worker.model.roomTokens() - instructions - tools - frame;
}
