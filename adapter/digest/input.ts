import { statSync } from "node:fs";
import { Refusal } from "../base/errors.ts";
import type { Attachment } from "../files/resolve.ts";
import { readLines, refuseBinary } from "../files/text.ts";
import { type Row, renderRow, rowTokens } from "./rows.ts";
import { estimateTokens } from "./tokens.ts";

/** Attachments, read and ready for a prompt. Token counts are estimates. */
export interface Input {
  rows: Row[];
  /** The size of `renderInput`'s text, which may still be over the budget. */
  tokens: number;
  givenTokens: number;
  givenLines: number;
  /** Lines that only a group's sample and count stand for. */
  foldedLines: number;
  notes: string[];
}

const MAX_BYTES = 2 * 1024 ** 3;
const MAX_TOKENS = 8_000_000;
const MAX_NOTES = 8;
const NARROW =
  "Attach less: a range such as path:1-5000, fewer files, or the output of grep or tail.";

/**
 * Reads attachments whole where they fit `budgetTokens`, and otherwise folds the logs among them.
 * Nothing is cut.
 */
export async function prepareInput(
  attachments: Attachment[],
  { budgetTokens, signal }: { budgetTokens: number; signal?: AbortSignal | undefined },
): Promise<Input> {
  // A range with an end is not read to the end of its file, so the file's size does not count.
  const readToEnd = attachments.filter(({ to }) => !to);
  const bytes = readToEnd.reduce((sum, { path }) => sum + statSync(path).size, 0);
  if (bytes > MAX_BYTES) {
    throw new Refusal(
      "input_too_large",
      `The input is ${Math.ceil(bytes / 2 ** 20)} MB; the limit is 2 GB. ${NARROW}`,
    );
  }
  // Piped input gets here without being resolved.
  attachments.forEach(refuseBinary);
  const whole = await readAll(attachments, Math.min(budgetTokens, MAX_TOKENS), addWhole, signal);
  if (whole) return whole;
  const folded = await readAll(attachments, MAX_TOKENS, addFolded, signal);
  if (folded) return folded;
  throw new Refusal(
    "input_too_large",
    `The input is over the limit of 8 million tokens, with logs folded. ${NARROW}`,
  );
}

/** A header for each file, then each line as `N: text` with its true number. */
export function renderInput({ rows }: Pick<Input, "rows">): string {
  return rows.map((row, at) => renderRow(row, rows[at - 1])).join("\n");
}

/** Gives `undefined` as soon as the input is over `limitTokens`. */
async function readAll(
  files: Attachment[],
  limitTokens: number,
  add: typeof addWhole,
  signal?: AbortSignal,
) {
  const input: Input = {
    rows: [],
    tokens: 0,
    givenTokens: 0,
    givenLines: 0,
    foldedLines: 0,
    notes: [],
  };
  for (const file of files) {
    const start = input.rows.length;
    await add(input, file, limitTokens, signal);
    if (input.tokens > limitTokens) return undefined;
    const note = noteOn(file, input.rows.slice(start));
    if (note) input.notes.push(note);
  }
  return { ...input, notes: limitNotes(input.notes) };
}

/** Says what is odd about a file's rows, if anything is. */
function noteOn({ name }: Attachment, rows: Row[]): string | undefined {
  if (rows.length === 0) return `${name} is empty.`;
  const garbled = rows.find(({ text }) => text.includes("\uFFFD"));
  if (!garbled) return undefined;
  return `${name} has bytes that are not UTF-8, shown as \uFFFD (line ${garbled.number}).`;
}

function limitNotes(notes: string[]): string[] {
  if (notes.length <= MAX_NOTES) return notes;
  const shown = notes.slice(0, MAX_NOTES - 1);
  return [...shown, `${notes.length - shown.length} more notes like these are left out.`];
}

async function addWhole(
  input: Input,
  file: Attachment,
  limitTokens: number,
  signal?: AbortSignal,
): Promise<void> {
  let number = file.from ?? 1;
  for await (const lines of readLines(file, signal)) {
    for (const text of lines) addRow(input, { name: file.name, number: number++, text });
    input.givenLines += lines.length;
    input.givenTokens += estimateTokens(lines.join("\n")) + 1;
    if (input.tokens > limitTokens) return;
  }
}

async function addFolded(
  input: Input,
  file: Attachment,
  limitTokens: number,
  signal?: AbortSignal,
): Promise<void> {
  const { foldLog, isLog } = await import("./fold.ts");
  const log = (await isLog(file, signal)) && (await foldLog(file, signal));
  if (!log) return addWhole(input, file, limitTokens, signal);
  let shown = 0;
  for await (const row of log.rows) {
    addRow(input, row);
    shown++;
    if (input.tokens > limitTokens) return;
  }
  input.givenLines += log.lines;
  input.givenTokens += log.tokens;
  input.foldedLines += log.lines - shown;
  if (shown < log.lines)
    input.notes.push(`${file.name} was folded: ${shown} lines stand for its ${log.lines}.`);
}

function addRow(input: Input, row: Row): void {
  input.tokens += rowTokens(row, input.rows.at(-1));
  input.rows.push(row);
}
