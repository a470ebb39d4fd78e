import { applyJob, readDiff, undoJob } from "../../adapter/index.ts";
import { describeApplied } from "../../tools/results.ts";
import type { Command } from "../call.ts";

/** `frontier diff`. A pipe gets the exact bytes, for `git apply`. */
export const runDiff: Command = async ({ words: [id = ""], host }) => {
  const patch = await readDiff(id, host);
  const text = patch.toString();
  const json = { diff: text };
  return process.stdout.isTTY ? { text, json } : { raw: patch, json };
};

/** `frontier apply`. */
export const runApply: Command = async ({ words: [id = ""], host }) => {
  const job = await applyJob(id, host);
  return { text: describeApplied(job), json: job };
};

/** `frontier undo`. */
export const runUndo: Command = async ({ words: [id = ""], host }) => {
  const job = await undoJob(id, host);
  return { text: describeApplied(job), json: job };
};
