import type { ErrorCode } from "../base/error-codes.ts";
import { FrontierError } from "../base/errors.ts";

/** The ways in which a reply can be of no use, though the next one may be. */
export type Slip = keyof typeof SLIPS;

/** For each slip: what the model is told, and how the job fails if the model keeps slipping. */
export const SLIPS = {
  cutOff: {
    told: "Your reply was cut off, so nothing in it was used. Think less, and send a shorter answer or smaller edits.",
    code: "cut_off",
    failure:
      "The worker's replies kept passing their cap. Ask for less, or lower the model's reasoning effort with \"request\" in the config.",
  },
  repeating: {
    told: "You were repeating yourself, so your reply was stopped. Act or answer now, briefly.",
    code: "loop",
    failure:
      "The worker's replies kept going in circles. Narrow the task, or use a stronger model.",
  },
  empty: {
    told: "Your reply held no answer and no tool call. Go on with the task.",
    code: "empty_reply",
    failure: "The worker's replies were empty. Try again, or use another model.",
  },
  announcement: {
    told: "You said what you would do, but did not do it. Do it now, or give your answer.",
    code: "no_answer",
    failure: "The worker kept announcing a step without taking it. Use a stronger model.",
  },
  brokenCall: {
    told: "Your tool call was unfinished or could not be read, so it did not run. Send it again, whole.",
    code: "tool_call_as_text",
    failure:
      "The worker kept writing tool calls that could not be read. Turn on the server's tool parser, or use another model.",
  },
  badCall: {
    told: "That call cannot run.",
    code: "bad_call",
    failure: "The worker kept making calls that no tool takes. Use a stronger model.",
  },
  unclearFix: {
    told: "That fix cannot be made.",
    code: "bad_edit",
    failure:
      "The worker kept giving code that could not be placed in a file. Use a stronger model.",
  },
} satisfies Record<string, { told: string; code: ErrorCode; failure: string }>;

/** Whether the model itself ended the work, so that another try may go better. */
export function isModelsFault({ code }: FrontierError): boolean {
  return code === "too_many_turns" || Object.values(SLIPS).some((slip) => slip.code === code);
}

/** The error of a worker whose last slip of several in a row was this one. */
export function slipFailure(slip: Slip): FrontierError {
  return new FrontierError(SLIPS[slip].code, SLIPS[slip].failure);
}
