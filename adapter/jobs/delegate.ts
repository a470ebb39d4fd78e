import { chmodSync, copyFileSync, readFileSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import type { Harness, JobRecord } from "../../schemas/job.ts";
import { openAccount } from "../advisor/account.ts";
import { FrontierError, Refusal } from "../base/errors.ts";
import { type Caller, type Host, identifyCaller } from "../base/host.ts";
import { type Config, loadConfig } from "../config/load.ts";
import { reachOf } from "../files/paths.ts";
import { resolveAttachments } from "../files/resolve.ts";
import { admit, type NotDone, toNotDone } from "../gate/admit.ts";
import { resolveBackend } from "../models/resolve.ts";
import { makePrivateFolder, writePrivate } from "../state/files.ts";
import { recoverApplies } from "../workspace/journal.ts";
import { closeJob } from "./close.ts";
import type { Contract, Plan } from "./plan.ts";
import { cancelJob, getJob, type Job, toJob } from "./query.ts";
import { newJobRecord } from "./record.ts";
import { checkRequest, type DelegateRequest } from "./request.ts";
import { findResumable, keepAttachments } from "./resume.ts";
import { runJob } from "./run.ts";
import { isActive, jobFolder, writeJobRecord } from "./store.ts";
import { reportProgress, waitForJob } from "./watch.ts";

/** Hands a task to a worker. Gives the finished job, or with `background` the job as it starts. */
export async function delegate(request: DelegateRequest, host: Host): Promise<Job | NotDone> {
  const caller = identifyCaller(host);
  let plan: Plan;
  try {
    plan = await makePlan(request, host, caller);
  } catch (error) {
    return toNotDone(
      host.signal?.aborted ? new FrontierError("cancelled", "The call was cancelled.") : error,
      caller,
      "worker",
    );
  }
  const { jobId } = plan.job;
  if (!request.background && request.waitMs === undefined) {
    const stopReporting = reportProgress(jobId, request.onProgress);
    return toJob(await runJob(plan, host.signal).finally(stopReporting));
  }
  await (await import("./detach.ts")).detach(plan).catch((error) => closeJob(plan.job, { error }));
  if (request.background) return getJob(jobId, host);
  const job = await waitForJob(jobId, host, request);
  return isActive(job) && host.signal?.aborted ? cancelJob(jobId, host) : job;
}

/** Checks everything that can be checked before a job exists, then stores the job as queued. */
async function makePlan(request: DelegateRequest, host: Host, caller: Caller): Promise<Plan> {
  checkRequest(request);
  admit();
  await recoverApplies();
  const config = await loadConfig(caller.workspace);
  const earlier = request.resume ? await findResumable(request.resume, host, caller) : undefined;
  const { attachments, notes } = await resolveAttachments(
    request.files ?? [],
    reachOf(host, caller),
  );
  const { harness, program } = await chooseHarness(request, earlier, config);
  const contract = request.write ? await makeContract(request, earlier, caller, config) : undefined;
  // Read now: the job may wait in the queue while the user moves on.
  const branchAtStart =
    contract && (await (await import("../files/project.ts")).currentBranch(caller.workspace));
  const backend = await resolveBackend(config, host, request.model || earlier?.chosenModel);
  const account =
    (request.advise ?? config.worker.advise) ? await openAccount(caller, config, host) : undefined;

  const job: JobRecord = {
    ...newJobRecord({ task: request.task, harness, backend, caller, config }),
    write: contract !== undefined,
    verify: contract?.verify,
    background: request.background ?? false,
    timeoutMs: request.timeoutMs ?? config.worker.timeoutMs,
    notes,
  };
  if (earlier?.changes?.length && !earlier.applied && !contract)
    notes.push(
      `This job is read-only, so it did not see the patch of job ${earlier.jobId}. To go on with that, set write.`,
    );
  if (contract) writePrivate(join(jobFolder(job.jobId), "contract.json"), JSON.stringify(contract));
  if (request.piped) {
    const path = join(makePrivateFolder(jobFolder(job.jobId)), "stdin");
    copyFileSync(request.piped, path);
    chmodSync(path, 0o600);
    attachments.push({ name: "stdin", path: realpathSync.native(path) });
  }
  const allAttachments = keepAttachments(job, attachments, earlier?.jobId);
  writeJobRecord(job);
  const write = contract && {
    contract,
    noApply: request.noApply ?? false,
    hostReadOnly: host.readOnly ?? false,
    branchAtStart,
  };
  return {
    job,
    task: request.task,
    attachments,
    allAttachments,
    caller,
    config,
    backend,
    harness,
    program,
    write,
    account,
    resumeFrom: earlier?.jobId,
  };
}

async function chooseHarness(
  { harness: asked, write }: DelegateRequest,
  earlier: Job | undefined,
  config: Config,
) {
  const named = asked ?? (earlier?.harness === "reader" ? undefined : earlier?.harness);
  if (named === "reader" || (!named && !write)) return { harness: "reader" as const, program: [] };
  const { findProgram, installCommand } = await import("../base/find-program.ts");
  const candidates: Harness[] = named ? [named] : ["pi", "codex"];
  for (const harness of candidates) {
    const program = findProgram(harness);
    if (program && harness === "codex" && !config.worker.sandbox) {
      throw new Refusal(
        "no_sandbox",
        "Codex has no tool but a shell, and worker.sandbox is off. Turn it on, or use the pi harness.",
      );
    }
    if (program) return { harness, program };
  }
  throw new FrontierError(
    "no_harness",
    `This job needs ${candidates.join(" or ")} on PATH. Install it with \`${installCommand(named ?? "pi")}\`.`,
  );
}

async function makeContract(
  request: DelegateRequest,
  earlier: Job | undefined,
  { workspace, cwd }: Caller,
  config: Config,
): Promise<Contract> {
  const before: Partial<Contract> = earlier?.write
    ? JSON.parse(readFileSync(join(jobFolder(earlier.jobId), "contract.json"), "utf8"))
    : {};
  const verify = request.verify?.trim() ? request.verify : before.verify;
  if (verify) {
    const off = { works: false, reason: "worker.sandbox is off. Turn it on." };
    const probe = config.worker.sandbox
      ? await (await import("../sandbox/probe.ts")).probeSandbox()
      : off;
    if ("reason" in probe)
      throw new Refusal(
        "no_sandbox",
        `verify runs only in a sandbox, and there is none: ${probe.reason}`,
      );
  }
  const protect = [...new Set([...(before.protect ?? []), ...(request.protect ?? [])])];
  // A check or a pattern that carries over means what it meant in the earlier job's folder.
  const folder = before.verify || before.protect?.length ? before.cwd : undefined;
  return { task: request.task, verify, protect, cwd: folder ?? relative(workspace, cwd) };
}
