import { existsSync } from "node:fs";
import type { JobRecord } from "../../schemas/job.ts";
import { FrontierError } from "../base/errors.ts";
import { formatDuration } from "../base/format.ts";
import { admit } from "../gate/admit.ts";
import { type Stopper, underHalt } from "../gate/halt.ts";
import { measureCapacity } from "../models/resolve.ts";
import { inQueue } from "../state/queue.ts";
import { BackendClient } from "../worker/client.ts";
import { cancelled, closeJob } from "./close.ts";
import { logEvent } from "./events.ts";
import type { Plan, Run } from "./plan.ts";
import { pruneDaily } from "./prune.ts";
import { runReadJob } from "./read-job.ts";
import { cancelPath, jobFolder, writeJobRecord } from "./store.ts";

/** The one runner, for every harness and host: waits for the job's turn, works until its deadline, and records the end. */
export async function runJob(plan: Plan, signal: AbortSignal | undefined): Promise<JobRecord> {
  const { job, backend } = plan;
  const watch = {
    signal,
    cancelled: cancelled(),
    isCancelled: () => existsSync(cancelPath(job.jobId)),
  };
  const ending = await underHalt(watch, async (stopper) => {
    const turn = { places: backend.concurrency, label: job.jobId, signal: stopper.signal };
    try {
      return { answer: await inQueue(backend.queue, turn, () => work(plan, stopper)) };
    } catch (error) {
      // The first reason for stopping wins over whatever it then caused.
      return { error: stopper.signal.aborted ? stopper.signal.reason : error };
    }
  });
  await closeJob(job, ending);
  await pruneDaily();
  return job;
}

async function work(plan: Plan, { signal, stop }: Stopper): Promise<string> {
  const { job, backend, config } = plan;
  admit();
  job.status = "running";
  job.startedAt = new Date().toISOString();
  writeJobRecord(job);
  const late = `The job timed out after ${formatDuration(job.timeoutMs)}. Narrow the task, or raise worker.timeoutMs.`;
  const timer = setTimeout(() => stop(new FrontierError("timed_out", late)), job.timeoutMs);
  const folder = jobFolder(job.jobId);
  const run: Run = {
    ...plan,
    folder,
    signal,
    deadlineAt: Date.now() + job.timeoutMs,
    log: (event) => logEvent(folder, event),
    note: (text) => void (job.notes.includes(text) || job.notes.push(text)),
  };
  try {
    const client = new BackendClient(run, await measureCapacity(backend, config, signal));
    return await (plan.write
      ? (await import("./write-job.ts")).runWriteJob(run, client, plan.write)
      : runReadJob(run, client));
  } finally {
    clearTimeout(timer);
  }
}
