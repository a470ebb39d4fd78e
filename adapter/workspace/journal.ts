// Changes several files as one step. The journal names the changes, and its cursor says how many
// have been made. The cursor is the length of a file, which one call changes, so a kill never
// leaves it half written.
import * as fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { listFolder, unlessMissing } from "../base/disk.ts";
import { hasCode, Refusal } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { parentsOf } from "../base/root.ts";
import { readRecord, statePath, writePrivate, writeRecord } from "../state/files.ts";
import { inQueue } from "../state/queue.ts";
import {
  type Change,
  createVersion,
  findObstacle,
  isSame,
  readVersion,
  reverse,
} from "./file-version.ts";

interface Journal {
  workspace: string;
  jobFolder: string;
  /** What `isApplied` says once every step is made. */
  applies: boolean;
  steps: Change[];
}

/** Whether the job's patch is in the workspace. Call `recoverApplies` first. */
export function isApplied(jobFolder: string): boolean {
  return fs.existsSync(join(jobFolder, "applied.json"));
}

/** What applying the patch did to the workspace, while it is applied. */
export function readApplied(jobFolder: string): Change[] | undefined {
  return readRecord<Journal>(join(jobFolder, "applied.json"))?.steps;
}

/** Settles every apply or undo that a kill interrupted. */
export async function recoverApplies(): Promise<void> {
  for (const key of listFolder(statePath("journals"))) await withJournal(key, () => {});
}

/**
 * Makes the steps that `plan` gives, all or none, while no other process changes this workspace.
 * Says if there were any.
 */
export function transact(
  job: Omit<Journal, "steps">,
  plan: () => Promise<Change[] | undefined>,
): Promise<boolean> {
  const key = sha256(job.workspace).slice(0, 16);
  return withJournal(key, async (folder) => {
    const steps = await plan();
    if (!steps) return false;
    const journal = { ...job, jobFolder: resolve(job.jobFolder), steps };
    writePrivate(join(folder, "cursor"), "");
    writeRecord(join(folder, "journal.json"), journal);
    for (const [index, step] of steps.entries()) {
      const moveCursor = () => fs.truncateSync(join(folder, "cursor"), index + 1);
      const isMade = makeStep(job.workspace, step, `${index}.new`, moveCursor);
      if (!isMade) {
        throw new Refusal(
          "conflict",
          `${step.path} changed just as it was to be written. Nothing was changed; retry.`,
        );
      }
    }
    commit(journal);
    return steps.length > 0;
  });
}

/** Makes one change by renaming a draft, unless the file is no longer as the change expects. */
export function makeStep(
  root: string,
  step: Change,
  draftName = "new",
  onReady = () => {},
): boolean {
  const file = join(root, step.path);
  const draft = draftOf(root, step, draftName);
  if (findObstacle(root, step.path)) return false;
  if (step.after) createVersion(draft, step.after);
  const isExpected = isSame(readVersion(root, step.path), step.before);
  if (isExpected) {
    onReady();
    if (step.after) fs.renameSync(draft, file);
    else fs.unlinkSync(file);
  }
  if (!isExpected || !step.after) tidy(root, step, [draftName]);
  return isExpected;
}

function withJournal<T>(key: string, work: (folder: string) => T | Promise<T>): Promise<T> {
  const folder = statePath("journals", key);
  return inQueue(`apply-${key}`, {}, async () => {
    await settle(folder);
    try {
      return await work(folder);
    } finally {
      await settle(folder);
    }
  });
}

async function settle(folder: string): Promise<void> {
  const journal = readRecord<Journal>(join(folder, "journal.json"));
  const isUnfinished = journal && isApplied(journal.jobFolder) !== journal.applies;
  if (isUnfinished && fs.existsSync(journal.workspace)) {
    await rollBack(journal, join(folder, "cursor"));
  }
  fs.rmSync(join(folder, "journal.json"), { force: true });
  fs.rmSync(folder, { recursive: true, force: true });
}

/**
 * Takes back the steps made. Where the user has since built on one of them, makes the rest instead,
 * if that fits.
 */
async function rollBack(journal: Journal, cursorFile: string): Promise<void> {
  const { workspace, steps } = journal;
  const { planChanges } = await import("./plan.ts");
  const fits = async (changes: Change[]) => {
    const { conflicts } = await planChanges(workspace, changes);
    return conflicts.length === 0;
  };
  let cursor = fs.statSync(cursorFile).size;
  const saveCursor = () => fs.truncateSync(cursorFile, cursor);
  // The cursor moves just before a step is made, so a kill can leave it one step ahead.
  if (isStillToMake(journal, cursor - 1)) {
    cursor -= 1;
    saveCursor();
  }
  for (const index of [cursor, cursor - 1]) {
    const step = steps[index];
    if (step) tidy(workspace, step, [`${index}.new`, `${index}.old`]);
  }

  const backward = reverse(steps.slice(0, cursor));
  const forward = steps.slice(cursor);
  const goesForward = !(await fits(backward)) && (await fits(forward));
  for (const step of goesForward ? forward : backward) {
    const plan = await planChanges(workspace, [step]);
    const [merged] = plan.steps;
    if (goesForward) {
      cursor += 1;
      if (merged) makeStep(workspace, merged, `${cursor - 1}.new`, saveCursor);
    } else {
      cursor -= 1;
      if (merged) makeStep(workspace, merged, `${cursor}.old`);
    }
    saveCursor();
  }
  if (goesForward) commit(journal);
}

/** A step was not made if its draft, or the file that it deletes, is still there. */
function isStillToMake({ workspace, steps }: Journal, index: number): boolean {
  const step = steps[index];
  if (!step) return false;
  const trace = step.after ? draftOf(workspace, step, `${index}.new`) : join(workspace, step.path);
  const stat = unlessMissing(() => fs.lstatSync(trace));
  return stat !== undefined && !stat.isDirectory();
}

function commit({ jobFolder, applies, steps }: Journal): void {
  if (applies) writeRecord(join(jobFolder, "applied.json"), { steps });
  else fs.rmSync(join(jobFolder, "applied.json"), { force: true });
}

function draftOf(root: string, { path }: Change, name: string): string {
  return join(root, dirname(path), `.frontier-${name}`);
}

/** Removes a step's drafts, and the folders that it leaves empty. */
function tidy(root: string, step: Change, draftNames: string[]): void {
  if (findObstacle(root, step.path)) return;
  try {
    for (const name of draftNames) unlessMissing(() => fs.unlinkSync(draftOf(root, step, name)));
    for (const parent of parentsOf(step.path).slice(step.keptFolders).reverse()) {
      unlessMissing(() => fs.rmdirSync(join(root, parent)));
    }
  } catch (error) {
    if (!hasCode(error, "ENOTEMPTY", "EEXIST", "EBUSY", "EACCES", "EPERM", "EROFS")) throw error;
  }
}
