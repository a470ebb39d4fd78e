import { FrontierError } from "../base/errors.ts";
import type { ToolDefinition } from "../models/messages.ts";
import type { Call, Loop, Turn, Turns } from "../models/turns.ts";
import type { Confinement } from "../sandbox/confinement.ts";
import type { Relay } from "./relay.ts";
import { type Launch, supervise } from "./supervise.ts";

/** What it takes to start the user's pi or Codex for a job. */
export interface AgentSetting {
  /** The command that starts it. */
  program: string[];
  /** The job's id, by which its stray processes are found. */
  jobId: string;
  confinement: Confinement;
  contextWindow: number;
  signal: AbortSignal;
}

/** How an agent's requests are read, and how a model's turn is spelled for it. */
export interface Dialect<Body> {
  /** All that the agent's first request tells the model, but for the opening words. */
  instructionsIn: (request: Body) => string;
  toolsIn: (request: Body) => ToolDefinition[];
  outputIn: (request: Body, call: Call, pageTokens: number) => string | undefined;
  toEvents: (turn: Turn) => object[];
}

/** Text as either API gives it: whole, or in parts. */
export type Content = string | { text?: string }[] | undefined;

/**
 * Starts an agent on its own loop, with `relay` as its model. Each of its requests becomes a turn
 * of the real model, under the gate and the window guard.
 */
export async function startAgent<Body>(
  launch: Launch & { name: string },
  relay: Relay<Body>,
  dialect: Dialect<Body>,
): Promise<Loop> {
  const agent = supervise(launch);
  const died = new AbortController();
  agent.ended.then(() => {
    const problem = `${launch.name} stopped before the job was done`;
    died.abort(new FrontierError("worker_died", `${problem}. It said: ${agent.said()}`));
  });
  const signal = AbortSignal.any([launch.signal, died.signal]);
  const nextRequest = () => relay.next(signal).catch(() => Promise.reject(signal.reason));
  const stop = () => {
    relay.close();
    return agent.stop();
  };

  const run = async (turns: Turns) => {
    for (;;) {
      const turn = await turns.next();
      relay.answer(dialect.toEvents(turn));
      if (turn.calls.length === 0) return turn.text;
      const request = await nextRequest();
      for (const call of turn.calls) {
        const output = dialect.outputIn(request, call, turn.pageTokens);
        await turns.report(call.id, output || "The call gave no output.");
      }
    }
  };
  try {
    const first = await nextRequest();
    const instructions = dialect.instructionsIn(first);
    return { instructions, tools: dialect.toolsIn(first), run, signal, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Joins text that came in parts. */
export function textOf(content: Content): string {
  if (!Array.isArray(content)) return content ?? "";
  return content.map(({ text }) => text ?? "").join("\n");
}
