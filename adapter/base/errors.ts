import type { ErrorCode } from "./error-codes.ts";

/**
 * What went wrong: a stable code for programs, and a message that names the cause and the next
 * step.
 */
export interface Problem {
  code: ErrorCode;
  message: string;
}

/**
 * A problem that the user or the calling model can act on. Any other exception is a fault of ours.
 */
export class FrontierError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** A rule said no. The public entry returns it as a `refused` result, and the CLI exits with 2. */
export class Refusal extends FrontierError {}

/** A refusal that the user may waive for one consult. */
export class OverBudget extends Refusal {
  /** The same refusal, addressed to the user and not to the model. */
  readonly forUser: string;

  constructor({ code, message }: Problem, forUser: string) {
    super(code, message);
    this.forUser = forUser;
  }
}

/** Describes anything that was thrown. */
export function toProblem(error: unknown): Problem {
  if (error instanceof FrontierError) return { code: error.code, message: error.message };
  const message = error instanceof Error ? error.message : String(error);
  if (error instanceof Error && "syscall" in error) {
    return {
      code: "system_error",
      message: `${message}. Check that path's permissions and free space, then retry.`,
    };
  }
  return {
    code: "internal_error",
    message: `Frontier hit an internal fault: ${message}. Please report it.`,
  };
}

/** The system's codes, such as `ENOENT`, and Node's own, which start with `ERR_`. */
type SystemCode = `E${Uppercase<string>}`;

/** Whether `error` is one of ours, or one of the system's, with one of these codes. */
export function hasCode(error: unknown, ...codes: (ErrorCode | SystemCode)[]): boolean {
  return error instanceof Error && "code" in error && codes.some((code) => code === error.code);
}
