import { toProblem } from "../base/errors.ts";

/** One line of the report. Only `fail` stands in the way of being ready. */
export interface Finding {
  status: "ok" | "note" | "fail";
  summary: string;
  /** What to run or set. */
  fix?: string;
}

export const ok = (summary: string): Finding => ({ status: "ok", summary });
export const note = (summary: string, fix: string): Finding => ({ status: "note", summary, fix });
export const fail = (summary: string, fix: string): Finding => ({ status: "fail", summary, fix });

/** What was thrown, as a failure. Its message holds the next step. */
export function failWith(error: unknown): Finding {
  const { code, message } = toProblem(error);
  return fail(code.replaceAll("_", " "), message);
}
