import { FrontierError, hasCode, Refusal } from "../base/errors.ts";
import { type Input, renderInput } from "../digest/input.ts";
import { type Row, rowTokens } from "../digest/rows.ts";
import { cutPart, type Piece } from "../digest/split.ts";
import { estimateTokens } from "../digest/tokens.ts";
import { pause } from "../files/text.ts";

interface PartsOptions {
  /** The room for one prompt. It can shrink as the server's counts arrive. */
  budgetTokens: () => number;
  /** One request without tools. Throws `context_overflow` when the server truncated or refused it for size. */
  ask: (prompt: string) => Promise<string>;
  concurrency: number;
  deadlineAt: number;
  signal: AbortSignal;
  onProgress: (done: number, total: number) => void;
}

/** What carries over between rounds: the share of the budget that is safe, and how long each answer took. */
type Run = PartsOptions & { scale: number; done: number; tookMs: number[] };

type Outcome = { reply: string; error?: never } | { reply?: never; error: FrontierError };
type Part = Outcome & { rows: Piece[] };

/** One pass over some rows. `check` may throw to end everything, or return why the rest is not to be asked. */
interface Round {
  prompt: (rows: Row[]) => string;
  check: (requestsLeft: number, finished: Part[]) => FrontierError | undefined;
}

const FASTEST_REQUEST_MS = 100;
const MIN_ROOM_TOKENS = 100;
const TRIAL_PARTS = 5;
const NOTHING = /^\W*(none|nothing( relevant)?( found| here)?)\W*$/i;

/** Asks about each part of an input, then combines the findings in rounds. `linesRead` includes folded lines. */
export async function answerInParts(
  task: string,
  input: Input,
  options: PartsOptions,
): Promise<{ answer: string; linesRead: number; notes: string[] }> {
  const run: Run = { ...options, scale: 1, done: 0, tookMs: [] };
  const parts = await askAll(input.rows, run, {
    prompt: (rows) =>
      `${renderInput({ rows })}\n\nTask: ${task}\nAnswer briefly from this part of the input alone. ` +
      "Cite path:line and quote the line. If nothing here bears on the task, reply NONE.",
    check: (left, finished) => checkOutlook(run, left, finished),
  });
  const failed = parts.filter(({ error }) => error);
  const cause = failed[0]?.error;
  if (cause && failed.length === parts.length) throw cause;
  const unread = describeUnread(failed.flatMap(({ rows }) => rows));
  const notes = cause ? [`Not read: ${unread.ranges}. ${cause.message}`] : [];
  const findings = parts.flatMap(({ reply }) => (reply && !NOTHING.test(reply) ? [reply] : []));
  const answer = await combine(task, findings, run, notes);
  options.onProgress(run.done, run.done);
  return { answer, linesRead: Math.max(0, input.givenLines - unread.lines), notes };
}

/** Merges findings until one reply holds them all. Where that fails they are returned as they are, never dropped. */
async function combine(
  task: string,
  findings: string[],
  run: Run,
  notes: string[],
): Promise<string> {
  if (findings.length < 2)
    return findings[0] ?? "The worker found nothing for this task in any part that it read.";
  const rows = findings.map((text, number) => ({ name: "", number, text }));
  const parts = await askAll(rows, run, {
    prompt: (rows) =>
      `Findings from parts of a long input:\n\n${rows.map(({ text }) => text).join("\n\n")}\n\nTask: ${task}\n` +
      "Answer briefly from these findings alone. Keep their path:line citations and quotations exactly.",
    check: () => checkTime(run, 1),
  });
  const merged = parts.flatMap(({ reply, rows }) =>
    reply && !NOTHING.test(reply) ? [reply] : rows.map((row) => row.text),
  );
  const hasShrunk = estimateTokens(merged.join("")) < 0.9 * estimateTokens(findings.join(""));
  if (merged.length === 1 || hasShrunk) return combine(task, merged, run, notes);
  notes.push("The worker's findings could not be combined, so they are listed part by part.");
  return findings.join("\n\n");
}

