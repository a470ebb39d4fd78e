import type { Attachment } from "../files/resolve.ts";
import { readLines } from "../files/text.ts";
import { Grouper, type Selection } from "./groups.ts";
import type { Row } from "./rows.ts";
import { cleanLine } from "./shape.ts";
import { estimateTokens } from "./tokens.ts";

const LOG_NAME = /\.(log|out|err|jsonl|ndjson)([.-][\d.-]+)?$|_log$/i;
const NEUTRAL_NAME = /(^|[\\/])[^.\\/]+(\.(txt|text|json|output|tap|\d+))?$|\.(txt|output)$/i;
const LOG_LINE = new RegExp(
  [
    /^.{0,60}?\d\d:\d\d:\d\d([.,]\d+)?(Z|[+-][\d:]+)?[\]\s:|]|\blevel=\w|^ *\[ *\d+(%|\/\d+|\.\d+)\] /,
    /^\W{0,8}(TRACE|DEBUG|INFO|NOTICE|WARN(ING)?|ERROR|FATAL|PASS|FAIL(ED)?)\b(?!\s*[=(,])/,
    /^\s*([✓✔√✗✕×] |(not )?ok \d|(Compiling|Downloading|Collecting|Installing|Unpacking|Building) )/,
    /^\s*(# Subtest: |duration_ms: )|^make(\[\d+\])?: /,
    /^(npm |=== RUN |--- (PASS|FAIL)|\{".*\}$)| (PASSED|FAILED|\.\.\. ok)\b/,
    /^\S+[:(]\d+([:,]\d+)?\)?(:| -) (fatal )?(error|warning|note)\b|^ +\d* \| /,
  ]
    .map(({ source }) => source)
    .join("|"),
);
const FRAME =
  /^(\s+(at |File "|from \S+:\d|❯ \S.*:\d+$|\d+: \S|#\d+ |\S+\.go:\d)|Traceback \(|Caused by: |goroutine \d|[\w./]+\.[\w(][\w.*()]*\([^()]*\)$)/;
const SAMPLE_LINES = 2000;
const MAX_TRACE_LINES = 2000;

interface FoldedLog {
  rows: AsyncIterable<Row>;
  /** The size of the whole log. Its tokens are estimated from a sample. */
  lines: number;
  tokens: number;
}

/** One line of a log, with the stack trace under it if it has one. */
interface Block {
  /** The number of its first line. */
  start: number;
  lines: string[];
}

/**
 * Whether a file is a log: by its name or, where that says nothing, by its first lines. Code and
 * prose are not.
 */
export async function isLog(file: Attachment, signal?: AbortSignal): Promise<boolean> {
  if (LOG_NAME.test(file.name)) return true;
  if (!NEUTRAL_NAME.test(file.name)) return false;
  let sampled = 0;
  let logged = 0;
  for await (const lines of readLines(file, signal)) {
    const sample = lines.map((line) => keepEnds(cleanLine(line))).filter(Boolean);
    sampled += sample.length;
    logged += sample.filter((line) => LOG_LINE.test(line) || /^\s+(at |File ")/.test(line)).length;
    if (sampled >= SAMPLE_LINES) break;
  }
  return logged * 3 > sampled;
}

/**
 * The lines that stand for a log, or `undefined` when it repeats too little. The first pass groups
 * the lines and the second fetches the chosen ones, so memory does not grow with the file.
 */
export async function foldLog(
  file: Attachment,
  signal?: AbortSignal,
): Promise<FoldedLog | undefined> {
  const grouper = new Grouper();
  const from = file.from ?? 1;
  let number = from;
  let chars = 0;
  let batches = 0;
  // This starts at 1, so that an empty log does not divide by zero.
  let sampledChars = 1;
  let sampledTokens = 0;
  for await (const lines of readLines(file, signal)) {
    let batchChars = 0;
    for (const line of lines) {
      grouper.add(cleanLine(line), number);
      number += 1;
      batchChars += line.length + 1;
    }
    if (grouper.isFull) return undefined;
    chars += batchChars;
    batches += 1;
    // Tokens are counted in the first batches, and after those in every sixteenth.
    if (batches <= 17 || batches % 16 === 0) {
      sampledChars += batchChars;
      sampledTokens += estimateTokens(lines.join("\n"));
    }
  }
  // A log that is still being written ends where the first pass did.
  const rows = fetchRows({ ...file, from, to: number - 1 }, grouper.select(), signal);
  return { rows, lines: number - from, tokens: Math.ceil((chars * sampledTokens) / sampledChars) };
}

/** Drops the middle of a long line, since the signs of a log are at its ends. */
function keepEnds(line: string): string {
  return line.replace(/^(.{300}).+(.{100})$/, "$1$2");
}

/** Reads the file again, block by block, and yields the chosen lines. */
async function* fetchRows(
  file: Attachment & { from: number },
  selection: Selection,
  signal?: AbortSignal,
): AsyncGenerator<Row> {
  let block: Block = { start: file.from, lines: [] };
  let hasChosenLine = false;
  let inTrace = false;
  // Python prints an error's message after the frames, and that line belongs to the trace.
  let awaitsMessage = false;
  for await (const lines of readLines(file, signal)) {
    for (const line of lines) {
      const text = cleanLine(line);
      const number = block.start + block.lines.length;
      inTrace = FRAME.test(text) || (inTrace && /^\s+\S/.test(text));
      const continuesBlock = (inTrace || awaitsMessage) && block.lines.length < MAX_TRACE_LINES;
      if (!continuesBlock) {
        if (hasChosenLine) yield* toRows(file.name, block, selection);
        block = { start: number, lines: [] };
        hasChosenLine = false;
      }
      awaitsMessage = inTrace && (awaitsMessage || text.startsWith("Traceback"));
      if (selection.has(number)) hasChosenLine = true;
      block.lines.push(text);
    }
  }
  if (hasChosenLine) yield* toRows(file.name, block, selection);
}

/** The chosen lines of a block. If any of them is a sample, the block comes whole. */
function toRows(name: string, { start, lines }: Block, selection: Selection): Row[] {
  const isWhole = lines.some((_, index) => selection.get(start + index) !== undefined);
  const rows: Row[] = [];
  for (const [index, text] of lines.entries()) {
    const number = start + index;
    if (!isWhole && !selection.has(number)) continue;
    // A count under a blank line or under each frame of a trace would only be noise.
    const takesNote = text.trim() !== "" && (index === 0 || /^\S/.test(text));
    const others = takesNote ? selection.get(number) : undefined;
    // The clone lets go of the large chunk of the file that the line was sliced from.
    rows.push({ name, number, text: structuredClone(text), ...others });
  }
  return rows;
}
