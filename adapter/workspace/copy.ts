import { existsSync, statSync } from "node:fs";
import { cp } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { FrontierError } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { askGit, listProject, privatePathTest } from "../files/project.ts";
import { makePrivateFolder, writeRecord } from "../state/files.ts";
import { planOrRefuse } from "./apply.ts";
import { restoreCopy, surveyCopy } from "./checkout.ts";
import { isApplied, makeStep } from "./journal.ts";
import { capturePatch, readPatch } from "./patch.ts";
import { type Copy, claimSlot, discard, holds, releaseCopy, WEEK_MS } from "./slots.ts";
import {
  buildWorkerRepository,
  inStore,
  listInStore,
  openStore,
  recordTree,
  type Store,
} from "./store.ts";

export { type Copy, readCopy, releaseCopy } from "./slots.ts";

const MAX_FILES = 200_000;
/**
 * Past this many files, storing each one's content twice more would cost more than the copy itself.
 */
const LARGE_PROJECT = 2_000;

interface CopyOptions {
  signal?: AbortSignal | undefined;
  /**
   * An earlier job's folder. Its patch, unless applied, is laid on top and becomes part of this
   * job's.
   */
  startFrom?: string | undefined;
}

/**
 * Copies the workspace as it is now, byte for byte, without its ignored and secret files. The job
 * holds it until `releaseCopy`.
 */
export async function makeCopy(
  workspace: string,
  jobFolder: string,
  options: CopyOptions = {},
): Promise<Copy> {
  const { signal, startFrom } = options;
  makePrivateFolder(jobFolder);
  const isPrivate = privatePathTest(workspace);
  const [listed, objects] = await Promise.all([
    listProject(workspace, signal),
    findObjects(workspace),
  ]);
  const files = listed.filter((path) => !isPrivate(path));
  if (files.length > MAX_FILES) {
    const cause =
      `${workspace} holds ${files.length} files that are not ignored, ` +
      `and a write job copies at most ${MAX_FILES}`;
    throw new FrontierError(
      "workspace_too_large",
      `${cause}. Ignore some, or start in the project's own folder.`,
    );
  }
  try {
    const filled = await fillSlot(workspace, jobFolder, files, objects, signal);
    const copy = { ...filled, workspace };
    writeRecord(join(jobFolder, "copy.json"), copy);
    if (startFrom && !isApplied(startFrom) && existsSync(join(startFrom, "patch.json"))) {
      const { changes, movedOut } = readPatch(startFrom);
      const steps = await planOrRefuse(copy.root, changes, "Start a new job instead of resuming.");
      for (const step of steps) makeStep(copy.root, step);
      await capturePatch(jobFolder, movedOut);
    }
    return copy;
  } catch (error) {
    releaseCopy(jobFolder);
    throw error;
  }
}

/**
 * Takes the copy back to the starting tree and the patch last captured. Dependency links go too.
 */
export async function resetCopy(copy: Copy): Promise<void> {
  if (!holds(copy.jobFolder, copy.slot)) {
    throw new Error(`The copy at ${copy.root} was already released`);
  }
  const { tree } = readPatch(copy.jobFolder);
  const store = { ...copy, index: "captured" } as const;
  await inStore(store, ["read-tree", tree]);
  await restoreCopy(store, tree, await surveyCopy(copy));
  await placeWorkerRepository(copy);
}

async function fillSlot(
  workspace: string,
  jobFolder: string,
  files: string[],
  objects?: string,
  signal?: AbortSignal,
) {
  const isLarge = files.length > LARGE_PROJECT;
  const borrowed = isLarge ? objects : undefined;
  // Repacking may drop objects that an earlier copy borrowed, so it retires that copy. So does a
  // new week, as a store only grows.
  const packedMs = borrowed && statSync(join(borrowed, "pack"), { throwIfNoEntry: false })?.mtimeMs;
  const week = Math.floor(Date.now() / WEEK_MS);
  const identity = JSON.stringify([workspace, borrowed, packedMs, week]);
  const key = sha256(identity).slice(0, 8);
  for (;;) {
    const slot = await claimSlot(key, jobFolder, signal);
    const isReused = existsSync(join(slot, "git"));
    const copy = { slot, root: join(slot, "work", basename(workspace)), signal };
    try {
      await openStore(copy, borrowed);
      const store = { ...copy, workspace, index: "workspace" } as const;
      const [startingTree, survey] = await Promise.all([
        snapshot({ ...store, root: workspace }, files),
        surveyCopy(copy),
      ]);
      await Promise.all([
        restoreCopy(store, startingTree, survey),
        buildWorkerRepository(copy, startingTree, !isLarge),
      ]);
      await placeWorkerRepository(copy);
      return { slot, root: copy.root, startingTree, jobFolder: resolve(jobFolder) };
    } catch (error) {
      // An earlier worker may have left its copy in any state. A new one settles whether that was
      // the cause.
      discard(slot);
      if (!isReused || signal?.aborted) throw error;
    }
  }
}

/** Records the real bytes of `files`. The index is ours, so only the first time reads them all. */
async function snapshot(workspace: Store, files: string[]): Promise<string> {
  const [known, changed] = await Promise.all([
    listInStore(workspace, "ls-files"),
    listInStore(workspace, "diff-files", "--name-only"),
  ]);
  const wanted = new Set(files);
  const indexed = new Set(known);
  const gone = known.filter((path) => !wanted.has(path));
  const added = [...wanted].filter((path) => !indexed.has(path));
  const modified = changed.filter((path) => wanted.has(path));
  return recordTree(workspace, gone, [...added, ...modified]);
}

function placeWorkerRepository({ slot, root }: Store): Promise<void> {
  return cp(join(slot, "worker.git"), join(root, ".git"), { recursive: true });
}

async function findObjects(workspace: string): Promise<string | undefined> {
  const answer = await askGit(workspace, [
    "rev-parse",
    "--show-object-format",
    "--git-path",
    "objects",
  ]);
  const [format, path = ""] = answer.toString().split("\n");
  return format === "sha1" ? resolve(workspace, path) : undefined;
}
