import { findAdvisors } from "../advisor/advisors.ts";
import { toProblem } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import { findWorkspace } from "../base/root.ts";
import { type Config, loadConfig } from "../config/load.ts";
import { readJsonDocument } from "../files/documents.ts";
import { judgeHealth } from "../gate/judge-health.ts";
import { buildLocalRecord, makeCheck, readHealth } from "../gate/local-health.ts";
import { readLiveRecord } from "../jobs/close.ts";
import { listJobIds } from "../jobs/store.ts";
import { dayOf, followDay } from "../ledger/ledger.ts";
import { resolveBackend } from "../models/resolve.ts";
import { type HealthReport, reduceHealth } from "../protocol/health.ts";
import type { HealthCheck, HealthRecord } from "../protocol/health-schema.ts";

/** How long past its deadline a job may still hold its place. */
const GRACE_MS = 30_000;

/**
 * The gate's own checks, plus the config, the queue's holders, the backend and the advisor. Nothing
 * here is paid for.
 */
export async function checkHealth(host: Host): Promise<HealthReport & { record: HealthRecord }> {
  const config = await loadConfig(findWorkspace(host.cwd)).catch(toProblem);
  const broken = "code" in config;
  const execution = broken
    ? []
    : [await checkBackend(config, host), await checkAdvisor(config, host)];
  const scheduler = await checkHolders();
  const governance = makeCheck(
    "config",
    "The config is valid and allowed.",
    broken ? config.message : undefined,
  );
  const record = buildLocalRecord();
  record.layers.scheduler.checks.push(scheduler);
  record.layers.execution.checks.push(...execution);
  record.layers.governance.checks.push(governance);
  return { ...reduceHealth(record), record };
}

/**
 * Reduces the health record in a file. `warnings` are the gate's, on what the reducer lets pass.
 */
export function reduceHealthFile(path: string): { report: HealthReport; warnings: string[] } {
  const { report, warnings } = judgeHealth(readJsonDocument(path, "health record"), Date.now());
  return { report, warnings };
}

async function checkBackend(config: Config, host: Host): Promise<HealthCheck> {
  const backend = await resolveBackend(config, host).catch(toProblem);
  if ("code" in backend) {
    const reason = backend.code === "auth_failed" ? "auth_failed" : "worker_unavailable";
    return makeCheck("backend", "", backend.message, { reason_code: reason });
  }
  const summary = `${backend.kind} at ${backend.baseUrl} lists ${backend.model.id}.`;
  return makeCheck("backend", summary, undefined);
}

/** This check is not critical and has no reason code, so that it never blocks local work. */
async function checkAdvisor(config: Config, host: Host): Promise<HealthCheck> {
  const { ready, skipped } = await findAdvisors(config.advisor.models, host);
  // A ledger that cannot be used has a check of its own, and this report must still be given.
  const today = readHealth().canMutate ? followDay(dayOf(new Date()))() : [];
  const last = today.findLast(({ kind, outcome }) => kind === "consult" && outcome !== "refused");
  let problem: string | undefined;
  if (ready.length === 0) {
    problem = skipped.join(" ");
  } else if (last?.code === "auth_failed" || last?.code === "credit_exhausted") {
    problem =
      `The last consult failed at ${last.provider}: ${last.code}. ` +
      "Check the key and its credit.";
  }
  return makeCheck("advisor", `There is a key for ${ready[0]?.model}.`, problem, {
    critical: false,
  });
}

async function checkHolders(): Promise<HealthCheck> {
  const overdue: string[] = [];
  for (const jobId of listJobIds()) {
    const job = await readLiveRecord(jobId);
    if (job?.status !== "running") continue;
    const deadlineMs = Date.parse(`${job.startedAt}`) + job.timeoutMs;
    if (Date.now() > deadlineMs + GRACE_MS) overdue.push(jobId);
  }
  const [first] = overdue;
  const problem =
    first && `Job ${first} holds its place past its deadline. Run \`frontier cancel ${first}\`.`;
  return makeCheck("holders", "No job holds its place past its deadline.", problem, {
    reason_code: "scheduler_stalled",
  });
}
