import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Check } from "../../schemas/job.ts";
import { FrontierError, hasCode } from "../base/errors.ts";
import { formatPlural } from "../base/format.ts";
import { relevantOutput } from "../digest/output.ts";
import { currentBranch } from "../files/project.ts";
import { decideApply } from "../gate/decide.ts";
import { readHealth } from "../gate/local-health.ts";
import { describeFailure } from "../worker/brief/write-brief.ts";
import type { WorkerResult } from "../worker/run-worker.ts";
import { applyPatch } from "../workspace/apply.ts";
import { makeCopy } from "../workspace/copy.ts";
import { capturePatch, readPatch } from "../workspace/patch.ts";
import { type Review, reviewPatch } from "../workspace/review.ts";
import { adviceFor } from "./advice.ts";
import { type Attempt, makeAttempt, type Site } from "./attempt.ts";
import { Checker, hasPassed, noteUncopied, prepareCopy } from "./check.ts";
import { isBuiltIn, lacksTools, requireWindow } from "./harness.ts";
import { judgeAttempt } from "./judge-attempt.ts";
import type { Contract, WriteTerms } from "./plan.ts";
import { type RunningJob, workplaceOf } from "./running-job.ts";
import { jobFolder, readJobRecord } from "./store.ts";

const NO_CHANGES =
  "The worker said that it was done, but changed nothing. Say more exactly what to change, or use a stronger model.";

/** A write job: the worker edits a copy until our own check passes, and then the gate decides. */
export async function runWriteJob(job: RunningJob, terms: WriteTerms): Promise<string> {
  const { plan, recorder, capacity, signal } = job;
  const { contract } = terms;
  const { format, attempts } = plan.config.worker;
  const folder = jobFolder(plan.job.jobId);
  requireWindow(job);
  const mayUseText = isBuiltIn(job) && format !== "tools";
  if (!capacity.supportsTools && !mayUseText) throw lacksTools(job);

  recorder.emit({ type: "step", text: "copying the workspace" });
  const startFrom = plan.resumeFrom && jobFolder(plan.resumeFrom);
  const copy = await makeCopy(plan.caller.workspace, folder, { signal, startFrom });
  const cwd = join(copy.root, contract.cwd);
  const place = { ...workplaceOf(job, { root: copy.root, cwd }), copy: copy.root };
  const checker = contract.verify ? new Checker(job, copy, place, contract.verify) : undefined;
  const first = await checker?.runFirst();
  const site = { contract, place, deadlineAt: checker?.workerDeadline() ?? job.deadlineAt };

  // A job that was cut short may need no further change. A follow-up to one that completed does.
  let patch = readPatch(folder);
  const isFollowUp = plan.resumeFrom && readJobRecord(plan.resumeFrom)?.status === "completed";
  const idleTree = isFollowUp ? patch.tree : copy.startingTree;
  recorder.add({ changes: patch.files });
  const failedAtStart = first !== undefined && !hasPassed(first);
  const startsInText = mayUseText && (format === "text" || !capacity.supportsTools);
  let attempt: Attempt = {
    format: startsInText ? "text" : "tools",
    failure: failedAtStart ? first : undefined,
  };
  let check = first;

  for (let number = 1; ; number++) {
    recorder.add({ attempts: number });
    recorder.save();
    await prepareCopy(copy, place);
    let result = await makeAttempt(job, site, attempt);
    // A server that refuses tools has not let the model try, so that costs no attempt.
    if (result.kind === "stopped" && hasCode(result.error, "no_tool_support") && mayUseText) {
      attempt = { ...attempt, format: "text" };
      result = await makeAttempt(job, site, attempt);
    }
    signal.throwIfAborted();

    const before = { tree: patch.tree, check };
    recorder.add({ changes: await capturePatch(folder) });
    patch = readPatch(folder);
    const review = await reviewOrRefuse(folder, contract);
    const hasChanged = patch.tree !== before.tree;
    const hasPatch = patch.tree !== idleTree && patch.tree !== copy.startingTree;
    const isUnchecked = hasChanged || (hasPatch && check === first);
    if (isUnchecked) check = await checker?.runAgain();
    const verdict = judgeAttempt({
      result,
      hasChanged,
      hasPatch,
      checks: { failedAtStart, before: before.check, after: check },
      maySwitchToText: mayUseText && attempt.format === "tools",
      isLast: number >= attempts,
    });
    if (verdict.kind === "done") {
      recorder.add({ verified: check !== undefined && review.checkChanges.length === 0 });
      await passGate(job, terms, review);
      return answerOf(result);
    }
    if (verdict.kind === "failed") throw await explainFailure(job, result, verdict.cause, check);

    const failure = check && !hasPassed(check) ? check : undefined;
    const isNextLast = number + 1 === attempts;
    attempt = {
      format: verdict.kind === "afresh" && verdict.inText ? "text" : attempt.format,
      previous: verdict.kind === "goOn" ? result : undefined,
      resample: attempt.resample || verdict.kind === "afresh",
      failure,
      advice: failure && isNextLast ? await askForAdvice(job, site, failure) : undefined,
    };
  }
}

