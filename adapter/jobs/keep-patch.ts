import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { JobRecord } from "../../schemas/job.ts";
import { toProblem } from "../base/errors.ts";
import { issueReceipt } from "../receipts/issue.ts";
import { readCopy, releaseCopy, resetCopy } from "../workspace/copy.ts";
import { isApplied, recoverApplies } from "../workspace/journal.ts";
import { capturePatch, leftOut } from "../workspace/patch.ts";
import { holds } from "../workspace/slots.ts";
import { followEvents } from "./events.ts";
import { jobFolder } from "./store.ts";

/** The end of every write job, lost ones included: stores the patch, only then lets the copy go, and signs a receipt. */
export async function keepPatch(job: JobRecord, claim: string): Promise<void> {
  const folder = jobFolder(job.jobId);
  const copy = readCopy(folder);
  const events = followEvents(folder)();
  job.verified ??= false;
  try {
    await recoverApplies();
    // What an interrupted check left in the copy is not the worker's.
    const last = events.findLast(({ type }) => type === "step" || type === "message");
    const wasChecking = job.error && last?.type === "step" && last.text.startsWith("verify: ");
    if (wasChecking && copy && holds(folder, copy.slot)) await resetCopy(copy);
    // A job that reached the gate has its patch already, and that is the one that was checked.
    if (job.status !== "completed") job.changes = await capturePatch(folder);
    const unkept = leftOut(folder);
    if (unkept.length > 0)
      job.notes.push(
        `Written but left out of the patch (ignored, secret or too large): ${unkept.slice(0, 8).join(", ")}.`,
      );
    releaseCopy(folder);
  } catch (error) {
    if (job.error) job.changes = undefined;
    job.notes.push(
      `The patch could not be stored, so the worker's copy is kept at ${copy?.root}: ${toProblem(error).message}`,
    );
  }
  const applied = isApplied(folder);
  if (!applied) job.withheld ??= "the job did not complete";
  try {
    await issueReceipt(folder, {
      ...job,
      claim,
      contract: readFileSync(join(folder, "contract.json"), "utf8"),
      startingTree: copy?.startingTree,
      patchPath: join(folder, "patch.diff"),
      checks: events.flatMap((event) => (event.type === "check" ? event.check : [])),
      outcome: job.verified ? "verified" : job.verify ? "not_verified" : "unchecked",
      gate: { applied, reason: job.error?.message ?? job.withheld ?? "every condition held" },
    });
  } catch (error) {
    job.notes.push(`No receipt could be issued: ${toProblem(error).message}`);
  }
}
