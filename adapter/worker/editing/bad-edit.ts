import { FrontierError } from "../../base/errors.ts";

/** The error that sends a change back. The model reads both parts. */
export function badEdit(cause: string, nextStep: string): FrontierError {
  return new FrontierError("bad_edit", `${cause} ${nextStep}`);
}

/** The start of a text in quotes, so that a message can point at it. */
export function quote(text: string): string {
  return JSON.stringify(text.slice(0, 60));
}