async function reviewOrRefuse(folder: string, contract: Contract): Promise<Review> {
  const review = await reviewPatch(folder, contract);
  if (review.protectedFiles.length === 0) return review;
  const problem = `The worker changed protected files: ${review.protectedFiles.join(", ")}`;
  throw new FrontierError("protected_changed", `${problem}. Run it again with a clearer task.`);
}

function answerOf(result: WorkerResult): string {
  if (result.kind === "answered") return result.answer;
  return `The patch makes the check pass. The worker was stopped (${result.error.code}) before it said what it had changed.`;
}

async function explainFailure(
  job: RunningJob,
  result: WorkerResult,
  cause: "worker" | "noChanges" | "check",
  check: Check | undefined,
): Promise<FrontierError> {
  if (result.kind === "stopped" && cause === "worker") return result.error;
  if (!check || cause === "noChanges") return new FrontierError("no_changes", NO_CHANGES);
  await noteUncopied(job, check);
  const tries = formatPlural(job.recorder.record.attempts ?? 1, "attempt");
  const next = "Resume it as a write job, with a hint, or do it yourself.";
  const output = relevantOutput(check.output, 300);
  return new FrontierError(
    "verify_failed",
    `The check still fails after ${tries}. ${next}\n${output}`,
  );
}

async function askForAdvice(job: RunningJob, { place }: Site, failure: Check) {
  const advise = adviceFor(job, job.signal);
  if (!advise) return undefined;
  const roomTokens = job.plan.config.advisor.maxInputTokens / 4;
  const diff = readFileSync(join(jobFolder(job.plan.job.jobId), "patch.diff"), "utf8");
  const change = `My change:\n${relevantOutput(diff, roomTokens) || "none"}`;
  const question = "My change does not pass the check. What is wrong, and what should I do?";
  return advise(
    question,
    `${change}\n\n${describeFailure(failure, place, Math.min(1500, roomTokens))}`,
  );
}

async function passGate(job: RunningJob, terms: WriteTerms, review: Review): Promise<void> {
  const { plan, recorder, signal } = job;
  const proposal = { ...review, ...terms, branchNow: await currentBranch(plan.caller.workspace) };
  signal.throwIfAborted();
  const verdict = decideApply(proposal, readHealth());
  if (!verdict.allowed) {
    recorder.add({ withheld: verdict.message });
    return;
  }
  // If a kill follows the apply, the record must already say what was checked.
  recorder.save();
  try {
    await applyPatch(jobFolder(plan.job.jobId));
  } catch (error) {
    if (!(error instanceof FrontierError)) throw error;
    recorder.add({ withheld: error.message.replace(/\.$/, "") });
  }
}
