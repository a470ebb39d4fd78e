// What passes between a model and the loop that runs its tools, whether that loop is ours, pi's or
// Codex's.
import type { ToolDefinition } from "./messages.ts";

/** A call that names a tool on offer, and has the arguments that the tool requires. */
export interface Call {
  id: string;
  name: string;
  args: Record<string, unknown>;
}

/** One sound reply. With no calls, its text is the answer. */
export interface Turn {
  text: string;
  calls: Call[];
  /** The room that the window has for each call's output. */
  pageTokens: number;
}

/** A model, as a loop sees it. */
export interface Turns {
  /** The model's next turn. Each call of the one before must have been reported. */
  next: () => Promise<Turn>;
  /** Gives the model a call's output. */
  report: (callId: string, output: string) => Promise<void>;
}

/** A tool that a loop can run. It throws only when the work cannot go on. */
export interface Tool extends ToolDefinition {
  run: (args: Call["args"], pageTokens: number) => Promise<string>;
}

/** What runs a worker's tools, with the prompt and the tools that it shows the model. */
export interface Loop {
  /** The system prompt. */
  instructions: string;
  tools: ToolDefinition[];
  /** Tools that wait for something, and so are rightly called again and again. */
  pollingTools?: string[] | undefined;
  /** Runs the model's calls until it answers, and gives that answer. A loop runs once. */
  run: (turns: Turns) => Promise<string>;
  /** Aborts, with the reason, if the loop dies. */
  signal?: AbortSignal;
  /** Ends the loop's processes, and all that they started. */
  stop?: () => Promise<void>;
}
