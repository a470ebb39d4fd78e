import type { JobRecord } from "../../schemas/job.ts";
import { formatExcerpt } from "../base/format.ts";
import { NO_USAGE } from "../models/prices.ts";
import { ownProcessId } from "../state/process-id.ts";
import type { Plan } from "./plan.ts";
import { newJobId } from "./store.ts";

/** The record of a new, read-only, foreground job that this process has queued. */
export function newJobRecord(
  plan: Pick<Plan, "task" | "harness" | "backend" | "caller" | "config">,
): JobRecord {
  const { task, harness, backend, caller, config } = plan;
  return {
    jobId: newJobId(),
    status: "queued",
    summary: formatExcerpt(task, 120),
    harness,
    model: backend.model.id,
    chosenModel: backend.model.id,
    side: backend.local ? "local" : "remote",
    queue: backend.queue,
    session: caller.session,
    workspace: caller.workspace,
    write: false,
    background: false,
    runner: ownProcessId(),
    detached: false,
    timeoutMs: config.worker.timeoutMs,
    createdAt: new Date().toISOString(),
    usage: NO_USAGE,
    notes: [],
  };
}