/** Cuts each part only when its turn comes, so that it fits the budget as it is by then. Returns the parts in order. */
async function askAll(rows: Row[], run: Run, round: Round): Promise<Part[]> {
  const overhead = estimateTokens(round.prompt([]));
  const stack = rows.map((row, index) => ({ ...row, index })).reverse();
  const finished: Part[] = [];
  const failures: unknown[] = [];
  let [tokensLeft, running] = [0, 0];
  for (const [at, row] of rows.entries()) {
    if (at % 1000 === 0) await pause(run.signal);
    tokensLeft += rowTokens(row, rows[at - 1]);
  }
  const work = async () => {
    while (stack.length && !failures.length) {
      run.signal.throwIfAborted();
      const room = checkRoom(Math.floor(run.budgetTokens() * run.scale), overhead);
      const left = Math.max(1, Math.ceil(tokensLeft / (0.95 * room)));
      const error = round.check(left, finished);
      if (error) return void finished.push({ rows: stack.splice(0).reverse(), error });
      run.onProgress(run.done, run.done + running + left);
      const { rows, tokens } = cutPart(stack, room);
      tokensLeft -= tokens;
      running++;
      const outcome = await askTwice(round.prompt(rows), run);
      running--;
      if (hasCode(outcome.error, "context_overflow")) {
        run.scale = Math.min(run.scale, (0.75 * (tokens + overhead)) / run.budgetTokens());
        tokensLeft += tokens;
        for (const row of rows.reverse()) stack.push(row);
      } else {
        run.done++;
        finished.push({ rows, ...outcome });
      }
    }
  };
  // Every request in flight is awaited, so that none outlives the job.
  await Promise.all(
    Array.from({ length: run.concurrency }, () => work().catch((error) => failures.push(error))),
  );
  if (failures.length) throw failures[0];
  return finished.sort((a, b) => (a.rows[0]?.index ?? 0) - (b.rows[0]?.index ?? 0));
}

async function askTwice(prompt: string, run: Run, isRetry = false): Promise<Outcome> {
  const startedAt = Date.now();
  try {
    const reply = (await run.ask(prompt)).trim();
    if (!reply)
      throw new FrontierError("empty_reply", "The worker's reply was empty. Try another model.");
    run.tookMs.push(Date.now() - startedAt);
    return { reply };
  } catch (error) {
    run.signal.throwIfAborted();
    if (!(error instanceof FrontierError) || error instanceof Refusal) throw error;
    return isRetry || error.code === "context_overflow" ? { error } : askTwice(prompt, run, true);
  }
}

function checkRoom(budgetTokens: number, overhead: number): number {
  if (budgetTokens - overhead >= MIN_ROOM_TOKENS) return budgetTokens - overhead;
  const problem = `The worker's window holds about ${Math.max(0, budgetTokens)} tokens of prompt, and the task takes ${overhead}`;
  throw new FrontierError(
    "window_too_small",
    `${problem}. Shorten the task, or raise the server's context length.`,
  );
}

/** During the first parts, a job that cannot work ends at once. Later, what was found so far is worth keeping. */
function checkOutlook(run: Run, left: number, finished: Part[]): FrontierError | undefined {
  const failure = finished[TRIAL_PARTS - 1]?.error;
  if (failure && !run.tookMs.length) throw failure;
  const [neededMs, leftMs] = [
    (left / run.concurrency + 1) * paceMs(run),
    run.deadlineAt - Date.now(),
  ];
  if (neededMs <= leftMs) return undefined;
  if (run.done > Math.min(left, TRIAL_PARTS * run.concurrency)) return checkTime(run, 3);
  throw new Refusal(
    "too_many_parts",
    `This input needs about ${left + 1} more requests, or ${Math.ceil(neededMs / 1000)} s at least, and the job has ` +
      `${Math.max(0, Math.floor(leftMs / 1000))} s left. Attach fewer files or a range such as path:1-5000, ` +
      "filter with grep first, or raise worker.timeoutMs.",
  );
}

function checkTime(run: Run, requests: number): FrontierError | undefined {
  if (Date.now() + 1.5 * requests * paceMs(run) < run.deadlineAt) return undefined;
  return new FrontierError(
    "timed_out",
    "The job ran out of time. Raise worker.timeoutMs, or ask again about the rest.",
  );
}

/** The median of recent requests. The very first says nothing by itself, as it may have loaded the model. */
function paceMs({ tookMs }: Run): number {
  const recent = tookMs.slice(-9).sort((a, b) => a - b);
  return recent.length < 2 ? FASTEST_REQUEST_MS : (recent[(recent.length - 1) >> 1] as number);
}

/** The ranges that `rows` span, and how many lines they are or stand for. */
function describeUnread(rows: Piece[]): { ranges: string; lines: number } {
  const unique = [...new Map(rows.map((row) => [row.index, row])).values()].sort(
    (a, b) => a.index - b.index,
  );
  const follows = (row?: Piece, before?: Piece) =>
    row?.name === before?.name && row?.index === (before?.index ?? 0) + 1;
  const ends = unique.filter((row, at) => !follows(unique[at + 1], row));
  const starts = unique.filter((row, at) => !follows(row, unique[at - 1]));
  const ranges = starts
    .slice(0, 5)
    .map(({ name, number }, at) => `${name}:${number}-${ends[at]?.number}`);
  return {
    ranges: ranges.join(", ") + (starts.length > 5 ? ` and ${starts.length - 5} more ranges` : ""),
    lines: unique.reduce(
      (sum, { note }) => sum + Number(note?.match(/×(\d+) like this/)?.[1] ?? 1),
      0,
    ),
  };
}
