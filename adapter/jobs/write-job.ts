import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Check } from "../../schemas/job.ts";
import { FrontierError } from "../base/errors.ts";
import { formatPlural } from "../base/format.ts";
import { relevantOutput } from "../digest/output.ts";
import { currentBranch } from "../files/project.ts";
import { decideApply } from "../gate/decide.ts";
import { readHealth } from "../gate/local-health.ts";
import { withWorker, workbenchOf } from "../launchers/harness.ts";
import { askForWorker } from "../worker/advice.ts";
import { briefWorker } from "../worker/brief.ts";
import type { BackendClient } from "../worker/client.ts";
import { Conversation } from "../worker/conversation.ts";
import { applyPatch } from "../workspace/apply.ts";
import { makeCopy } from "../workspace/copy.ts";
import { capturePatch, readPatch } from "../workspace/patch.ts";
import { type Review, reviewPatch } from "../workspace/review.ts";
import { judgeFirstCheck, noteUncopied, prepareCopy, runCheck } from "./check.ts";
import type { Contract, Run } from "./plan.ts";
import { jobFolder, readJobRecord, writeJobRecord } from "./store.ts";

type Terms = NonNullable<Run["write"]>;

/** A write job: the worker edits a copy until our own run of `verify` passes, and then the gate decides on the patch. */
export async function runWriteJob(run: Run, client: BackendClient, terms: Terms): Promise<string> {
  const { job, folder, signal, config } = run;
  const { contract } = terms;
  const { verify } = contract;
  run.log({ type: "step", text: "copying the workspace" });
  const copy = await makeCopy(job.workspace, folder, {
    signal,
    startFrom: run.resumeFrom && jobFolder(run.resumeFrom),
  });
  const workbench = workbenchOf(run, { root: copy.root, cwd: join(copy.root, contract.cwd) });
  const first = verify ? await runCheck(run, copy, workbench, verify) : undefined;
  if (first) judgeFirstCheck(run, first);

  // Finishing a job that was cut short may need no further change. A follow-up to one that completed does.
  const isFollowUp = run.resumeFrom && readJobRecord(run.resumeFrom)?.status === "completed";
  const idleTrees = [copy.startingTree, isFollowUp && readPatch(folder).tree];
  const conversation = new Conversation(run, client);
  let feedback: string | undefined;
  for (job.attempts = 1; ; job.attempts++) {
    writeJobRecord(job);
    await prepareCopy(copy, workbench.confinement());
    const answer = await withWorker(run, client, workbench, (worker) =>
      feedback
        ? conversation.followUp(worker, feedback)
        : briefWorker(conversation, worker, describe(contract)),
    );
    job.changes = await capturePatch(folder);
    const review = await reviewPatch(folder, contract);
    if (review.protectedFiles.length > 0) {
      throw new FrontierError(
        "protected_changed",
        `The worker changed protected files: ${review.protectedFiles.join(", ")}. Run it again with a clearer task.`,
      );
    }
    const check = first && (await runCheck(run, copy, workbench, first.command, first));
    const failed = check && check.exitCode !== 0;
    if (
      idleTrees.includes(readPatch(folder).tree) &&
      (!failed || job.attempts >= config.worker.attempts)
    ) {
      throw new FrontierError(
        "no_changes",
        "The worker said that it was done, but changed nothing. Say more exactly what to change, or use a stronger model.",
      );
    }
    if (!failed) {
      job.verified = check !== undefined && review.checkChanges.length === 0;
      await passGate(run, terms, review);
      return answer;
    }
    if (job.attempts >= config.worker.attempts) {
      await noteUncopied(run, check);
      const tries = formatPlural(job.attempts, "attempt");
      throw new FrontierError(
        "verify_failed",
        `The check still fails after ${tries}. Resume it as a write job, with a hint, or do it yourself.\n${relevantOutput(check.output, 300)}`,
      );
    }
    feedback = await writeFeedback(run, client, check);
  }
}

function describe({ task, verify, protect }: Contract): string {
  const rules = [
    verify &&
      `This command must then pass. Do not change it, its config or existing tests: ${verify}`,
    protect.length > 0 && `Do not change: ${protect.join(", ")}`,
  ];
  return [task, ...rules.filter(Boolean)].join("\n\n");
}

async function writeFeedback(
  run: Run,
  client: BackendClient,
  { command, exitCode, output }: Check,
): Promise<string> {
  const { job, config } = run;
  const unchanged = job.changes?.length === 0 ? "You changed no file. " : "";
  const failure = `${unchanged}\`${command}\` ${exitCode === null ? "does not end" : `fails with exit code ${exitCode}`}:\n${relevantOutput(output, Math.min(1500, client.roomTokens() / 4))}`;
  const question = "My change does not pass the check. What is wrong, and what should I do?";
  const change = () =>
    relevantOutput(
      readFileSync(join(run.folder, "patch.diff"), "utf8"),
      config.advisor.maxInputTokens / 4,
    );
  const isNextLast = run.account && job.attempts === config.worker.attempts - 1;
  const advice =
    isNextLast && (await askForWorker(run, question, `My change:\n${change()}\n\n${failure}`));
  return [failure, advice && `Advice:\n${advice}`, "Fix the cause."].filter(Boolean).join("\n\n");
}

async function passGate(run: Run, terms: Terms, review: Review): Promise<void> {
  const { job } = run;
  const proposal = { ...review, ...terms, branchNow: await currentBranch(job.workspace) };
  run.signal.throwIfAborted();
  const verdict = decideApply(proposal, readHealth());
  if (!verdict.allowed) {
    job.withheld = verdict.message;
    return;
  }
  // If a kill follows the apply, the record must already say what was checked.
  writeJobRecord(job);
  await applyPatch(run.folder).catch((error) => {
    if (!(error instanceof FrontierError)) throw error;
    job.withheld = error.message.replace(/\.$/, "");
  });
}
