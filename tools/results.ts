// Results as text, the same in every host.
import {
  type Advice,
  fittingLength,
  formatCount,
  formatDuration,
  formatExcerpt,
  formatPlural,
  formatUsd,
  isActive,
  type Job,
  type JobSummary,
  type Progress,
  type Usage,
} from "../adapter/index.ts";

export type Outcome = "ok" | "failed" | "refused";

/** The answer, and one line of facts about it. */
export interface Report {
  body: string;
  facts: string;
}

const LISTED_FILES = 20;

/** Advice, with all that qualifies it. */
export function describeAdvice(advice: Advice): Report {
  const {
    response,
    provider,
    model,
    usage,
    latencyMs,
    cutOff,
    repeated,
    redacted,
    failures,
    notes,
  } = advice;
  const cut =
    cutOff &&
    "This advice was cut off before its end. Ask a narrower question, or raise advisor.maxOutputTokens.";
  const passedOver =
    failures.length > 0 &&
    `after ${failures.map((failure) => failure.split(": ")[0]).join(" and ")} failed`;
  const cost = repeated
    ? ["repeat of this session's earlier answer, at no cost"]
    : describeUsage(usage);
  return {
    body: paragraphs(response, lines(cut, ...notes)),
    facts: facts(
      `${provider}/${model}`,
      passedOver,
      ...cost,
      formatDuration(latencyMs),
      describeRedacted(redacted),
    ),
  };
}

/** A job's answer or failure, and what became of its patch. An answer over `maxTokens` is cut, with the path of the whole. */
export function describeJob(job: Job, maxTokens = Infinity): Report {
  const { jobId, finalMessage, error, coverage, citations } = job;
  if (isActive(job)) {
    const next = `Job ${jobId} is ${describeState(job)}. Get its result with delegate_job, or \`frontier result ${jobId} --wait\`.`;
    return { body: next, facts: facts(`job ${jobId}`, job.harness, job.model) };
  }
  const length = fittingLength(finalMessage, maxTokens);
  const cut =
    length < finalMessage.length
      ? `\n[Cut at ${formatCount(length)} of ${formatCount(finalMessage.length)} characters. The whole answer: ${job.answerPath}]`
      : "";
  const answer = finalMessage.slice(0, length) + cut;
  const ending = error && `${job.status === "failed" ? "Failed: " : ""}${error.message}`;
  const folded = coverage?.foldedLines ? ` (${formatCount(coverage.foldedLines)} folded)` : "";
  return {
    body: paragraphs(
      ending,
      error && answer ? `Partial output, not to be relied on:\n${answer}` : answer,
      describePatch(job),
      lines(...job.notes),
    ),
    facts: facts(
      `job ${jobId}`,
      job.harness,
      job.model,
      ...describeUsage(job.usage, job.side === "local"),
      formatDuration(job.durationMs),
      coverage &&
        `read ${formatCount(coverage.readLines)} of ${formatPlural(coverage.givenLines, "line")}${folded}`,
      coverage &&
        `~${formatCount(coverage.givenTokens)} tokens given, ~${formatCount(job.returnedTokens ?? 0)} returned`,
      citations && `${citations.checked - citations.failed} of ${citations.checked} citations hold`,
      describeRedacted(job.redacted),
    ),
  };
}

/** What an apply or an undo did. */
export function describeApplied({
  jobId,
  changed,
  applied,
  changes = [],
}: Job & { changed: boolean }): string {
  if (!changed)
    return `Nothing to do: the patch of job ${jobId} is ${applied ? "already" : "not"} applied.`;
  return `${applied ? "Applied" : "Took back"} the patch of job ${jobId}: ${formatPlural(changes.length, "file")}.`;
}

/** One line for each job, newest first. Every active job is shown. */
export function describeJobs(jobs: JobSummary[], most: number): string {
  const shown = jobs.filter((job, at) => at < most || isActive(job));
  const states = shown.map(describeState);
  const width = Math.max(...states.map((state) => state.length));
  const rows = shown.map((job, at) =>
    [
      job.jobId,
      states[at]?.padEnd(width),
      job.harness.padEnd(6),
      formatDuration(job.durationMs).padStart(6),
      formatExcerpt(job.summary, 50 - width),
    ].join("  "),
  );
  return (
    lines(
      ...rows,
      jobs.length > shown.length && `and ${formatCount(jobs.length - shown.length)} older`,
    ) || "This workspace has no jobs."
  );
}

/** What a job is doing, on one line. */
export function describeProgress({ jobId, turn, activity, tokens, elapsedMs }: Progress): string {
  return facts(
    `job ${jobId}`,
    `turn ${turn}`,
    `${formatCount(tokens)} tokens`,
    formatDuration(elapsedMs),
    activity,
  );
}

/** How a job went, for an exit code or an error flag. One that is still going has not failed. */
export function toOutcome({ error, refused }: JobSummary): Outcome {
  return refused ? "refused" : error ? "failed" : "ok";
}

function describeState({ status, position, changes, applied }: JobSummary): string {
  if (status === "queued") return `queued, position ${position}`;
  return changes?.length ? `${status}, ${applied ? "applied" : "not applied"}` : status;
}

function describePatch({
  jobId,
  changes = [],
  verify,
  verified,
  attempts = 0,
  applied,
  withheld,
}: Job): string {
  if (changes.length === 0) return "";
  const files = changes
    .slice(0, LISTED_FILES)
    .map(
      ({ path, change, added, removed }) =>
        `  ${path} ${change === "modified" ? "" : `(${change}) `}+${added} -${removed}`,
    );
  const tries = formatPlural(attempts, "attempt");
  const check = !verify
    ? "unchecked: no verify command was given"
    : `${verified ? "passed" : "not verified"}: ${verify} (${tries})`;
  return lines(
    `Changed ${formatPlural(changes.length, "file")}:`,
    ...files,
    changes.length > files.length && `  and ${changes.length - files.length} more`,
    `Check: ${check}`,
    applied
      ? `Applied. \`frontier undo ${jobId}\` takes it back.`
      : `Not applied: ${withheld ?? "it was undone"}. The patch is kept: the user can run \`frontier diff ${jobId}\`, then \`frontier apply ${jobId}\`.`,
  );
}

function describeUsage(
  { inputTokens, outputTokens, costUsd, estimated }: Usage,
  local = false,
): string[] {
  const about = estimated ? "~" : "";
  return [
    `${about}${formatCount(inputTokens)} in, ${about}${formatCount(outputTokens)} out`,
    local ? "local" : formatUsd(costUsd),
  ];
}

function describeRedacted(count = 0): string | false {
  return count > 0 && `${formatPlural(count, "secret")} redacted`;
}

type Piece = string | false | undefined;

const facts = (...pieces: Piece[]) => pieces.filter(Boolean).join(" · ");
const lines = (...pieces: Piece[]) => pieces.filter(Boolean).join("\n");
const paragraphs = (...pieces: Piece[]) => pieces.filter(Boolean).join("\n\n");
