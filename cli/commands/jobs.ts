import {
  cancelJob,
  formatCount,
  getJob,
  isActive,
  type JobEvent,
  listJobs,
  readLog,
  waitForJob,
} from "../../adapter/index.ts";
import { describeJob, describeJobs } from "../../tools/results.ts";
import type { Command } from "../call.ts";
import { jobOutput, watchProgress } from "../job-output.ts";
import { print, showProgress, toJson } from "../output.ts";

const LISTED_JOBS = 50;

/** `frontier status`. */
export const runStatus: Command = async ({ words: [id], host }) => {
  if (!id?.trim()) {
    const jobs = await listJobs(host);
    return { text: describeJobs(jobs, LISTED_JOBS), json: { jobs } };
  }
  const job = await getJob(id, host);
  const { body, facts } = describeJob(job, 200);
  return { text: `${describeJobs([job], 1)}\n\n${body}\n\n[${facts}]`, json: job };
};

/** `frontier result`. */
export const runResult: Command = async ({ words: [id], flags, host }) => {
  const onProgress = flags.json ? undefined : watchProgress();
  const job = await (flags.wait
    ? waitForJob(id, host, { onProgress }).finally(() => showProgress(""))
    : getJob(id, host));
  if (!isActive(job)) return jobOutput(job);
  const message = `Job ${job.jobId} is still ${job.status}. Add --wait to wait for it.`;
  return { aside: message, json: { ...job, error: { code: "job_active", message } }, exitCode: 1 };
};

/** `frontier cancel`. */
export const runCancel: Command = async ({ words: [id], host }) => {
  const job = await cancelJob(id, host);
  return {
    text:
      job.status === "cancelled"
        ? describeJob(job, 200).body
        : `Job ${job.jobId} had already ${job.status}.`,
    json: job,
  };
};

/** `frontier logs`. With `--json`, one event on each line. */
export const runLogs: Command = async ({ words: [id], flags, host }) => {
  for await (const event of readLog(id, host, flags.follow ?? false)) {
    const text = `${new Date(event.at).toTimeString().slice(0, 8)} ${describeEvent(event).trimEnd().replaceAll("\n", "\n         ")}`;
    print({ text: flags.json ? toJson(event) : text }, false);
  }
  const { status, error } = await getJob(id, host);
  return flags.json ? {} : { text: error ? `${status}: ${error.message}` : status };
};

function describeEvent(event: JobEvent): string {
  if (event.type === "step" || event.type === "partial") return event.text;
  if (event.type === "history") return `starting from ${event.messages.length} earlier messages`;
  if (event.type === "request")
    return `request: ${formatCount(event.usage.inputTokens)} in, ${formatCount(event.usage.outputTokens)} out`;
  if (event.type === "check")
    return `verify exited with ${event.check.exitCode}\n${event.check.output}`;
  const { message } = event;
  const calls =
    message.role === "assistant"
      ? (message.tool_calls ?? []).map((call) => `${call.function.name} ${call.function.arguments}`)
      : [];
  return `${message.role}: ${[message.content, ...calls].filter(Boolean).join("\n")}`;
}
