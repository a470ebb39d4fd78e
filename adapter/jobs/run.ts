import { existsSync } from "node:fs";
import { admit } from "../gate/admit.ts";
import { type Stopper, underHalt } from "../gate/halt.ts";
import type { Payer } from "../gate/payer.ts";
import { measureCapacity } from "../models/resolve.ts";
import { inQueue } from "../state/queue.ts";
import { BackendModel } from "../worker/model.ts";
import { cancelled, closeJob, type Ending } from "./close.ts";
import type { Plan } from "./plan.ts";
import { pruneDaily } from "./prune.ts";
import { runReadJob } from "./read-job.ts";
import type { JobRecord } from "./record.ts";
import { Recorder } from "./recorder.ts";
import { timedOut } from "./running-job.ts";
import { cancelPath } from "./store.ts";

/** Waits for a job's turn, works until its deadline, and records the end. Every job runs so. */
export async function runJob(plan: Plan, signal: AbortSignal | undefined): Promise<JobRecord> {
  const { jobId } = plan.job;
  const { queue, concurrency } = plan.backend;
  const recorder = new Recorder(plan.job);
  const isCancelled = () => existsSync(cancelPath(jobId));
  const watch = { signal, cancelled: cancelled(), isCancelled };
  const ending = await underHalt(watch, async (stopper): Promise<Ending> => {
    const turn = { places: concurrency, label: jobId, signal: stopper.signal };
    try {
      return { answer: await inQueue(queue, turn, () => work(plan, recorder, stopper)) };
    } catch (error) {
      // The first reason for stopping wins over whatever it then caused.
      return { error: stopper.signal.aborted ? stopper.signal.reason : error };
    }
  });
  const ended = await closeJob(recorder.record, ending);
  await pruneDaily();
  return ended;
}

async function work(plan: Plan, recorder: Recorder, { signal, stop }: Stopper): Promise<string> {
  const { backend, config, write } = plan;
  const { timeoutMs } = plan.job;
  admit();
  recorder.start();
  const deadlineAt = Date.now() + timeoutMs;
  const timer = setTimeout(() => stop(timedOut(timeoutMs)), timeoutMs);
  try {
    const capacity = await measureCapacity(backend, config, signal);
    const payer = payerOf(plan, recorder);
    const model = new BackendModel({ backend, capacity, config, payer, emit: recorder.emit });
    const job = { plan, recorder, model, capacity, deadlineAt, signal };
    if (!write) return await runReadJob(job);
    const { runWriteJob } = await import("./write-job.ts");
    return await runWriteJob(job, write);
  } finally {
    clearTimeout(timer);
  }
}

function payerOf({ job, caller, config, backend, account }: Plan, recorder: Recorder): Payer {
  return {
    caller,
    kind: "worker",
    call: job.jobId,
    limits: config.advisor,
    secrets: [backend.key?.value ?? [], account?.secrets ?? []].flat(),
    onCharge: (charge) => recorder.charge(charge),
  };
}
