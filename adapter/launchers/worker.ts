import type { Reach } from "../files/paths.ts";
import type { Tool } from "../models/chat.ts";
import type { Confinement } from "../sandbox/confinement.ts";
import type { Arguments } from "../worker/arguments.ts";

/** What a harness gives the runner: tools, and a way to run them. */
export interface Worker {
  systemPrompt: string;
  tools: Tool[];
  /** Runs one call and gives what the model is to see. It throws only when the job cannot go on. */
  run: (name: string, args: Arguments, budgetTokens: number) => Promise<string>;
  /** Ends the harness's processes, and all that they started. */
  stop?: () => Promise<void>;
}

/** Where a worker works: the workspace, read-only, or a write job's copy. */
export interface Workbench {
  /** What it may read. */
  reach: Reach;
  /** The copy, which is all that it may write. */
  copy: string | undefined;
  /** The same for its commands. It makes the scratch folder of that name. */
  confinement: (scratch?: string) => Confinement;
}

/** The constant start of every request. */
export function systemPromptFor({ copy }: Workbench): string {
  return copy
    ? "You edit a project for another agent. Make the smallest change that does the task, using the tools, and follow AGENTS.md if there is one. There is no network. When done, say in two sentences what you changed."
    : "You answer questions about a project's files, and can change nothing. Be brief. Cite path:line and quote the line. If the files do not show it, say so.";
}
