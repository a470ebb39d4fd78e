import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { unlessMissing } from "../base/disk.ts";
import { FrontierError, hasCode } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import { findWorkspace } from "../base/root.ts";
import { writePrivate } from "../state/files.ts";
import { isAlive, pidOf } from "../state/process-id.ts";
import { inQueue, listQueue } from "../state/queue.ts";
import { isApplied } from "../workspace/journal.ts";
import { readLiveRecord } from "./close.ts";
import type { JobRecord } from "./record.ts";
import {
  answerPath,
  cancelPath,
  findJobId,
  isActive,
  jobFolder,
  listJobIds,
  readAnswer,
  readJobRecord,
} from "./store.ts";

/** A job as a list shows it. */
export type JobSummary = JobRecord & {
  durationMs: number;
  /** For a queued job: 1 is next. */
  position?: number;
  changedFiles?: string[];
  applied?: boolean;
};

/** A job with its answer. For one that did not complete, that is what the worker had produced. */
export type Job = JobSummary & {
  finalMessage: string;
  answerPath: string;
};

type Scope = Pick<Host, "cwd" | "session">;

const POLITE_MS = 1200;
const PATIENCE_MS = 15_000;

/** The jobs of the workspace, newest first. */
export async function listJobs({ cwd }: Scope): Promise<JobSummary[]> {
  const workspace = findWorkspace(cwd);
  const jobs: JobSummary[] = [];
  for (const jobId of listJobIds()) {
    try {
      const stored = readJobRecord(jobId);
      const job = stored && isActive(stored) ? await readLiveRecord(jobId) : stored;
      if (job?.workspace === workspace) jobs.push(toSummary(job));
    } catch (error) {
      // One damaged record must not hide the others. Asking for it by id names the damage.
      if (!hasCode(error, "state_damaged")) throw error;
    }
  }
  return jobs.sort((a, b) => (a.createdAt < b.createdAt ? 1 : -1));
}

/** A job by its id or the start of it, from any folder. With no id: the session's newest finished job, else its newest. */
export async function getJob(id: string | undefined, scope: Scope): Promise<Job> {
  const jobId = id?.trim() ? findJobId(id) : await newestJobId(scope, (job) => !isActive(job));
  const job = await readLiveRecord(jobId);
  if (!job)
    throw new FrontierError(
      "unknown_job",
      `Job ${jobId} has no record. \`frontier status\` lists the jobs.`,
    );
  return toJob(job);
}

/** The id of the session's newest job that is `preferred`, else of its newest. With no session, the workspace's. */
export async function newestJobId(
  scope: Scope,
  preferred: (job: JobSummary) => boolean,
): Promise<string> {
  const jobs = await listOwnJobs(scope);
  const job = jobs.find(preferred) ?? jobs[0];
  if (job) return job.jobId;
  throw new FrontierError(
    "unknown_job",
    `This ${scope.session ? "session" : "workspace"} has no job yet. Give an id, or delegate a task first.`,
  );
}

/** Stops a job and all that it started. With no id: the session's only active job. A finished job stays as it is. */
export async function cancelJob(id: string | undefined, scope: Scope): Promise<Job> {
  let job = await getJob(id?.trim() ? id : await soleActiveJobId(scope), scope);
  if (isActive(job)) writePrivate(cancelPath(job.jobId), "");
  for (const startedAt = Date.now(); isActive(job); job = await getJob(job.jobId, scope)) {
    const waitedMs = Date.now() - startedAt;
    if (waitedMs > POLITE_MS && job.detached && isAlive(job.runner))
      unlessMissing(() => process.kill(pidOf(job.runner), "SIGKILL"));
    if (waitedMs > PATIENCE_MS) {
      throw new FrontierError(
        "not_responding",
        `Job ${job.jobId} runs inside process ${pidOf(job.runner)}, which does not respond. It will stop when that process continues or ends.`,
      );
    }
    await sleep(20);
  }
  return job;
}

/** True for the first caller only, in any process: whoever gets it tells the session that the job has ended. */
export function claimNotice(jobId: string): Promise<boolean> {
  const path = join(jobFolder(jobId), "told");
  return inQueue("notices", {}, () => {
    if (existsSync(path)) return false;
    writePrivate(path, "");
    return true;
  });
}

/** Adds to a record what is read from beside it. */
export function toJob(record: JobRecord): Job {
  return {
    ...toSummary(record),
    finalMessage: readAnswer(record.jobId),
    answerPath: answerPath(record.jobId),
  };
}

function toSummary(job: JobRecord): JobSummary {
  const { jobId, startedAt, finishedAt } = job;
  const durationMs = startedAt
    ? (finishedAt ? Date.parse(finishedAt) : Date.now()) - Date.parse(startedAt)
    : 0;
  const summary: JobSummary = { ...job, durationMs };
  if (job.status === "queued") {
    const waiting = listQueue(job.queue).filter(
      (label) => label && readJobRecord(label)?.status === "queued",
    );
    summary.position = waiting.indexOf(jobId) + 1 || waiting.length + 1;
  }
  if (!job.write) return summary;
  const changedFiles = (job.changes ?? []).map(({ path }) => path);
  return {
    ...summary,
    changedFiles,
    applied: isApplied(jobFolder(jobId)),
    verified: job.verified ?? false,
  };
}

async function listOwnJobs(scope: Scope): Promise<JobSummary[]> {
  return (await listJobs(scope)).filter(
    ({ session }) => !scope.session || session === scope.session,
  );
}

async function soleActiveJobId(scope: Scope): Promise<string> {
  const [only, ...others] = (await listOwnJobs(scope)).filter(isActive).map(({ jobId }) => jobId);
  if (!only)
    throw new FrontierError(
      "unknown_job",
      "No job is active here. Give an id to cancel one from elsewhere.",
    );
  if (others.length === 0) return only;
  throw new FrontierError(
    "ambiguous_job",
    `Several jobs are active: ${[only, ...others].slice(0, 10).join(", ")}. Give the id of one.`,
  );
}
