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

/** Whether a file is a log: by its name or, where that says nothing, by its first lines. Code and prose are not. */
export async function isLog(file: Attachment, signal?: AbortSignal): Promise<boolean> {
  if (LOG_NAME.test(file.name)) return true;
  if (!NEUTRAL_NAME.test(file.name)) return false;
  let [count, logged] = [0, 0];
  for await (const lines of readLines(file, signal)) {
    const starts = lines
      .map((line) => cleanLine(line).replace(/^(.{300}).+(.{100})$/, "$1$2"))
      .filter(Boolean);
    count += starts.length;
    logged += starts.filter((line) => LOG_LINE.test(line) || /^\s+(at |File ")/.test(line)).length;
    if (count >= SAMPLE_LINES) break;
  }
  return logged * 3 > count;
}

/**
 * The lines that stand for a log, or `undefined` when it repeats too little. The first pass groups the lines and the
 * second fetches the chosen ones, so memory does not grow with the file.
 */
export async function foldLog(
  file: Attachment,
  signal?: AbortSignal,
): Promise<{ rows: AsyncIterable<Row>; lines: number; tokens: number } | undefined> {
  const grouper = new Grouper();
  const from = file.from ?? 1;
  let [number, chars, batches, sampledChars, sampledTokens] = [from, 0, 0, 1, 0];
  for await (const lines of readLines(file, signal)) {
    const before = chars;
    for (const line of lines) {
      grouper.add(cleanLine(line), number++);
      chars += line.length + 1;
    }
    if (grouper.isFull) return undefined;
    if (batches++ > 16 && batches % 16) continue;
    sampledChars += chars - before;
    sampledTokens += estimateTokens(lines.join("\n"));
  }
  // A log that is still being written ends where the first pass did.
  const rows = fetchRows({ ...file, from, to: number - 1 }, grouper.select(), signal);
  return { rows, lines: number - from, tokens: Math.ceil((chars * sampledTokens) / sampledChars) };
}

/** Yields the chosen lines. A stack trace and the line that opens it come whole, if any part is a sample. */
async function* fetchRows(
  file: Attachment & { from: number },
  selection: Selection,
  signal?: AbortSignal,
) {
  let block: string[] = [];
  let [start, isChosen, isWhole, inTrace, awaitsMessage] = [file.from, false, false, false, false];
  const toRows = () =>
    block.flatMap((text, at): Row | [] => {
      if (!isWhole && !selection.has(start + at)) return [];
      const note = text.trim() && (!at || /^\S/.test(text)) ? selection.get(start + at) : "";
      return {
        name: file.name,
        number: start + at,
        text: structuredClone(text),
        ...(note && { note }),
      };
    });
  for await (const lines of readLines(file, signal)) {
    for (const line of lines) {
      const text = cleanLine(line);
      inTrace = FRAME.test(text) || (inTrace && /^\s+\S/.test(text));
      // Python prints the message after the frames.
      if ((!inTrace && !awaitsMessage) || block.length === MAX_TRACE_LINES) {
        if (isChosen) yield* toRows();
        start += block.length;
        block = [];
        isChosen = isWhole = false;
      }
      awaitsMessage = inTrace && (awaitsMessage || text.startsWith("Traceback"));
      isChosen ||= selection.has(start + block.length);
      isWhole ||= isChosen && selection.get(start + block.length) !== undefined;
      block.push(text);
    }
  }
  if (isChosen) yield* toRows();
}
