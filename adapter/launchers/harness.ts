import { join } from "node:path";
import { FrontierError } from "../base/errors.ts";
import { formatCount } from "../base/format.ts";
import { isInside } from "../base/root.ts";
import type { Run } from "../jobs/plan.ts";
import { scratchFolder } from "../jobs/store.ts";
import { howToWiden } from "../models/resolve.ts";
import { makePrivateFolder } from "../state/files.ts";
import type { BackendClient } from "../worker/client.ts";
import { startReader } from "./reader.ts";
import type { Workbench, Worker } from "./worker.ts";

export type { Workbench };

/** The least window in which a harness's tools, a task and some output all fit. */
const LEAST_WINDOW = { reader: 1024, pi: 4096, codex: 4096 };

/** Starts the job's harness, and ends it when `work` is done. */
export async function withWorker<T>(
  run: Run,
  { capacity }: BackendClient,
  workbench: Workbench,
  work: (worker: Worker) => Promise<T>,
): Promise<T> {
  const { harness, backend } = run;
  if (capacity.contextWindow < LEAST_WINDOW[harness]) {
    const sizes = `needs a window of ${formatCount(LEAST_WINDOW[harness])} tokens, and ${backend.model.id} has ${formatCount(capacity.contextWindow)}`;
    throw new FrontierError(
      "window_too_small",
      `The ${harness} harness ${sizes}. To raise it, ${howToWiden(backend, capacity)}.`,
    );
  }
  if (
    !capacity.supportsTools &&
    (harness !== "reader" || (run.attachments.length === 0 && !run.resumeFrom))
  ) {
    const instead = harness === "reader" ? "Attach the files to read, or use" : "Use";
    throw new FrontierError(
      "no_tool_support",
      `${backend.model.id} cannot call tools on this server. ${instead} a model with tool support.`,
    );
  }
  if (harness === "reader") return work(startReader(run, workbench, capacity.supportsTools));
  run.log({ type: "step", text: `starting ${harness}` });
  const start =
    harness === "pi" ? (await import("./pi.ts")).startPi : (await import("./codex.ts")).startCodex;
  const worker = await start(run, workbench, capacity.contextWindow);
  try {
    return await work(worker);
  } finally {
    await worker.stop?.();
  }
}

/** Lays out where a job's worker may read and write. */
export function workbenchOf(
  { job, caller, allAttachments }: Run,
  copy?: { root: string; cwd: string },
): Workbench {
  const { workspace } = caller;
  const cwd = copy?.cwd ?? caller.cwd;
  const readable = allAttachments
    .map(({ path }) => path)
    .filter((path) => !isInside(workspace, path));
  return {
    copy: copy?.root,
    // A copy's dependencies are links into the workspace.
    reach: { cwd, roots: [...(copy ? [copy.root] : []), workspace, ...readable] },
    confinement: (name = "work") => {
      const scratch = makePrivateFolder(join(scratchFolder(job.jobId), name));
      return { workspace, copy: copy?.root, cwd, scratch, readable };
    },
  };
}
