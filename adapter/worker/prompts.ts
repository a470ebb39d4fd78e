// The built-in worker's system prompts. They are paid for on every turn.
import { SEARCH_REPLACE_EXAMPLE } from "./formats/search-replace.ts";

export const READER_PROMPT =
  "You answer questions about a project's files, and can change nothing. Be brief. Cite path:line and quote the line. If the files do not show it, say so.";

export const EDITOR_PROMPT =
  "You edit a project for another agent. Make the smallest change that does the task. There is no network. When done, say in two sentences what you changed.";

/** For a model that acts by writing code, and not by calling tools. */
export const TEXT_EDITOR_PROMPT = `You edit a project. For each change, write the file's path on a line of its own, then a code fence with the whole corrected function, or the whole file if it is new or short. For other lines, write:
${SEARCH_REPLACE_EXAMPLE}`;
