import { delegate, type Harness, isActive } from "../../adapter/index.ts";
import type { Command } from "../call.ts";
import { withModelCall } from "../input.ts";
import { jobOutput, watchProgress } from "../job-output.ts";
import { notDone, showProgress } from "../output.ts";

/** `frontier delegate`. */
export const runDelegate: Command = (call) =>
  withModelCall(call, async ({ text: task, piped, host }) => {
    const {
      write,
      verify,
      protect,
      advise,
      background,
      model,
      resume,
      file: files,
      harness,
    } = call.flags;
    const { "no-apply": noApply, "timeout-ms": timeout } = call.flags;
    const request = {
      ...{ task, files, piped, write, verify, protect, noApply, advise, background, model, resume },
      harness: harness?.toLowerCase() as Harness | undefined,
      timeoutMs: timeout === undefined ? undefined : Number(timeout),
      onProgress: watchProgress(),
    };
    const job = await delegate(request, host).finally(() => showProgress(""));
    if (!("jobId" in job)) return notDone(job);
    if (!isActive(job) && !(background && !job.error)) return jobOutput(job);
    return {
      text: job.jobId,
      aside: `Job ${job.jobId} started. \`frontier result ${job.jobId} --wait\` gives its answer.`,
      json: job,
    };
  });
