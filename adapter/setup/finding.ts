import { toProblem } from "../base/errors.ts";

/** One line of the report. Only `fail` stands in the way of being ready. */
export interface Finding {
  status: "ok" | "note" | "fail";
  summary: string;
  /** What to run or set. */
  fix?: string;
}

/** Something that works. */
export function ok(summary: string): Finding {
  return { status: "ok", summary };
}

/** Something that could be better. */
export function note(summary: string, fix: string): Finding {
  return { status: "note", summary, fix };
}

/** Something that must be fixed. */
export function fail(summary: string, fix: string): Finding {
  return { status: "fail", summary, fix };
}

/** What was thrown, as a failure. Its message holds the next step. */
export function failWith(error: unknown): Finding {
  const { code, message } = toProblem(error);
  return fail(code.replaceAll("_", " "), message);
}
