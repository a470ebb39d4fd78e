import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { JobRecord } from "../../schemas/job.ts";
import { unlessMissing } from "../base/disk.ts";
import { FrontierError, Refusal, toProblem } from "../base/errors.ts";
import { formatExcerpt } from "../base/format.ts";
import { estimateTokens } from "../digest/tokens.ts";
import { endStrays } from "../launchers/strays.ts";
import { addUsage, NO_USAGE } from "../models/prices.ts";
import { isAlive } from "../state/process-id.ts";
import { inQueue } from "../state/queue.ts";
import { removeTree } from "../state/remove.ts";
import { activityOf, followEvents, partialOutput } from "./events.ts";
import {
  cancelPath,
  isActive,
  jobFolder,
  readJobRecord,
  scratchFolder,
  writeAnswer,
  writeJobRecord,
} from "./store.ts";

export type Ending = { answer: string } | { error: unknown };

/** What a cancelled job ends with. */
export function cancelled(): FrontierError {
  return new FrontierError("cancelled", "The job was cancelled.");
}

/** Ends a job, however it went: stores its answer or its partial output, its patch and receipt, and last its record. */
export async function closeJob(job: JobRecord, ending: Ending): Promise<JobRecord> {
  const folder = jobFolder(job.jobId);
  let answer: string;
  if ("error" in ending) {
    const events = followEvents(folder)();
    const last = events.findLast(
      ({ type }) => type === "message" || type === "step" || type === "check",
    );
    job.error = toProblem(ending.error);
    job.status = /^(cancelled|halted)$/.test(job.error.code) ? "cancelled" : "failed";
    if (ending.error instanceof Refusal) job.refused = true;
    const activity = last && activityOf(last);
    if (/^(cancelled|halted|timed_out|lost)$/.test(job.error.code) && activity)
      job.notes.push(`Unfinished: ${activity}`);
    answer = partialOutput(events);
  } else {
    job.status = "completed";
    ({ answer } = ending);
  }
  writeAnswer(job.jobId, answer);
  job.returnedTokens = estimateTokens(answer);
  if (job.write) await (await import("./keep-patch.ts")).keepPatch(job, answer);
  const scratch = scratchFolder(job.jobId);
  if (existsSync(scratch))
    await removeTree(scratch).catch((error) =>
      job.notes.push(`${scratch} is left: ${toProblem(error).message}`),
    );
  job.finishedAt = new Date().toISOString();
  writeJobRecord(job);
  return job;
}

/** Reads a job's record. If its runner has died, first records the job as ended, with what it had produced. */
export async function readLiveRecord(jobId: string): Promise<JobRecord | undefined> {
  const isLost = (job: JobRecord | undefined): job is JobRecord =>
    job !== undefined && isActive(job) && !isAlive(job.runner);
  const stored = readJobRecord(jobId);
  if (!isLost(stored as JobRecord | undefined)) return stored;
  return inQueue("lost-jobs", {}, async () => {
    // The runner may have finished just before it exited, or another reader got here first.
    const job = readJobRecord(jobId);
    if (!isLost(job)) return job;
    if (job.harness !== "reader") await endStrays(jobId);
    const folder = jobFolder(jobId);
    const used = followEvents(folder)().flatMap((event) =>
      event.type === "request" ? event.usage : [],
    );
    job.usage = used.reduce(addUsage, NO_USAGE);
    const log = unlessMissing(() => readFileSync(join(folder, "runner.log"), "utf8")) ?? "";
    // Node prints a line of source before the error.
    const said = formatExcerpt(/^(\w*Error|FATAL ERROR)\b.*/m.exec(log)?.[0] ?? log, 300);
    const lost = new FrontierError(
      "lost",
      `The job's process died${said && ` (${said})`}. Run it again, or resume it.`,
    );
    return closeJob(job, { error: existsSync(cancelPath(jobId)) ? cancelled() : lost });
  });
}
