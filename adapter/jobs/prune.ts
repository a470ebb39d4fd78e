import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { listFolder } from "../base/disk.ts";
import { statePath, writePrivate } from "../state/files.ts";
import { removeTree } from "../state/remove.ts";
import { isApplied } from "../workspace/journal.ts";
import { isActive, jobFolder, listJobIds, readJobRecord, scratchFolder } from "./store.ts";

const DAY_MS = 86_400_000;
const KEEP_DAYS = 30;

/** Once a day, removes jobs and stored advice untouched for 30 days. A live job or an unapplied patch always stays. */
export async function pruneDaily(): Promise<void> {
  const ageDays = (path: string) =>
    (Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0)) / DAY_MS;
  if (ageDays(statePath("pruned")) < 1) return;
  writePrivate(statePath("pruned"), "");
  for (const jobId of listJobIds().filter((id) => ageDays(jobFolder(id)) > KEEP_DAYS)) {
    try {
      if (!holdsWork(jobId))
        for (const path of [scratchFolder(jobId), jobFolder(jobId)]) await removeTree(path);
    } catch {
      // A job that cannot be read or removed stays as it is, and must not fail the one that has just ended.
    }
  }
  const advice = listFolder(statePath("sessions")).map((session) =>
    statePath("sessions", session, "advice"),
  );
  await Promise.allSettled(advice.filter((folder) => ageDays(folder) > KEEP_DAYS).map(removeTree));
}

function holdsWork(jobId: string): boolean {
  const job = readJobRecord(jobId);
  if (!job) return false;
  const folder = jobFolder(jobId);
  // With no list of changes the patch could not be stored, and the copy is all there is.
  const hasPatch = job.changes ? job.changes.length > 0 : existsSync(join(folder, "copy.json"));
  return isActive(job) || (hasPatch && !isApplied(folder));
}
