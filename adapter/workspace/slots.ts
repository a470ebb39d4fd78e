// A slot is a folder that holds one copy and our git state for it. A job holds it, then it waits
// for the next job.
import { randomUUID } from "node:crypto";
import { existsSync, renameSync, rmSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { listFolder } from "../base/disk.ts";
import { readRecord, statePath, writeRecord } from "../state/files.ts";
import { inQueue } from "../state/queue.ts";
import { removeTree } from "../state/remove.ts";

const MAX_SPARE = 4;
export const WEEK_MS = 7 * 24 * 3_600_000;

/** A job's private copy of the workspace. */
export interface Copy {
  /** Where the worker works. */
  root: string;
  workspace: string;
  /** The id of the git tree that the copy held when it was made. */
  startingTree: string;
  jobFolder: string;
  slot: string;
}

/** What `makeCopy` stored. It can still be read after the copy is released. */
export function readCopy(jobFolder: string): Copy | undefined {
  return readRecord<Copy>(join(jobFolder, "copy.json"));
}

/**
 * Lets later jobs reuse or remove the job's copy. Capture the patch first. Harmless when the job
 * holds none.
 */
export function releaseCopy(jobFolder: string): void {
  for (const slot of listSlots()) {
    if (holds(jobFolder, slot)) rmSync(join(slot, "holder.json"), { force: true });
  }
}

/** Whether the slot still belongs to this job. */
export function holds(jobFolder: string, slot: string): boolean {
  return holderOf(slot) === resolve(jobFolder);
}

/**
 * Takes a spare slot with this key, or a new one, and removes the spare ones that are too old or
 * too many.
 */
export async function claimSlot(
  key: string,
  jobFolder: string,
  signal?: AbortSignal,
): Promise<string> {
  const slot = await inQueue("copies", { signal }, () => {
    // A slot is spare if it has no holder, or if its holder's job folder has been removed.
    const spare = listSlots()
      .filter((path) => !existsSync(holderOf(path) ?? ""))
      .map((path) => ({ path, idleMs: Date.now() - statSync(path).mtimeMs }))
      .sort((one, other) => one.idleMs - other.idleMs);
    const prefix = statePath("copies", `slot-${key}-`);
    const reusable = spare.find(({ path }) => path.startsWith(prefix));
    const claimed = reusable?.path ?? prefix + randomUUID().slice(0, 8);
    writeRecord(join(claimed, "holder.json"), { jobFolder: resolve(jobFolder) });
    const unclaimed = spare.filter(({ path }) => path !== claimed);
    for (const [rank, { path, idleMs }] of unclaimed.entries()) {
      if (rank >= MAX_SPARE - 1 || idleMs > WEEK_MS) discard(path);
    }
    return claimed;
  });
  // What will not go now is tried again later, and must not fail this job.
  await Promise.allSettled(listSlots("trash-").map(removeTree));
  return slot;
}

/** Moves a folder out of the way at once. The next claim removes it. */
export function discard(folder: string): void {
  renameSync(folder, statePath("copies", `trash-${randomUUID()}`));
}

function listSlots(prefix = "slot-"): string[] {
  const names = listFolder(statePath("copies")).filter((name) => name.startsWith(prefix));
  return names.map((name) => statePath("copies", name));
}

function holderOf(slot: string): string | undefined {
  return readRecord<{ jobFolder: string }>(join(slot, "holder.json"))?.jobFolder;
}
