import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { listFolder } from "../base/disk.ts";
import { statePath, writePrivate } from "../state/files.ts";
import { removeTree } from "../state/remove.ts";
import { isApplied } from "../workspace/journal.ts";
import { isActive, jobFolder, listJobIds, readJobRecord, scratchFolder } from "./store.ts";

const DAY_MS = 86_400_000;
const KEEP_DAYS = 30;

/**
 * Once a day, removes the jobs and stored advice that are untouched for 30 days. A live job or an
 * unapplied patch always stays.
 */
export async function pruneDaily(): Promise<void> {
  const lastPruning = statePath("pruned");
  if (ageDays(lastPruning) < 1) return;
  writePrivate(lastPruning, "");
  const oldJobIds = listJobIds().filter((jobId) => isOld(jobFolder(jobId)));
  for (const jobId of oldJobIds) await pruneJob(jobId);
  const sessions = listFolder(statePath("sessions"));
  const adviceFolders = sessions.map((session) => statePath("sessions", session, "advice"));
  await Promise.allSettled(adviceFolders.filter(isOld).map(removeTree));
}

async function pruneJob(jobId: string): Promise<void> {
  try {
    if (holdsWork(jobId)) return;
    await removeTree(scratchFolder(jobId));
    await removeTree(jobFolder(jobId));
  } catch {
    // A job that cannot be read or removed stays. It must not fail the job that has just ended.
  }
}

function holdsWork(jobId: string): boolean {
  const job = readJobRecord(jobId);
  if (!job) return false;
  const folder = jobFolder(jobId);
  // With no list of changes the patch could not be stored, and the copy is all there is.
  const hasPatch = job.changes ? job.changes.length > 0 : existsSync(join(folder, "copy.json"));
  return isActive(job) || (hasPatch && !isApplied(folder));
}

function isOld(path: string): boolean {
  return ageDays(path) > KEEP_DAYS;
}

/** The days since a path was last changed. One that does not exist counts as very old. */
function ageDays(path: string): number {
  const nowMs = Date.now();
  const changedMs = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return (nowMs - changedMs) / DAY_MS;
}
