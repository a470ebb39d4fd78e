import { type NotDone, toPlainText } from "../adapter/index.ts";

/** What a command has to say. */
export interface Output {
  /** For stdout. */
  text?: string;
  /** For stdout as it is: our own colours, or a patch going to a pipe. */
  raw?: string | Buffer;
  /** For stderr. */
  aside?: string;
  json?: object;
  exitCode?: number;
}

export const EXIT_CODES = { ok: 0, failed: 1, refused: 2 };

/** Prints a command's output. Nothing that a model or a file wrote can drive the terminal. */
export function print({ text, raw, aside, json, exitCode = 0 }: Output, asJson: boolean): void {
  if (asJson && json) {
    process.stdout.write(`${toJson(json, 2)}\n`);
  } else {
    if (raw) process.stdout.write(raw);
    if (text) process.stdout.write(`${toPlainText(text)}\n`);
    if (aside) process.stderr.write(`${toPlainText(aside)}\n`);
  }
  process.exitCode = exitCode;
}

/** JSON with every control character escaped, also those that JSON itself lets through. */
export function toJson(value: object, indent?: number): string {
  const escaped = (character: string) =>
    `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, indent).replace(
    /[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g,
    escaped,
  );
}

/** Shows a passing line of progress on a terminal. An empty one clears it. */
export function showProgress(line: string): void {
  if (!process.stderr.isTTY) return;
  const plain = toPlainText(line).replace(/\s+/g, " ");
  // With wrapping off, a line that is too wide is cut by the terminal, which alone knows how wide
  // each character is.
  process.stderr.write(`\r\x1b[2K\x1b[?7l${plain}\x1b[?7h`);
}

/** The output of a call that was refused, or failed before it began. */
export function notDone(result: NotDone): Output {
  return { json: result, aside: result.error.message, exitCode: EXIT_CODES[result.status] };
}
